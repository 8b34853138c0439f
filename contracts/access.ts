import { ProblemError } from './errors.ts';
import type { Permission } from './operations/operation.ts';
import type { Actor, Caller, Token } from './schemas/access.ts';
import { ROLES, type Role } from './vocabulary.ts';

export function roleCovers(held: Role | null | undefined, needed: Role): boolean {
  return !!held && ROLES.indexOf(held) >= ROLES.indexOf(needed);
}

export function roleIn(caller: Caller, project: { id: number; owner: string | null }): Role | null {
  if (project.owner === null) {
    const granted = caller.grants.find((grant) => grant.projectId === project.id)?.role;
    return granted && !roleCovers(caller.globalRole, granted) ? granted : caller.globalRole;
  }
  if (project.owner !== caller.person || !caller.userModel) return null;
  // A token that may write nowhere is meant to be read-only, in its person's user model too.
  const writesSomewhere = [caller.globalRole, ...caller.grants.map((grant) => grant.role)].some((role) =>
    roleCovers(role, 'writer'),
  );
  if (!writesSomewhere) return 'reader';
  return caller.kind === 'person' ? 'admin' : 'writer';
}

/** Returns the role that a call needs in its project, or undefined if it needs none. */
export const roleNeeded = ({ role, dryRunRole }: Permission, isDryRun: boolean): Role | undefined =>
  (isDryRun && dryRunRole) || role;

/**
 * Checks an operation's permission, for both outside callers and loops. Without `project` it skips the project role, so
 * that a caller can be refused before the project is looked up.
 */
export function authorize(
  caller: Caller,
  permission: Permission,
  { project, isDryRun = false }: { project?: { id: number; slug: string; owner: string | null }; isDryRun?: boolean },
): void {
  const refuse = (detail: string): never => {
    throw new ProblemError('forbidden', detail);
  };
  if (permission.personOnly && !(isDryRun && permission.dryRunRole) && caller.kind !== 'person')
    refuse("Only a person may do this, and this token is an agent's. Ask the person you work for.");
  if (permission.globalRole && !roleCovers(caller.globalRole, permission.globalRole))
    refuse(`This needs the ${permission.globalRole} role in all projects. Ask an admin for a token that has it.`);
  const role = roleNeeded(permission, isDryRun);
  if (!role || !project) return;
  const held = roleIn(caller, project);
  if (roleCovers(held, role)) return;
  const has = held ? `has only ${held}` : 'has no role there';
  refuse(
    `This needs the ${role} role in project ${project.slug}, and the token ${has}. Ask an admin for one that does.`,
  );
}

export function needsReview({ caller, project }: { caller: Caller; project: { reviewAgentWrites: boolean } }): boolean {
  return project.reviewAgentWrites && caller.kind === 'agent';
}

export function requirePrivateData({ caller }: { caller: Caller }): void {
  if (!caller.userModel)
    throw new ProblemError('forbidden', 'This token does not open your private data. Use your own, personal token.');
}

export function actorOf(caller: Caller): Actor {
  return caller.kind === 'agent'
    ? { kind: 'agent', name: caller.person, via: caller.name }
    : { kind: 'person', name: caller.person };
}

/** An agent that acts for a person has at most the writer role. */
export const agentsRole = (role: Role): Role => (role === 'reader' ? role : 'writer');

export function describeRoles({ globalRole, grants }: Pick<Token, 'globalRole' | 'grants'>): string {
  const granted = grants.map(({ project, role }) => `${role} in ${project}`);
  return [...(globalRole ? [`${globalRole} in all projects`] : []), ...granted].join(', ');
}

export function tokenState({ revokedAt, expiresAt }: Token): 'active' | 'revoked' | 'expired' {
  return revokedAt ? 'revoked' : expiresAt && Date.parse(expiresAt) <= Date.now() ? 'expired' : 'active';
}

/**
 * Builds a caller for the server's own parts, and for requests that are authenticated by something other than a token.
 */
export const callerWithoutRole = (person: string, name = person): Caller => ({
  tokenId: null,
  name,
  person,
  kind: 'agent',
  globalRole: null,
  grants: [],
  userModel: false,
  expiresAt: null,
});

/** Loops and learning appear in logs under these names, so no member may take one. */
export const OWN_NAMES = { loops: 'loops', learning: 'learning' } as const;

/** A connected repository acts under this name. It has no token, so no outside caller can pose as it. */
export const MIRROR_NAME = 'mirror';
export const isLoop = ({ tokenId, person }: Caller): boolean => tokenId === null && person === OWN_NAMES.loops;
export const isMirror = (caller: Caller): boolean => isLoop(caller) && caller.name === MIRROR_NAME;
