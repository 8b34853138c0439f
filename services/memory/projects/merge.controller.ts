import { Controller } from '@nestjs/common';
import { Raw } from 'typeorm';
import {
  actorOf,
  authorize,
  ImportRecord,
  ProblemError,
  UNKNOWN_PROJECT_ID,
  type Actor,
  type Input,
  type Output,
  type ProjectContext,
  type ProjectIdentity,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Rpc } from '#platform/bus/rpc';
import { Database, type Sql } from '#platform/database/database';
import { Purge } from '#platform/purges/purge.entity';
import { eraseVersions } from '../index/index-writes.ts';
import { Writes } from '../memories/writes.ts';
import { NoteStores, noteStoresOf } from '../notes/note-stores.ts';
import { exportPage } from '../transfer/export.ts';
import { importRecords } from '../transfer/import.ts';
import { lockNames, Projects } from './projects.ts';
import { renameRepository } from './remotes.ts';

const SLICE = 100;

/** Moves what one project knows into another. Each step can be repeated, so a merge that was cut short is run again. */
@Controller()
export class MergeController {
  constructor(
    private readonly database: Database,
    private readonly notes: NoteStores,
    private readonly projects: Projects,
    private readonly rpc: Rpc,
    private readonly writes: Writes,
  ) {}

  @Handles('mergeProject')
  async merge({ into, renameRemote }: Input<'mergeProject'>, context: ProjectContext): Promise<Output<'mergeProject'>> {
    const { caller, project: source } = context;
    const target = await this.projects.resolve(into, caller, false);
    authorize(caller, { role: 'admin' }, { project: target });
    refuseUnmergeable(source, target);
    const actor = actorOf(caller);

    await this.writes.run(context, async ({ sql }) => {
      await lockNames(sql);
      if (renameRemote && (await areJoinedBy(sql, renameRemote, source, target)))
        await renameRepository(sql, source.id, renameRemote.from, renameRemote.to);
      // The remotes go first, so that what checkouts write from now on needs no moving.
      await sql.query('UPDATE memory.remotes SET project_id = $2 WHERE project_id = $1', [source.id, target.id]);
    });
    const counts = await this.moveMemories(actor, source, target);
    for (const store of await noteStoresOf(this.database, source.id)) {
      const theirs = await this.notes.open(target.id, store.owner);
      await this.moveMemories(actor, store, theirs);
      await this.database.query(
        `UPDATE memory.session_tasks old SET store_id = $2 WHERE store_id = $1
           AND NOT EXISTS (SELECT FROM memory.session_tasks WHERE store_id = $2 AND session_id = old.session_id AND task_key = old.task_key)`,
        [store.id, theirs.id],
      );
    }
    await this.writes.runAs(actor, target, async (writer) => {
      await moveRecords(writer.sql, source.id, target.id);
      await writer.sql
        .repository(Purge)
        .update({ projectId: source.id, pending: Raw((column) => `${column} = '{}'`) }, { projectId: target.id });
      writer.announce('project.updated', []);
    });
    await this.rpc.call('moveSessions', { fromId: source.id, toId: target.id }, { caller });
    return { from: source.slug, into: target.slug, ...counts };
  }

  /** A memory leaves its project only once all have been stored in the other, and stays if it changed meanwhile. */
  private async moveMemories(actor: Actor, source: ProjectIdentity, target: ProjectIdentity) {
    const counts = { moved: 0, known: 0, left: 0 };
    const stored: { id: string; version: number }[] = [];
    let cursor: string | null = null;
    do {
      const page = await exportPage(this.database, source.id, { cursor, limit: SLICE, status: 'all' });
      const records = page.memories.map((memory) => ImportRecord.parse(memory));
      const outcomes = await this.writes.runAs(
        actor,
        target,
        (writer) => importRecords(writer, records, { keepAuthors: true }),
        true,
      );
      for (const [index, outcome] of outcomes.entries()) {
        const kind =
          outcome === 'present' ? 'known' : outcome === 'imported' || outcome === 'updated' ? 'moved' : 'left';
        counts[kind]++;
        const { id, version } = page.memories[index]!;
        if (kind !== 'left') stored.push({ id, version });
      }
      cursor = page.nextCursor;
    } while (cursor);
    await this.writes.runAs(actor, source, async ({ sql }) => {
      const unchanged = await sql.query<{ id: string }>(
        `SELECT id FROM memory.versions JOIN json_to_recordset($2) AS stored (id text, version integer) USING (id, version)
         WHERE project_id = $1 AND replaced_at IS NULL`,
        [source.id, JSON.stringify(stored)],
      );
      const ids = unchanged.map(({ id }) => id);
      await eraseVersions(sql, source.id, ids);
      await sql.query('DELETE FROM memory.relations WHERE project_id = $1 AND from_id = ANY ($2)', [source.id, ids]);
      // This tells each process to drop the index that it holds of the project.
      await sql.query('UPDATE memory.projects SET purged_at = clock_timestamp() WHERE id = $1', [source.id]);
    });
    return counts;
  }
}

function refuseUnmergeable(source: ProjectIdentity, target: ProjectIdentity): void {
  for (const { id, slug, owner } of [source, target]) {
    if (owner) throw new ProblemError('invalid_input', 'A user model cannot be merged. Name two projects.');
    if (id === UNKNOWN_PROJECT_ID)
      throw new ProblemError('not_found', `There is no project ${slug}. List the projects to see their names.`);
  }
  if (source.id === target.id) throw new ProblemError('invalid_input', 'That is one project. Name two.');
}

async function areJoinedBy(
  sql: Sql,
  { from, to }: { from: string; to: string },
  source: ProjectIdentity,
  target: ProjectIdentity,
): Promise<boolean> {
  const rows = await sql.query('SELECT FROM memory.remotes WHERE (remote, project_id) IN (($1, $2), ($3, $4))', [
    from,
    source.id,
    to,
    target.id,
  ]);
  return rows.length === 2;
}

/** The proposals whose memories have arrived, and what is known of commits and decision records. */
async function moveRecords(sql: Sql, sourceId: number, targetId: number): Promise<void> {
  for (const statement of [
    `UPDATE memory.proposals SET project_id = $2 WHERE project_id = $1
       AND NOT EXISTS (SELECT FROM unnest(memory_ids) AS named WHERE NOT EXISTS (SELECT FROM memory.versions WHERE project_id = $2 AND id = named))`,
    `WITH moved AS (
       UPDATE memory.commits old SET project_id = $2 WHERE project_id = $1
         AND NOT EXISTS (SELECT FROM memory.commits WHERE project_id = $2 AND repository = old.repository AND commit = old.commit) RETURNING key)
     UPDATE memory.commit_files SET project_id = $2 WHERE commit_key IN (SELECT key FROM moved)`,
    `INSERT INTO memory.declared_successions SELECT $2, from_id, to_id FROM memory.declared_successions WHERE project_id = $1 ON CONFLICT DO NOTHING`,
    `UPDATE memory.learning_sessions SET project_id = $2 WHERE project_id = $1`,
  ])
    await sql.query(statement, [sourceId, targetId]);
}
