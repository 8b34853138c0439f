import { Injectable } from '@nestjs/common';
import { ProblemError, type Caller, type ProjectContext, type ProjectIdentity } from '#contracts';
import { Database, type Sql } from '#platform/database/database';
import { currentVersions, type VersionRow } from '../memories/version-table.ts';
import { StoredProject } from '../projects/entities.ts';

/**
 * A store holds one person's session notes in one project. No route names it, so only this service's code can reach it.
 */
export interface NoteStore extends ProjectIdentity {
  owner: string;
  sharesNotes: boolean;
}

const SELECT = `SELECT store.id, parent.slug, store.owner, false AS "reviewAgentWrites", store.shares_notes AS "sharesNotes"
  FROM memory.projects store JOIN memory.projects parent ON parent.id = store.parent_id`;

export function noteStoresOf(sql: Sql, projectId: number): Promise<NoteStore[]> {
  return sql.query(`${SELECT} WHERE store.parent_id = $1 ORDER BY store.id`, [projectId]);
}

@Injectable()
export class NoteStores {
  constructor(private readonly database: Database) {}

  /** A note is as private as its transcript, so a token that cannot open its person's data finds no store. */
  async own({ caller, project }: ProjectContext): Promise<NoteStore | undefined> {
    return caller.userModel && !project.owner ? this.find(project.id, caller.person) : undefined;
  }

  async ownIn({ userModel, person }: Caller, projectIds: number[]): Promise<NoteStore[]> {
    if (!userModel) return [];
    return this.database.prepared.query(`${SELECT} WHERE store.parent_id = ANY ($1) AND store.owner = $2`, [
      projectIds,
      person,
    ]);
  }

  /** Returns undefined for someone else's note, exactly as for one that does not exist. */
  async ownNote(context: ProjectContext, id: string): Promise<{ store: NoteStore; note: VersionRow } | undefined> {
    const store = await this.own(context);
    const [note] = store ? await currentVersions(this.database, store.id, [id]) : [];
    return store && note && { store, note };
  }

  async byId(id: number): Promise<NoteStore | undefined> {
    return (await this.database.query<NoteStore>(`${SELECT} WHERE store.id = $1`, [id]))[0];
  }

  /** Returns the store, and creates it if it does not exist. */
  async open(projectId: number, owner: string): Promise<NoteStore> {
    const known = await this.find(projectId, owner);
    if (known) return known;
    await this.database.query(
      `INSERT INTO memory.projects (parent_id, owner) SELECT id, $2 FROM memory.projects WHERE id = $1 AND owner IS NULL
       ON CONFLICT DO NOTHING`,
      [projectId, owner],
    );
    const made = await this.find(projectId, owner);
    if (!made)
      throw new ProblemError(
        'not_found',
        'Session notes need an existing project, and cannot be kept in a user model. Name a project with --project.',
      );
    return made;
  }

  async setSharing({ id }: NoteStore, sharesNotes: boolean): Promise<void> {
    await this.database.repository(StoredProject).update({ id }, { sharesNotes });
  }

  private async find(projectId: number, owner: string): Promise<NoteStore | undefined> {
    const stores = await this.database.prepared.query<NoteStore>(
      `${SELECT} WHERE store.parent_id = $1 AND store.owner = $2`,
      [projectId, owner],
    );
    return stores[0];
  }
}
