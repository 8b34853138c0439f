import { ProblemError, roleCovers, type Role } from '#contracts';
import { OWN_NAMES } from '#contracts/access';
import { organisationOf, type GroupRole } from '#platform/role-map';

/** `owner` is the person of the admin token. */
const RESERVED = ['owner', ...Object.values(OWN_NAMES)];
const GOOGLE = /^(?:https:\/\/)?accounts\.google\.com$/;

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

/** Returns the person that the provider's claims name, with the highest roles of their groups. */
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
  if (areGroupsOmitted(claims, groupsClaim) && roles.some(({ group }) => !organisationOf(group)))
    throw refusal(
      'You are in more groups than the provider puts in a token. Ask the operator to have it send only the groups that are assigned to this application, or to use app roles with MEMORY_OIDC_GROUPS_CLAIM=roles.',
    );
  const organisations = organisationsIn(claims);
  const belongsTo = (group: string): boolean =>
    groups.includes(group) || organisations.some((name) => name === organisationOf(group));
  const highest = new Map<string | undefined, Role>();
  for (const { group, project, role } of roles)
    if (belongsTo(group) && !roleCovers(highest.get(project), role)) highest.set(project, role);
  const grants = [...highest].flatMap(([project, role]) => (project ? { project, role } : []));
  return { person, globalRole: highest.get(undefined) ?? null, grants };
}

/** Returns Google's Workspace domain, Entra's tenant, and the domain of a verified address. */
function organisationsIn({ iss, hd, tid, email, email_verified: isVerified }: Record<string, unknown>): string[] {
  // A private Google account can have an address at any domain, and keeps it when its owner leaves.
  const isDomainVerified = String(isVerified) === 'true' && !GOOGLE.test(String(iss));
  const domain = isDomainVerified && typeof email === 'string' && /@([^@]+)$/.exec(email)?.[1];
  return [hd, tid, domain].flatMap((name) => (typeof name === 'string' ? name.toLowerCase() : []));
}

/** Above 200 groups, Entra ID sends a pointer to them in their place. */
function areGroupsOmitted(claims: Record<string, unknown>, groupsClaim: string): boolean {
  return !(groupsClaim in claims) && groupsClaim in Object(claims._claim_names);
}

const refusal = (detail: string): ProblemError => new ProblemError('forbidden', detail);
