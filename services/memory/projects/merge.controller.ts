import { Controller } from '@nestjs/common';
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
import { Database, type Repositories } from '#platform/database/database';
import { Writes } from '../memories/writes.ts';
import { NoteStores, noteStoresOf } from '../notes/note-stores.ts';
import { exportPage } from '../transfer/export.ts';
import { importRecords } from '../transfer/import.ts';
import { Remote } from './entities.ts';
import { eraseCopied, moveRecords, moveSessionTasks } from './merge-records.ts';
import { lockNames } from './project-table.ts';
import { Projects } from './projects.ts';
import { renameRepository } from './remotes.ts';

const SLICE = 100;

/**
 * Moves one project's data into another. Each step can be repeated, so an interrupted merge can simply be run again.
 */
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
      // The remotes move first, so that checkouts write to the target while the rest is being moved.
      await sql.repository(Remote).update({ projectId: source.id }, { projectId: target.id });
    });
    const counts = await this.moveMemories(actor, source, target);
    for (const store of await noteStoresOf(this.database, source.id)) {
      const theirs = await this.notes.open(target.id, store.owner);
      await this.moveMemories(actor, store, theirs);
      await moveSessionTasks(this.database, store.id, theirs.id);
    }
    await this.writes.runAs(actor, target, async (writer) => {
      await moveRecords(writer.sql, source.id, target.id);
      writer.announce('project.updated', []);
    });
    await this.rpc.call('moveSessions', { fromId: source.id, toId: target.id }, { caller });
    return { from: source.slug, into: target.slug, ...counts };
  }

  /** Memories are erased from the source only once all are stored in the target. One that changed meanwhile stays. */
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
    await this.writes.runAs(actor, source, ({ sql }) => eraseCopied(sql, source.id, stored));
    return counts;
  }
}

function refuseUnmergeable(source: ProjectIdentity, target: ProjectIdentity): void {
  for (const { id, slug, owner } of [source, target]) {
    if (owner) throw new ProblemError('invalid_input', 'A user model cannot be merged. Name two projects.');
    if (id === UNKNOWN_PROJECT_ID)
      throw new ProblemError('not_found', `There is no project ${slug}. List the projects to see their names.`);
  }
  if (source.id === target.id)
    throw new ProblemError(
      'invalid_input',
      `${source.slug} cannot be merged into itself. Name two different projects.`,
    );
}

async function areJoinedBy(
  sql: Repositories,
  { from, to }: { from: string; to: string },
  source: ProjectIdentity,
  target: ProjectIdentity,
): Promise<boolean> {
  const found = await sql.repository(Remote).countBy([
    { remote: from, projectId: source.id },
    { remote: to, projectId: target.id },
  ]);
  return found === 2;
}
