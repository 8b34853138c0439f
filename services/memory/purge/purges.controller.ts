import { Controller, Logger } from '@nestjs/common';
import {
  messageOf,
  ProblemError,
  roleCovers,
  roleIn,
  UNKNOWN_PROJECT_ID,
  type Input,
  type Output,
  type ProjectContext,
  type PurgeCounts,
  type PurgeStep,
  type PurgeTarget,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Rpc } from '#platform/bus/rpc';
import { Database } from '#platform/database/database';
import { Purge } from '#platform/purges/purge.entity';
import { recordPurge } from '#platform/purges/purges';
import { StoreFiles } from '#platform/purges/store-files';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, noSuchMemory } from '../memories/version-table.ts';
import { byArrival } from '../memories/version.ts';
import { Writes } from '../memories/writes.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { purgeNotes } from '../notes/purge-notes.ts';
import { viewerOf } from '../proposals/proposal-table.ts';
import { purgePrompts } from '../usage/unanswered-prompts.ts';
import { digestsToBlock, eraseMatches, findMatches, type Matches } from './purge.ts';

const SAMPLE = 20;
/** An event must fit into one message of the bus. */
const IDS_PER_EVENT = 1000;

const OUT_OF_REACH = [
  'exports and backups',
  "the source itself, such as a file, a commit or an agent's own transcript, and mirrors of repositories",
  'what was posted on GitHub or sent to a language model',
  'other projects, user models and other machines',
  'paraphrases and partial quotations',
];
const POSTGRES_FILES = "Postgres's files, write-ahead log and replicas, until it reuses that space";

type Reply = Output<'purgeMemories'>;

@Controller()
export class PurgesController {
  private readonly logger = new Logger('Purges');

  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
    private readonly rpc: Rpc,
    private readonly files: StoreFiles,
    private readonly notes: NoteStores,
  ) {}

  @Handles('purgeMemories')
  async purge(request: Input<'purgeMemories'>, context: ProjectContext): Promise<Reply> {
    const rewritesFiles = this.files.areReachable;
    return {
      dryRun: request.dryRun,
      purgeId: null,
      sample: [],
      copies: {},
      pending: [],
      ...(await (request.dryRun ? this.preview(request, context) : this.erase(request, context))),
      rewritesFiles,
      outOfReach: rewritesFiles ? OUT_OF_REACH : [...OUT_OF_REACH, POSTGRES_FILES],
    };
  }

  @Handles('liftPurge')
  async lift({ id }: Input<'liftPurge'>, { project }: ProjectContext): Promise<Output<'liftPurge'>> {
    const { affected } = await this.database
      .repository(Purge)
      .update({ id, projectId: project.id }, { isLifted: true });
    if (affected) return { id };
    throw new ProblemError(
      'not_found',
      `Project ${project.slug} has no purge ${id}. Its id is in what the purge printed, and in each refusal.`,
    );
  }

  private async preview(request: Input<'purgeMemories'>, context: ProjectContext): Promise<Matches & Partial<Reply>> {
    const ownNoteId = await this.ownNoteId(request, context);
    const { target, rows } = await this.writes.run(context, async (writer) => {
      const target = await targetOf(writer, request, viewerOf(context.caller), ownNoteId);
      return { target, rows: await currentVersions(writer.sql, writer.project.id, target.memoryIds.slice(0, SAMPLE)) };
    });
    const sample = rows.sort(byArrival).map(({ id, summary }) => ({ id, summary }));
    // Only someone who may purge gets the counts, since they would let a reader search payloads that the reader cannot
    // see.
    const mayPurge =
      context.caller.kind === 'person' && roleCovers(roleIn(context.caller, context.project), 'operator');
    const copies = mayPurge && !isEmpty(target) ? await this.askServices(context, target) : {};
    return { memoryIds: target.memoryIds, proposalIds: target.proposalIds, sample, copies };
  }

  private async erase(request: Input<'purgeMemories'>, context: ProjectContext): Promise<Matches & Partial<Reply>> {
    const steps: PurgeStep[] = this.files.areReachable ? ['agents', 'loops', 'files'] : ['agents', 'loops'];
    const ownNoteId = await this.ownNoteId(request, context);
    const { target, purgeId } = await this.writes.run(context, async (writer) => {
      const target = await targetOf(writer, request, viewerOf(context.caller), ownNoteId);
      requireExpected(target, request.expectedIds);
      if (isEmpty(target)) return { target };
      const purgeId = await recordPurge(writer.sql, target, steps);
      await purgePrompts(writer.sql, target);
      await eraseMatches(writer.sql, writer.project.id, request, target, writer.at);
      await purgeNotes(writer.sql, target);
      if (!ownNoteId) announce(writer, target);
      return { target, purgeId };
    });
    const { memoryIds, proposalIds } = target;
    if (!purgeId) return { memoryIds, proposalIds };
    await this.askServices(context);
    await this.files
      .erasePurged()
      .catch((error: unknown) =>
        this.logger.warn(
          `Purged text could not be erased from the store's files, which will be tried again: ${messageOf(error)}`,
        ),
      );
    const progress = await this.database
      .repository(Purge)
      .findOne({ select: { id: true, copies: true, pending: true }, where: { id: purgeId } });
    return { memoryIds, proposalIds, purgeId, copies: progress?.copies ?? {}, pending: progress?.pending ?? [] };
  }

  private async ownNoteId({ id }: Input<'purgeMemories'>, context: ProjectContext): Promise<string | undefined> {
    return id && (await this.notes.ownNote(context, id))?.note.id;
  }

  /** A service that does not answer is left out of the counts. It finds the purge in Postgres when it is back. */
  private async askServices({ caller, project }: ProjectContext, preview?: PurgeTarget): Promise<PurgeCounts> {
    const replies = await Promise.allSettled(
      (['purgeInAgents', 'purgeInLoops'] as const).map((name) =>
        this.rpc.call(name, { projectId: project.id, preview }, { caller }),
      ),
    );
    return replies.reduce<PurgeCounts>(
      (counts, reply) => (reply.status === 'fulfilled' ? { ...counts, ...reply.value.preview } : counts),
      {},
    );
  }
}

