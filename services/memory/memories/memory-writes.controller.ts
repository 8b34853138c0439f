import { Controller } from '@nestjs/common';
import {
  actorOf,
  asItemError,
  NewMemory,
  ProblemError,
  type Input,
  type Output,
  type ProjectContext,
  type ProposalAction,
  type Proposed,
  type WrittenMemory,
} from '#contracts';
import { withRedactions } from '#contracts/secrets';
import { needsReview } from '#contracts/access';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { NoteStores } from '../notes/note-stores.ts';
import { deleteNote } from '../notes/note-writes.ts';
import { fileProposal } from '../proposals/filing.ts';
import { SameSubject } from '../subjects/same-subject.ts';
import { touchesMark } from '../usage/objections.ts';
import { addUnlessDuplicate, edit, supersede } from './changes.ts';
import type { ProjectWriter } from './project-writer.ts';
import { redact } from './redact.ts';
import { currentVersions, toMemory, type VersionRow } from './version-table.ts';
import { firstVersion } from './version.ts';
import { refuseUnderReview, Writes } from './writes.ts';

type Written = WrittenMemory | Proposed;

@Controller()
export class MemoryWritesController {
  constructor(
    private readonly writes: Writes,
    private readonly notes: NoteStores,
    private readonly database: Database,
    private readonly subjects: SameSubject,
  ) {}

  @Handles('addMemory')
  async add(input: Input<'addMemory'>, context: ProjectContext): Promise<Written> {
    const result = (await this.addMany({ memories: [input] }, context)).results[0]!;
    if ('error' in result) throw new ProblemError(result.error.code, result.error.detail);
    if (result.status === 'proposed' || result.thread) return result;
    const [row] = await currentVersions(this.database.packed, context.project.id, [result.id]);
    const nearest = row ? await this.subjects.earlierThan(row) : [];
    return nearest.length > 0 ? { ...result, nearest: nearest.map(briefOf) } : result;
  }

  @Handles('addMemories')
  async addMany({ memories }: Input<'addMemories'>, context: ProjectContext): Promise<Output<'addMemories'>> {
    const results: Output<'addMemories'>['results'] = [];
    const errors = await this.writes.runBatch(
      context,
      NewMemory,
      memories,
      async (writer, slice) => {
        writer.acceptsPurgedText = isDeliberate(context);
        if (needsReview(context)) {
          for (const { index, value, redactions } of slice)
            results[index] = await proposeAdding(writer, value).then(
              (reply) => withRedactions(reply, redactions),
              asItemError,
            );
          return;
        }
        const accepted = [];
        for (const item of slice) {
          const refusal = await checkSuperseded(writer, item.value).catch(asItemError);
          if (refusal) results[item.index] = refusal;
          else accepted.push(item);
        }
        const added = await addUnlessDuplicate(
          writer,
          accepted.map((item) => item.value),
        );
        for (const [place, { index, value, redactions }] of accepted.entries()) {
          const { row, duplicate } = added[place]!;
          const retired = await supersede(writer, row.id, value.supersedes?.filter((id) => id !== row.id) ?? []);
          const memory = written(retired.length > 0 ? await writer.current(row.id) : row, redactions, duplicate);
          results[index] = retired.length > 0 ? { ...memory, retired: retired.map(briefOf) } : memory;
        }
      },
      { refusesPurged: !isDeliberate(context) },
    );
    for (const { index, error } of errors) results[index] = { error };
    return { results };
  }

  @Handles('updateMemory')
  async update(
    { id, expectedVersion, thread, externalId, ...given }: Input<'updateMemory'>,
    context: ProjectContext,
  ): Promise<Written> {
    if (await this.notes.ownNote(context, id))
      throw new ProblemError(
        'conflict',
        `${id} is a private session note. Edit it as you share it: "memory share ${id} --edit".`,
      );
    const { value: changes, redactions } = redact(given);
    return this.writes.run(context, async (writer) => {
      writer.acceptsPurgedText = isDeliberate(context);
      const current = await writer.current(id);
      if (expectedVersion !== undefined && expectedVersion !== current.version) {
        throw new ProblemError(
          'version_conflict',
          `${id} is at version ${current.version}, not ${expectedVersion}. Read it again, then repeat your edit.`,
        );
      }
      if ((thread ?? current.thread) !== current.thread || (externalId ?? current.externalId) !== current.externalId) {
        throw new ProblemError(
          'invalid_input',
          "A memory's thread and externalId cannot be changed. Add a new memory instead.",
        );
      }
      if (needsReview(context) || (context.caller.kind === 'agent' && touchesMark(current, changes)))
        return withRedactions(await propose(writer, { type: 'update', memoryId: id, changes }), redactions);
      return written(await edit(writer, current, changes), redactions);
    });
  }

