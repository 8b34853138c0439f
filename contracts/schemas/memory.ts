import { z } from 'zod';
import { LIMITS, NOTE_LIMITS } from '../limits.ts';
import { DECISION_STATUSES, MEMORY_STATUSES, RELATION_TYPES } from '../vocabulary.ts';
import { Actor } from './access.ts';
import { boundedText, Id, Instant, InstantInput, Label, Redactions } from './common.ts';

/** A path is not trimmed, since a file's name may begin or end with a space. */
export const SourcePath = z.string().max(1000).regex(/\S/, 'must not be empty');
export const Fingerprint = Label(600);

export const LineDigest = z.int32().min(0);

const CitedSource = z.object({
  kind: z.enum(['file', 'commit', 'url', 'note']).default('file'),
  path: SourcePath.optional().describe("From the repository's root"),
  startLine: z.int().min(1).optional(),
  endLine: z.int().min(1).optional(),
  commit: Label(64).optional(),
  repository: Label(500).optional(),
  fingerprint: Fingerprint.optional().describe('Hashes of the code, taken where a checkout is. Never write your own'),
  url: Label(2000).optional(),
  note: Label(2000).optional(),
});

const RecordReferences = z.array(SourcePath).max(LIMITS.successions).optional();

const AnySource = CitedSource.extend({
  kind: z.enum([...CitedSource.shape.kind.unwrap().options, 'session']).default('file'),
  session: Id.optional().describe('The session that a session note quotes'),
  branch: Label(500).optional(),
  edited: z.array(SourcePath).max(NOTE_LIMITS.edited).optional().describe('The files that the session edited'),
  named: z.array(Label(300)).max(NOTE_LIMITS.named).optional().describe('The files and identifiers that it named'),
  written: z.array(LineDigest).max(NOTE_LIMITS.written).optional().describe('Hashes of some lines that it wrote'),
  globs: z.array(Label(LIMITS.globLength)).max(LIMITS.globs).optional().describe('The files that a rule is for'),
  decisionStatus: z.enum(DECISION_STATUSES).optional().describe('The status that a decision record gives itself'),
  supersedes: RecordReferences.describe('The records that it says it replaces: numbers, or paths without extension'),
  supersededBy: RecordReferences.describe('Those that it says replace it'),
});

const checked = <Schema extends z.ZodType<z.infer<typeof AnySource>>>(schema: Schema): Schema =>
  schema
    .refine(
      ({ path, commit, url, note, session }) => path ?? commit ?? url ?? note ?? session,
      'needs a path, commit, url or note',
    )
    .refine(({ startLine = 0, endLine = Infinity }) => startLine <= endLine, 'endLine lies before startLine');

/** A source as a writer cites it. It has no schema id, so that it can be used in schemas that must hold no `$ref`. */
export const InlineSource = checked(CitedSource);
export const Source = checked(AnySource).meta({ id: 'Source' });
export type Source = z.infer<typeof Source>;

export const Relation = z.object({ type: z.enum(RELATION_TYPES), fromId: Id, toId: Id });
export type Relation = z.infer<typeof Relation>;
const DatedRelation = Relation.extend({ createdAt: Instant });

export const MemoryText = boundedText('a memory', LIMITS.memoryBytes, 'split it into several');
export const Tags = z.array(z.string().trim().max(200)).max(LIMITS.tags);
export const MemoryType = Label(60).toLowerCase();

const content = z.object({
  text: MemoryText.describe('One self-contained fact, decision or lesson. Kept as written, except for secrets'),
  summary: Label(500).nullish().describe('Taken from the start of the text unless given'),
  type: MemoryType.nullish().describe(
    'Such as decision, convention, architecture, incident or debugging. Default: note',
  ),
  tags: Tags.nullish().describe('Short labels; stored in lower case'),
  importance: z.int().min(1).max(5).nullish().describe('1 to 5. Default: 3'),
  confidence: z.number().min(0).max(1).nullish().describe('0 to 1. Default: 1'),
  sources: z.array(Source).max(LIMITS.sources).nullish().describe('The files, commits or pages that this rests on'),
  occurredAt: InstantInput.nullish().describe('When it happened. Default: the time of writing'),
  speaker: Label(200).nullish(),
});

