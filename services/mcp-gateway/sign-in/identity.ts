import { ProblemError, roleCovers, type Role } from '#contracts';
import { OWN_NAMES } from '#contracts/access';
import { EVERYONE, type GroupRole } from '#platform/role-map';

/** The first is the admin token's person. */
const RESERVED = ['owner', ...Object.values(OWN_NAMES)];

export interface Rules {
  nameClaim: string;
  groupsClaim: string;
  roles: GroupRole[];
}

export interface Identity {
  person: string;
  globalRole: Role | null;
  grants: { project: string; role: Role }[];
}

/** Who the provider's claims name, with the highest roles that their groups give. */
export function identityOf(claims: Record<string, unknown>, { nameClaim, groupsClaim, roles }: Rules): Identity {
  const name = claims[nameClaim];
  if (typeof name !== 'string' || !/^\P{C}{1,200}$/u.test(name.trim()))
    throw refusal(
      `The provider gave no "${nameClaim}". Ask the operator to check MEMORY_OIDC_SCOPES and MEMORY_OIDC_NAME_CLAIM.`,
    );
  if (nameClaim === 'email' && String(claims.email_verified) !== 'true')
    throw refusal(
      'Verify your e-mail address with the provider. If it verifies none, the operator must set another MEMORY_OIDC_NAME_CLAIM.',
    );
  const person = name.trim().toLowerCase();
  if (RESERVED.includes(person)) throw refusal(`The name "${person}" is the server's own. Sign in under another.`);

  const groups = [claims[groupsClaim]].flat();
  const highest = new Map<string | undefined, Role>();
  for (const { group, project, role } of roles)
    if ((group === EVERYONE || groups.includes(group)) && !roleCovers(highest.get(project), role))
      highest.set(project, role);
  const grants = [...highest].flatMap(([project, role]) => (project ? { project, role } : []));
  return { person, globalRole: highest.get(undefined) ?? null, grants };
}

const refusal = (detail: string): ProblemError => new ProblemError('forbidden', detail);
