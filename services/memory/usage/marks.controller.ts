import { Controller } from '@nestjs/common';
import { actorOf, type Input, type MemoryUsage, type Output, type ProjectContext } from '#contracts';
import { withRedactions } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { redact } from '../memories/redact.ts';
import { currentVersions, noSuchMemory, type VersionRow } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { HelpfulMark } from './entities.ts';
import { addObjection, withdrawObjection } from './objections.ts';
import { usageOf } from './usage-queries.ts';

const RECENT = 10;

type Marking = Input<'unmarkMemory'>;

/** Sets and clears a memory's marks, and reports how often it was told. */
@Controller()
export class MarksController {
  constructor(
    private readonly database: Database,
    private readonly notes: NoteStores,
    private readonly writes: Writes,
  ) {}

  @Handles('memoryUsage')
  async usage({ id, limit }: Input<'memoryUsage'>, context: ProjectContext): Promise<MemoryUsage> {
    const [shared] = await currentVersions(this.database, context.project.id, [id]);
    const memory = shared ?? (await this.notes.ownNote(context, id))?.note;
    if (!memory) throw noSuchMemory(id, context.project.slug);
    return usageOf(this.database, memory, markerOf(context), limit);
  }

  @Handles('markMemory')
  async mark(input: Input<'markMemory'>, context: ProjectContext): Promise<Output<'markMemory'>> {
    const { value: reason, redactions } = redact(input.reason);
    const { mark } = input;
    const { result: proposal, usage } = await this.change(input, context, async (writer, memory, shared) => {
      if (mark !== 'helpful') return addObjection(writer, memory, mark, (await shared.purged()).erase(reason));
      const key = helpfulKey(memory, input, context);
      await writer.sql.repository(HelpfulMark).upsert({ ...key, doc: memory.doc }, Object.keys(key));
      return null;
    });
    return withRedactions({ usage, proposal }, redactions);
  }

  @Handles('unmarkMemory')
  async unmark(input: Marking, context: ProjectContext): Promise<Output<'unmarkMemory'>> {
    const { mark } = input;
    const { usage } = await this.change(input, context, async (writer, memory) => {
      if (mark === 'helpful') await writer.sql.repository(HelpfulMark).delete(helpfulKey(memory, input, context));
      else await withdrawObjection(writer, memory, mark);
    });
    return { usage };
  }

  /** A session note is changed in its owner's store, which produces no event or log entry. */
  private async change<Result>(
    { id, agentSessionId }: Marking,
    context: ProjectContext,
    work: (writer: ProjectWriter, memory: VersionRow, shared: ProjectWriter) => Promise<Result>,
  ): Promise<{ result: Result; usage: MemoryUsage }> {
    const store = (await this.notes.ownNote(context, id))?.store;
    const change = async (shared: ProjectWriter, writer = shared) => {
      const result = await work(writer, await writer.current(id), shared);
      const usage = await usageOf(writer.sql, await writer.current(id), markerOf(context, agentSessionId), RECENT);
      return { result, usage };
    };
    return store
      ? this.writes.runWithNotes(actorOf(context.caller), context.project, store, change)
      : this.writes.run(context, change);
  }
}

function markerOf({ caller }: ProjectContext, agentSessionId = ''): Pick<HelpfulMark, 'person' | 'marker'> {
  return { person: caller.person, marker: caller.kind === 'person' ? 'person' : `agent ${agentSessionId}` };
}

function helpfulKey({ projectId, id }: VersionRow, { agentSessionId }: Marking, context: ProjectContext) {
  return { holderId: projectId, memoryId: id, ...markerOf(context, agentSessionId) };
}