async function targetOf(
  { sql, project, at }: ProjectWriter,
  request: Input<'purgeMemories'>,
  viewer: string,
  ownNoteId?: string,
): Promise<PurgeTarget> {
  const matches = ownNoteId
    ? { memoryIds: [ownNoteId], proposalIds: [] }
    : await findMatches(sql, project.id, request, viewer);
  if (request.id && matches.memoryIds.length + matches.proposalIds.length === 0)
    throw noSuchMemory(request.id, project.slug);
  const digests = await digestsToBlock(sql, project.id, request, matches);
  return { ...matches, digests, projectId: project.id, createdAt: at };
}

function isEmpty({ projectId, memoryIds, proposalIds, digests }: PurgeTarget): boolean {
  return projectId === UNKNOWN_PROJECT_ID || memoryIds.length + proposalIds.length + digests.length === 0;
}

function requireExpected({ memoryIds }: Matches, expectedIds?: string[]): void {
  const expected = new Set(expectedIds ?? memoryIds);
  if (memoryIds.every((id) => expected.has(id))) return;
  throw new ProblemError(
    'conflict',
    'More memories match than in the dry run, so nothing was purged. Look at a new dry run.',
  );
}

/** A purge that found no memory is announced too, since it may change transcripts, workspaces and runs. */
function announce(writer: ProjectWriter, { memoryIds, proposalIds }: Matches): void {
  for (let start = 0; start < Math.max(memoryIds.length, proposalIds.length, 1); start += IDS_PER_EVENT) {
    const pieceOf = (ids: string[]): string[] => ids.slice(start, start + IDS_PER_EVENT);
    writer.pendingEvents.push({
      type: 'memory.purged',
      memoryIds: pieceOf(memoryIds),
      proposalIds: pieceOf(proposalIds),
    });
  }
}
