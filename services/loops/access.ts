import { ProblemError, roleCovers, roleIn, type Caller, type ProjectIdentity, type Role } from '#contracts';

/** If `projectId` is null, the caller needs the role in all projects. */
export function hasRole(caller: Caller, projectId: number | null, role: Role): boolean {
  return roleCovers(projectId === null ? caller.globalRole : roleIn(caller, { id: projectId, owner: null }), role);
}

export function requireRole(caller: Caller, projectId: number | null, role: Role): void {
  if (hasRole(caller, projectId, role)) return;
  const where = projectId === null ? 'all projects' : 'the project';
  throw new ProblemError('forbidden', `This needs the ${role} role in ${where}. Ask an admin for a token that has it.`);
}

/** A row that the caller may not read is reported as missing, so that its existence is not revealed. */
export function requireFound<Row extends { projectId: number }>(
  row: Row | null | undefined,
  what: string,
  caller: Caller,
  role: Role,
): Row {
  if (!row || !hasRole(caller, row.projectId, 'reader'))
    throw new ProblemError('not_found', `There is no such ${what}. Check its id.`);
  requireRole(caller, row.projectId, role);
  return row;
}

export function refuseUserModel({ owner }: ProjectIdentity): void {
  if (owner !== null) throw new ProblemError('invalid_input', 'Loops do not run on a user model. Name a project.');
}
