import { Injectable } from '@nestjs/common';
import { Any, IsNull } from 'typeorm';
import {
  parseProjectReference,
  ProblemError,
  roleIn,
  UNKNOWN_PROJECT_ID,
  USER_MODEL,
  type Caller,
  type Project,
  type ProjectIdentity,
  type ProjectReference,
} from '#contracts';
import { Database, type Repositories, type Sql } from '#platform/database/database';
import { Remote, StoredProject } from './entities.ts';
import { identityOf, lockNames } from './project-table.ts';
import { slugsFor } from './slug.ts';

const SELECT_IDENTITY = 'SELECT id, slug, owner, review_agent_writes AS "reviewAgentWrites" FROM memory.projects';

type StoredIdentity = Pick<StoredProject, keyof ProjectIdentity>;

export type ProjectRow = ProjectIdentity & Pick<StoredProject, 'activeMemories' | 'createdAt'>;

export function toProjectRow(project: StoredProject): ProjectRow {
  return { ...identityOf(project), activeMemories: project.activeMemories, createdAt: project.createdAt };
}

/** Adds each project's remotes, and the caller's role in it. */
export async function describeProjects(sql: Repositories, rows: ProjectRow[], caller: Caller): Promise<Project[]> {
  const all = await sql
    .repository(Remote)
    .find({ where: { projectId: Any(rows.map(({ id }) => id)) }, order: { remote: 'ASC' } });
  return rows.map((row) => {
    const { id, slug, reviewAgentWrites, activeMemories, createdAt } = row;
    const remotes = all.filter(({ projectId }) => projectId === id).map(({ remote }) => remote);
    return { slug, remotes, reviewAgentWrites, activeMemories, role: roleIn(caller, row), createdAt };
  });
}

/** Looks up projects, and creates them. */
@Injectable()
export class Projects {
  constructor(private readonly database: Database) {}

  /** A project that does not exist is returned with `UNKNOWN_PROJECT_ID` and the name that it would get. */
  async resolve(name: string, caller: Caller, create: boolean): Promise<ProjectIdentity> {
    const reference = parseProjectReference(name);
    const found = await lookUp(this.database.prepared, reference, caller);
    if (found.id !== UNKNOWN_PROJECT_ID || !create) return found;
    return this.database.transaction(async (sql) => {
      await lockNames(sql);
      const { id, slug, owner } = await lookUp(sql, reference, caller);
      if (id === UNKNOWN_PROJECT_ID) {
        const { identifiers } = await sql.repository(StoredProject).insert({ slug: owner ? null : slug, owner });
        if (reference.kind === 'remote')
          await sql.repository(Remote).insert({ remote: reference.remote, projectId: identifiers[0]!.id as number });
      }
      return lookUp(sql, reference, caller);
    });
  }

  async byId(id: number): Promise<ProjectRow | undefined> {
    const project = await this.database.repository(StoredProject).findOneBy({ id });
    return project ? toProjectRow(project) : undefined;
  }

  /** Returns the named projects, or all that the caller may read. User models are never among them. */
  async readable(caller: Caller, slugs?: string[]): Promise<ProjectRow[]> {
    const all = await this.database
      .repository(StoredProject)
      .find({ where: { owner: IsNull(), ...(slugs && { slug: Any(slugs) }) }, order: { slug: 'ASC' } });
    const readable = all.filter((project) => roleIn(caller, project)).map(toProjectRow);
    const refused = !caller.globalRole && slugs?.find((slug) => !readable.some((project) => project.slug === slug));
    if (refused)
      throw new ProblemError('forbidden', `This token may not read project ${refused}. Ask an admin for one that may.`);
    return readable;
  }

  /** Returns the id of the caller's user model, or an empty list if their person has stored nothing yet. */
  async userModelIds(caller: Caller): Promise<number[]> {
    if (!caller.userModel) return [];
    const { id } = await lookUp(this.database.prepared, { kind: 'user' }, caller);
    return id === UNKNOWN_PROJECT_ID ? [] : [id];
  }
}

/** Every request comes through here, so this uses SQL that can be prepared. */
async function lookUp(sql: Sql, reference: ProjectReference, caller: Caller): Promise<ProjectIdentity> {
  const unknown = { id: UNKNOWN_PROJECT_ID, owner: null, reviewAgentWrites: false };
  if (reference.kind === 'user') {
    const [own] = await sql.query<StoredIdentity>(`${SELECT_IDENTITY} WHERE owner = $1 AND parent_id IS NULL`, [
      caller.person,
    ]);
    return own ? identityOf(own) : { ...unknown, slug: USER_MODEL, owner: caller.person };
  }
  if (reference.kind === 'slug') {
    const [named] = await sql.query<StoredIdentity>(`${SELECT_IDENTITY} WHERE slug = $1`, [reference.slug]);
    return named ? identityOf(named) : { ...unknown, slug: reference.slug };
  }
  // A remote is also looked up as an earlier release spelt it, so that its project is still found.
  const [owner] = await sql.query<StoredIdentity>(
    `${SELECT_IDENTITY} WHERE id = (
       SELECT project_id FROM memory.remotes WHERE remote = $1 OR (remote = $2 AND is_released_spelling)
       ORDER BY remote = $1 AND strpos($1, ':') > 0 DESC, remote = $2 DESC LIMIT 1)`,
    [reference.remote, reference.released],
  );
  if (owner) return identityOf(owner);
  const slugs = slugsFor(reference.remote);
  const taken = await sql.query<{ slug: string }>('SELECT slug FROM memory.projects WHERE slug = ANY ($1)', [slugs]);
  const slug = slugs.find((candidate) => !taken.some((row) => row.slug === candidate));
  if (!slug)
    throw new ProblemError('conflict', `Every name for ${reference.remote} is taken. Name a project with --project.`);
  return { ...unknown, slug };
}
