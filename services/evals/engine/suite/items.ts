import { isAbsolute, normalize, sep } from 'node:path';
import { z } from 'zod';
import { Label, LIMITS, Query } from '#contracts';

const DAY_SECONDS = 86_400;

const Id = z.union([Label(200), z.number().transform(String)], 'must be a short text or a number');
const Text = z.string().trim().min(1, 'must not be empty');
const Texts = z.array(Text).default([]);
const Ids = z.array(Id).default([]);
const Tags = z.array(Text.toLowerCase()).default([]);
const Seconds = z.number().positive().max(DAY_SECONDS);
const WorkspacePath = Text.refine(
  (path) => !isAbsolute(path) && normalize(path).split(sep)[0] !== '..',
  'must be a path inside the workspace',
);

const metadata = {
  id: Id,
  reasoning_mode: Label(200).optional(),
  memory_capability: Label(200).optional(),
  difficulty: Label(200).optional(),
  claim: z.string().optional(),
};
const common = { ...metadata, project: Text.optional() };
const asked = { ...common, question: Query, top_k: z.int().min(1).max(LIMITS.searchResults).default(8) };
const buildStep = {
  prompt: Text,
  memory_questions: z.array(Query).default([]),
  score_commands: Texts,
  required_files: z.array(WorkspacePath).default([]),
  forbidden_files: z.array(WorkspacePath).default([]),
  required_content: z.array(z.object({ file: WorkspacePath, contains: z.string().min(1) })).default([]),
};
const build = {
  ...common,
  fixture: Text,
  agent_command: Text,
  setup_commands: Texts,
  timeout_seconds: Seconds.default(900),
};

const Step = z.strictObject({ ...metadata, ...buildStep, timeout_seconds: Seconds.optional() });
export type Step = z.infer<typeof Step>;

const itemOf = <Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) =>
  z.object({ eval_type: z.literal(type), ...shape });

export const ITEM_SCHEMAS = {
  retrieval_qa: itemOf('retrieval_qa', {
    ...asked,
    hidden_facts: z.unknown().optional(),
    expected_memory_ids: Ids,
    expected_tags: Tags,
    expected_files: Texts,
  }),
  grounded_answer: itemOf('grounded_answer', {
    ...asked,
    hidden_facts: z.unknown().optional(),
    expected_memory_ids: Ids,
    required_assertions: Texts,
    forbidden_assertions: Texts,
  }),
  adversarial_stale: itemOf('adversarial_stale', {
    ...asked,
    expect: z.enum(['refuse', 'prefer_fresh']),
    stale_tags: Tags,
    fresh_tags: Tags,
    stale_assertions: Texts,
    fresh_assertions: Texts,
  }),
  resume_quality: itemOf('resume_quality', {
    ...common,
    prompt: Query,
    required_topics: Texts,
    forbidden_topics: Texts,
  }),
  command_task: itemOf('command_task', {
    ...common,
    prompt: z.string().default(''),
    command: Text,
    expected_exit_code: z.int().default(0),
    timeout_seconds: Seconds.default(900),
  }),
  agent_build_task: itemOf('agent_build_task', { ...build, ...buildStep }),
  agent_build_sequence: itemOf('agent_build_sequence', { ...build, steps: z.array(Step).min(1) }),
};

export type ItemType = keyof typeof ITEM_SCHEMAS;
export type Item<Type extends ItemType = ItemType> = z.infer<(typeof ITEM_SCHEMAS)[Type]>;
export type BuildItem = Item<'agent_build_task' | 'agent_build_sequence'>;

export const isBuild = (item: Item): item is BuildItem => 'agent_command' in item;

/** A task is a sequence of one step. */
export const stepsOf = (item: BuildItem): Step[] => ('steps' in item ? item.steps : [item]);

/** Returns every shell command that the item would run, in order. */
export function commandsOf(item: Item): string[] {
  if (item.eval_type === 'command_task') return [item.command];
  if (!isBuild(item)) return [];
  return [...item.setup_commands, ...stepsOf(item).flatMap((step) => [item.agent_command, ...step.score_commands])];
}

/** Returns true if the item says what would make it pass. An unlabelled item never counts as a pass. */
export function isLabelled(item: Item): boolean {
  const anyOf = (...labels: unknown[][]): boolean => labels.some((list) => list.length > 0);
  switch (item.eval_type) {
    case 'retrieval_qa':
      return anyOf(item.expected_memory_ids, item.expected_tags, item.expected_files);
    case 'grounded_answer':
      return anyOf(item.required_assertions, item.forbidden_assertions);
    case 'adversarial_stale':
      return (
        item.expect === 'refuse' ||
        anyOf(item.fresh_assertions, item.fresh_tags, item.stale_assertions, item.stale_tags)
      );
    case 'resume_quality':
      return anyOf(item.required_topics, item.forbidden_topics);
    default:
      return true;
  }
}

export function groupsOf(item: Item): string[] {
  return (['eval_type', 'reasoning_mode', 'memory_capability', 'difficulty'] as const).flatMap((key) =>
    item[key] ? `${key}:${item[key]}` : [],
  );
}
