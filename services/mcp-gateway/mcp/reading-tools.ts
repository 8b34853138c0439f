import { z } from 'zod';
import {
  cautionsOf,
  citeSource,
  ContextPack,
  isToldWhole,
  LATER,
  Memory,
  operations,
  SearchInput,
  withLaterNotes,
  type SearchResult,
  type Warning,
} from '#contracts';
import type { Call } from './session.ts';
import { toldInPack, toldMemory } from './tellings.ts';
import { project, READS, tool } from './tool.ts';

const NOTHING_RELEVANT = 'Insufficient evidence: nothing relevant is remembered.';
const search = SearchInput.shape;
const context = operations.packContext.input.shape;

const Hit = Memory.pick({
  id: true,
  project: true,
  version: true,
  text: true,
  type: true,
  tags: true,
  occurredAt: true,
}).extend({
  score: z.number(),
  sources: z.array(z.string()),
  cautions: z.array(z.string()),
  truncated: z.boolean().describe('The text is the best passage of a long memory; memory_get gives all of it'),
});

function hitOf(result: SearchResult & { follows?: SearchResult }): z.infer<typeof Hit> {
  const { id, project, version, type, tags, occurredAt } = result;
  // A single passage of a session note or a commit message may be the very proposal that was rejected, so those are
  // returned whole.
  const excerpt = isToldWhole(result) ? undefined : result.excerpt;
  const score = Number(result.score.toFixed(3));
  return {
    id,
    project,
    version,
    text: excerpt ?? result.text,
    type,
    tags,
    occurredAt,
    score,
    sources: result.sources.map(citeSource),
    cautions: [
      ...(result.follows ? [`${LATER} as ${result.follows.id}`] : []),
      ...(result.private ? ['private session note'] : []),
      ...cautionsOf(result),
    ],
    truncated: !!excerpt,
  };
}

function lineOf({ id, project, text, tags, sources, cautions, truncated }: z.infer<typeof Hit>): string {
  const notes = [
    ...cautions,
    ...sources,
    ...(project.startsWith('@') ? [`project ${project}`] : []),
    ...(truncated ? ['excerpt'] : []),
  ];
  const line = `- (${id}) ${tags.length ? `[${tags.join(', ')}] ` : ''}${text}${notes.length ? ` (${notes.join('; ')})` : ''}`;
  return line.replace(/\s*[\n\r]\s*/g, '\n  ');
}

const withWarnings = (text: string, warnings: Warning[]): string =>
  [text, ...warnings.map(({ message }) => `Note: ${message}`)].join('\n');

export async function packFor(
  call: Call,
  input: { query: string; budget?: number; limit?: number; llm?: boolean },
  projectName?: string,
) {
  const data = await call('packContext', { ...input, includeUserModel: true }, projectName);
  // Warnings stay out of a pack's text, which must keep to its budget.
  return {
    text: data.text || (data.insufficientEvidence ? NOTHING_RELEVANT : withWarnings('', data.warnings).trim()),
    data,
    told: toldInPack(data),
  };
}

export const readingTools = [
  tool({
    name: 'memory_search',
    title: 'Search memory',
    description:
      'Search what the team remembers, by meaning and by keyword: questions, identifiers, paths and error messages all work. Gives the best memories with their ids, sources and any caution (stale, corrected, in conflict), or says that nothing relevant is known.',
    annotations: READS,
    input: z.object({
      query: search.query,
      limit: search.limit,
      tags: search.tags,
      raw: z.boolean().default(false).describe('Give the text as JSON'),
      project,
    }),
    output: z.object({ matches: z.int(), hits: z.array(Hit), insufficientEvidence: z.boolean() }),
    async run({ raw, project, ...input }, call) {
      const { results, insufficientEvidence, warnings } = await call(
        'search',
        { ...input, includeUserModel: true },
        project,
      );
      const given = withLaterNotes(results);
      const hits = given.map(hitOf);
      const data = { matches: hits.length, hits, insufficientEvidence };
      const heading = insufficientEvidence
        ? [`${NOTHING_RELEVANT}${hits.length ? ' The nearest, which may be unrelated:' : ''}`]
        : [];
      const entries = hits.map((hit) => (raw ? JSON.stringify(hit) : lineOf(hit)));
      return {
        data,
        message: withWarnings(heading.join(), warnings).trim(),
        told: given.map((result, at) => toldMemory(result, entries[at]!, hits[at]!.truncated ? 'part' : 'whole')),
        text: raw ? JSON.stringify(data) : withWarnings([...heading, ...entries].join('\n'), warnings),
      };
    },
  }),
  tool({
    name: 'inject_context',
    title: 'Context for a task',
    description:
      'Call this before starting a task. Gives a short, cited briefing of the decisions, conventions and pitfalls that bear on it, or nothing if none do. Uses no language model.',
    annotations: READS,
    input: z.object({
      task: search.query.describe('What you are about to do, in a sentence'),
      budget: context.budget.unwrap().default(1500).describe('The most characters to return'),
      limit: context.limit,
      project,
    }),
    output: ContextPack,
    run: ({ task, project, ...input }, call) => packFor(call, { query: task, ...input }, project),
  }),
  tool({
    name: 'memory_compress',
    title: 'Pack memories into a budget',
    description:
      "Pack the best distinct memories about a topic into at most `budget` characters, each with its id. With `llm`, the server's language model condenses them, which spends its tokens.",
    annotations: READS,
    input: z.object({ query: context.query, budget: context.budget, limit: context.limit, llm: context.llm, project }),
    output: ContextPack,
    run: ({ project, ...input }, call) => packFor(call, input, project),
  }),
  tool({
    name: 'memory_get',
    title: 'Read a memory',
    description:
      'Read one memory in full by its id, with its version, sources and relations. Give `version` for an earlier one.',
    annotations: READS,
    input: operations.getMemory.input.pick({ id: true, version: true }).extend({ project }),
    output: z.object({ memory: Memory }),
    async run({ project, ...input }, call) {
      const memory = await call('getMemory', input, project);
      const text = JSON.stringify(memory);
      return { text, data: { memory }, told: [toldMemory(memory, text, 'whole')] };
    },
  }),
  tool({
    name: 'memory_export',
    title: 'Export memories',
    description:
      "List all of a project's memories as JSON, deleted ones too, a page at a time. This is for backups: to find something, use memory_search.",
    annotations: READS,
    input: operations.exportMemories.input.extend({ project }),
    output: operations.exportMemories.output,
    async run({ project, ...input }, call) {
      const data = await call('exportMemories', input, project);
      // An export's characters are counted, but it does not mark every memory as used.
      return { text: JSON.stringify(data.nextCursor ? data : data.memories), data, told: [] };
    },
  }),
];
