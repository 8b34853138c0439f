import { z } from 'zod';
import {
  MemoryInput,
  MemoryType,
  operations,
  parseFileReference,
  PurgeSelector,
  InlineSource,
  Supersedes,
  Tags,
  type Proposed,
  type Source,
  type ToldMemory,
  type WrittenMemory,
} from '#contracts';
import { MCP_PURGE_TOOL } from '#contracts/mcp';
import { project, tool, writes } from './tool.ts';

const SUGGESTED_TAGS = 3;
const update = operations.updateMemory.input.shape;
const tags = Tags.optional().describe('A few short labels, such as decision, convention or the area of the code');
const sources = z.array(InlineSource).optional().describe('Commits, pages or notes that this rests on');
const supersedes = z
  .union([z.string(), Supersedes])
  .optional()
  .describe('The id, or ids, of earlier memories that this one replaces. They are retired, and lead to this one');
const files = z
  .array(z.string())
  .optional()
  .describe(
    "The code that it describes, as PATH or PATH:FROM-TO from the repository's root. It goes stale when that code changes",
  );

/**
 * `memory mcp run` has already turned files into sources with fingerprints. Files that arrive over HTTP get their
 * fingerprints from `verify`.
 */
function withFiles<Given extends { files?: string[]; sources?: Source[] }>({ files, ...input }: Given) {
  const named = files?.map((file) => parseFileReference(file.replace(/^\.\//, '')));
  return named?.length ? { ...input, sources: [...(input.sources ?? []), ...named] } : input;
}

const Outcome = z.object({
  id: z.string().optional().describe('Absent while the change waits for review'),
  version: z.int().optional(),
  status: z.string().describe('The memory\'s status, or "proposed"'),
  project: z.string().optional(),
  tags: z.array(z.string()).optional(),
  duplicate: z.boolean().optional(),
  redactions: z.int().optional(),
  proposalId: z.string().optional(),
  suggestedTags: z.array(z.string()).optional(),
  retired: z.array(z.string()).optional(),
  nearest: z
    .array(z.object({ id: z.string(), summary: z.string(), occurredAt: z.string() }))
    .optional()
    .describe('Earlier notes on the same subject. If this one replaces any, call memory_update with `supersedes`'),
});

/** A write's reply shows earlier notes only by their summaries, so they are recorded as pointers. */
function nearestIn(written: WrittenMemory | Proposed): ToldMemory[] | undefined {
  if (written.status === 'proposed') return undefined;
  return written.nearest?.map(({ id, summary }) => ({ id, characters: summary.length, form: 'pointer' }));
}

function outcomeOf(written: WrittenMemory | Proposed, verb: string): { text: string; data: z.infer<typeof Outcome> } {
  const { redactions } = written;
  const redacted = redactions ? ` Secrets redacted: ${redactions}.` : '';
  if (written.status === 'proposed') {
    const { id, status } = written.proposal;
    const text =
      status === 'pending'
        ? `Nothing has changed yet: a person must approve proposal ${id}.`
        : `A person has already turned this down (${id}), so nothing was filed.`;
    return { text: text + redacted, data: { status: 'proposed', proposalId: id, redactions } };
  }
  const { id, version, status, project, tags, duplicate, nearest } = written;
  const retired = written.retired?.map((memory) => memory.id);
  const next =
    nearest &&
    `If this replaces one of these earlier notes, call memory_update with id ${id} and that note's id in supersedes.`;
  const text = [
    `${duplicate ? 'Already stored as' : verb} ${id} (version ${version}).${retired ? ` Retired ${retired.join(', ')}.` : ''}${redacted}`,
    ...(next ? [next] : []),
    ...(nearest ?? []).map((note) => `- (${note.id}) ${note.occurredAt.slice(0, 10)}: ${note.summary}`),
  ].join('\n');
  return { text, data: { id, version, status, project, tags, duplicate, redactions, retired, nearest } };
}

export const writingTools = [
  tool({
    name: 'memory_write',
    title: 'Remember something',
    description:
      'Store one self-contained fact that the team will need again: a decision and its reason, a convention, a command that works, the cause of a failure. Leave out what the code already says and what matters only to this task. Repeating a write stores nothing twice, and secrets are redacted.',
    annotations: writes(false),
    input: z.object({
      text: MemoryInput.shape.text,
      tags,
      type: MemoryType.optional().describe('Such as decision, convention, architecture, incident or debugging'),
      files,
      sources,
      supersedes,
      suggestTags: z.boolean().default(false).describe('Also suggest tags, from the text'),
      project,
    }),
    output: Outcome,
    async run({ project, suggestTags, ...input }, call) {
      const written = await call('addMemory', withFiles(input), project);
      const { text, data } = outcomeOf(written, 'Stored');
      const told = nearestIn(written);
      if (!suggestTags || written.status === 'proposed') return { text, data, told };
      const suggestedTags = written.keywords
        .filter((keyword) => !written.tags.includes(keyword))
        .slice(0, SUGGESTED_TAGS);
      return {
        text: `${text} Suggested tags: ${suggestedTags.join(', ') || 'none'}.`,
        data: { ...data, suggestedTags },
        told,
      };
    },
  }),
  tool({
    name: 'memory_update',
    title: 'Correct a memory',
    description:
      'Correct a memory that is wrong or out of date. The earlier version stays in its history. If you do not know the right text, give `staleReason` so that others are warned. `files` and `sources` replace all that it had.',
    annotations: writes(false),
    input: z.object({
      id: update.id,
      text: update.text,
      tags,
      files,
      sources,
      supersedes,
      staleReason: z.string().optional().describe('Why it may no longer hold'),
      expectedVersion: update.expectedVersion,
      project,
    }),
    output: Outcome,
    async run({ project, supersedes = [], ...input }, call) {
      const replaced = [supersedes].flat();
      const isChanged = Object.entries(input).some(
        ([name, value]) => !['id', 'expectedVersion'].includes(name) && value !== undefined,
      );
      const replies = isChanged || replaced.length === 0 ? [await call('updateMemory', withFiles(input), project)] : [];
      for (const toId of replaced)
        replies.push(await call('linkMemories', { type: 'supersedes', fromId: input.id, toId }, project));
      const outcomes = replies.map((reply) => outcomeOf(reply, 'Updated'));
      const retired = outcomes.flatMap(({ data }) => data.retired ?? []);
      return {
        text: outcomes.map(({ text }) => text).join('\n'),
        data: { ...outcomes[0]!.data, ...(retired.length > 0 && { retired }) },
      };
    },
  }),
  tool({
    name: 'memory_delete',
    title: 'Delete a memory',
    description: 'Take a memory out of all searches. It stays in the history, and a person can restore it.',
    annotations: writes(true),
    input: operations.deleteMemory.input.extend({ project }),
    output: Outcome,
    run: async ({ project, id }, call) => outcomeOf(await call('deleteMemory', { id }, project), 'Deleted'),
  }),
  tool({
    name: MCP_PURGE_TOOL,
    title: 'Erase memories for good',
    description:
      'Erase memories and every trace of their text, by exactly one of id, tag or match. It cannot be undone, so a person must confirm it; where your client cannot ask them, it only lists what would go. Prefer memory_delete.',
    annotations: writes(true),
    input: PurgeSelector.extend({
      dryRun: z.boolean().default(false).describe('Only list what would be erased'),
      project,
    }),
    output: z.object({ purged: z.boolean(), memoryIds: z.array(z.string()) }),
    // A stateless endpoint cannot ask for confirmation, so this never erases. `memory mcp run` handles the call itself
    // if its client can ask.
    async run({ project, dryRun, ...selector }, call) {
      const { memoryIds, sample } = await call('purgeMemories', { ...selector, dryRun: true }, project);
      const listing = [
        `${memoryIds.length} would be erased.`,
        ...sample.map(({ id, summary }) => `- (${id}) ${summary}`),
      ];
      const refusal =
        'Nothing was purged: a person must confirm it, and this client cannot ask. Ask them to run `memory purge` themselves.';
      return {
        text: (dryRun ? listing : [refusal, ...listing]).join('\n'),
        data: { purged: false, memoryIds },
        isError: !dryRun,
      };
    },
  }),
];