  @Handles('deleteMemory')
  async delete({ id }: Input<'deleteMemory'>, context: ProjectContext): Promise<Written> {
    const own = await this.notes.ownNote(context, id);
    if (own) {
      await this.writes.runAs(actorOf(context.caller), own.store, (writer) => deleteNote(writer, id));
      return { ...toMemory(own.note), status: 'deleted', change: 'deleted', deletedAt: new Date().toISOString() };
    }
    return this.writes.run(context, async (writer) => {
      if (needsReview(context)) return propose(writer, { type: 'deprecate', memoryId: id });
      return toMemory(await writer.revise(await writer.current(id), { status: 'deleted' }, 'deleted'));
    });
  }

  @Handles('restoreMemory')
  restore({ id }: Input<'restoreMemory'>, context: ProjectContext): Promise<Written> {
    return this.update({ id, status: 'active' }, context);
  }

  @Handles('linkMemories')
  async link(relation: Input<'linkMemories'>, context: ProjectContext): Promise<Written> {
    // An `unrelated_to` link hides a warning from readers, so only a person may add one without review.
    const isDenial = relation.type === 'unrelated_to';
    const isByPerson = context.caller.kind === 'person';
    const own =
      isDenial &&
      isByPerson &&
      ((await this.notes.ownNote(context, relation.fromId)) ?? (await this.notes.ownNote(context, relation.toId)));
    if (own) {
      await this.writes.runAs(actorOf(context.caller), own.store, (writer) => writer.insertRelations([relation]));
      return toMemory(own.note);
    }
    return this.writes.run(context, async (writer) => {
      if (needsReview(context) || (isDenial && !isByPerson)) return propose(writer, { type: 'link', relation });
      await writer.link(relation);
      const retired = relation.type === 'supersedes' ? [briefOf(await writer.current(relation.toId))] : undefined;
      return { ...toMemory(await writer.current(relation.fromId)), retired };
    });
  }

  @Handles('unlinkMemories')
  unlink(relation: Input<'unlinkMemories'>, context: ProjectContext): Promise<Output<'unlinkMemories'>> {
    refuseUnderReview(context, 'remove a relation');
    return this.writes.run(context, async (writer) => {
      if (!(await writer.unlink(relation))) {
        throw new ProblemError(
          'not_found',
          `There is no relation "${relation.fromId} ${relation.type} ${relation.toId}". Check its direction.`,
        );
      }
      return toMemory(await writer.current(relation.fromId));
    });
  }
}

/** A person who writes purged text again does so on purpose. An agent may only have it left over in its context. */
const isDeliberate = ({ caller }: ProjectContext): boolean => caller.kind === 'person';

function written(row: VersionRow, redactions: number, duplicate = false): WrittenMemory {
  return withRedactions({ ...toMemory(row), ...(duplicate && { duplicate }) }, redactions);
}

const briefOf = ({ id, summary, occurredAt }: VersionRow) => ({ id, summary, occurredAt });

/**
 * A mistyped id refuses the whole write, or the new memory would be active beside the one that it was meant to replace.
 */
async function checkSuperseded(writer: ProjectWriter, { supersedes }: NewMemory): Promise<undefined> {
  for (const id of supersedes ?? []) await writer.current(id);
}

async function proposeAdding(writer: ProjectWriter, { supersedes, ...memory }: NewMemory): Promise<Written> {
  if (supersedes?.length) return propose(writer, { type: 'add', memory, supersedes });
  const possibleDuplicates = await writer.possibleDuplicates([firstVersion(memory, writer.authorship('created'))]);
  const original = possibleDuplicates.find((row) => row.status === 'active');
  return original ? written(original, 0, true) : propose(writer, { type: 'add', memory });
}

async function propose(writer: ProjectWriter, action: ProposalAction): Promise<Proposed> {
  const evidence = action.type === 'add' ? (action.memory.sources ?? []).map((source) => ({ source })) : [];
  const proposal = await fileProposal(writer, {
    action,
    evidence,
    reason: writer.project.reviewAgentWrites
      ? 'An agent asked for this, and the project reviews what agents write.'
      : 'An agent asked for this, and only a person may say it.',
  });
  return { status: 'proposed', proposal };
}