export const MemoryInput = content
  .extend({
    thread: Label(500).nullish().describe('A conversation or document; its memories keep their order of arrival'),
    externalId: Label(1500)
      .nullish()
      .describe('Your own key: a second write with it stores nothing, so retries are safe'),
  })
  .meta({ id: 'MemoryInput' });
export type MemoryInput = z.infer<typeof MemoryInput>;

export const Supersedes = z
  .array(Id)
  .max(LIMITS.superseded)
  .describe('The ids of the memories that this one replaces. They are retired');

export const NewMemory = MemoryInput.extend({
  supersedes: z
    .union([Id.transform((id) => [id]), Supersedes])
    .nullish()
    .describe('The memory, or memories, that this one replaces'),
}).meta({ id: 'NewMemory' });
export type NewMemory = z.infer<typeof NewMemory>;

export const MemoryChanges = content.partial().extend({
  status: z.enum(['active', 'deprecated']).optional(),
  staleReason: Label(1000).nullish().describe('Why this may no longer hold. Null, or a new text, clears it'),
});
export type MemoryChanges = z.infer<typeof MemoryChanges>;

const Change = z.enum([
  'created',
  'ingested',
  'edited',
  'deleted',
  'restored',
  'superseded',
  'deprecated',
  'merged',
  'undone',
  'verified',
]);
export type Change = z.infer<typeof Change>;

export const Memory = z
  .object({
    id: z.string(),
    project: z.string(),
    private: z.literal(true).optional().describe('Set on a session note that only you can read'),
    version: z.int(),
    status: z.enum(MEMORY_STATUSES),
    text: z.string(),
    summary: z.string(),
    keywords: z.array(z.string()),
    type: z.string(),
    tags: z.array(z.string()),
    importance: z.int(),
    confidence: z.number(),
    sources: z.array(Source),
    relations: z.array(DatedRelation),
    occurredAt: Instant,
    thread: z.string().nullable(),
    speaker: z.string().nullable(),
    externalId: z.string().nullable(),
    staleReason: z.string().nullable(),
    author: Actor,
    change: Change.describe('What made this version'),
    changedBy: Actor,
    createdAt: Instant,
    updatedAt: Instant,
    deletedAt: Instant.nullable(),
  })
  .meta({ id: 'Memory' });
export type Memory = z.infer<typeof Memory>;

const MemoryBrief = Memory.pick({ id: true, summary: true, occurredAt: true });

export const WrittenMemory = Memory.extend({
  duplicate: z.boolean().optional().describe('True if it was already there, and nothing was stored'),
  retired: z.array(MemoryBrief).optional().describe('The memories that this write superseded'),
  nearest: z
    .array(MemoryBrief)
    .optional()
    .describe('Earlier notes on the same subject, which it may replace. Not in a batch'),
  redactions: Redactions,
});
export type WrittenMemory = z.infer<typeof WrittenMemory>;

export const ExportedMemory = Memory.extend({ history: z.array(Memory).describe('Earlier versions, oldest first') });
export type ExportedMemory = z.infer<typeof ExportedMemory>;

const ImportedVersion = MemoryInput.extend({
  status: z.enum(MEMORY_STATUSES).nullish(),
  staleReason: Label(1000).nullish(),
  change: Change.nullish(),
  changedBy: Actor.optional().catch(undefined),
  updatedAt: InstantInput.nullish(),
  deletedAt: InstantInput.nullish(),
});
export type ImportedVersion = z.infer<typeof ImportedVersion>;

/** An exported memory, a Copilot Memory Store record, or just `{text}`. */
export const ImportRecord = ImportedVersion.extend({
  id: z.union([Id, z.number().transform(String)]).nullish(),
  author: Actor.optional().catch(undefined),
  createdAt: InstantInput.nullish(),
  relations: z.array(Relation.extend({ createdAt: InstantInput.optional() })).nullish(),
  history: z.array(ImportedVersion).max(LIMITS.importedVersions).nullish(),
}).meta({ id: 'ImportRecord' });
export type ImportRecord = z.infer<typeof ImportRecord>;
