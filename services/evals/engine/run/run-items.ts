import type { EvalCondition, EvalResult } from '#contracts';
import type { Client } from '#contracts/client';
import type { ChatModel } from '../chat-model.ts';
import { usageOf } from '../compare/by-item.ts';
import { groupsOf, isLabelled, type Item } from '../suite/items.ts';
import type { Suite } from '../suite/suite.ts';
import { recallUnder, type Recall } from './conditions.ts';
import { judgeAnswer } from './model-answers.ts';
import type { Outcome } from './outcome.ts';
import { tryAnswer, tryResume, tryRetrieval, tryStale } from './recall-items.ts';
import { tryBuild, tryCommand } from './shell-items.ts';

/** Adds the answers and notes, which are never sent to the server. */
export interface ItemResult extends EvalResult {
  eval_type: Item['eval_type'];
  notes: string[];
  answer?: string;
  judge_tokens?: number;
  sub_results?: Outcome['steps'];
}

export interface RunPlan {
  suite: Suite;
  condition: EvalCondition;
  repeats: number;
  projectOf: (item: Item) => string;
  connect: () => Promise<Client>;
  model?: ChatModel;
  judge?: ChatModel;
  /** All conditions of one command share the budget. Once it is spent, the remaining items are skipped. */
  budget: { tokensLeft: number };
  keepWorkspaces: boolean;
  signal: AbortSignal;
  onItem: (item: Item, done: number, total: number) => void;
  onWarning: (message: string) => void;
}

/**
 * Items run one at a time, so that their latencies are comparable. A failing server or model ends the run, and is not
 * scored as a miss.
 */
export async function runItems(plan: RunPlan): Promise<ItemResult[]> {
  const { suite, condition, repeats, budget } = plan;
  const recalls = new Map<string, Recall>();
  for (const project of new Set(suite.items.map(plan.projectOf)))
    recalls.set(project, await recallUnder(condition, project, plan.connect, plan.onWarning));

  const results: ItemResult[] = [];
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const item of suite.items) {
      plan.signal.throwIfAborted();
      plan.onItem(item, results.length, suite.items.length * repeats);
      const skipped = skippedResult(item, repeat);
      const result =
        budget.tokensLeft > 0
          ? { ...skipped, ...(await measure(item, recalls.get(plan.projectOf(item))!, plan)), skipped: false }
          : skipped;
      budget.tokensLeft -= result.token_usage.total_tokens + (result.judge_tokens ?? 0);
      results.push(result);
    }
  }
  return results;
}

function skippedResult(item: Item, repeat: number): ItemResult {
  return {
    item_id: item.id,
    eval_type: item.eval_type,
    repeat_index: repeat,
    groups: groupsOf(item),
    success: null,
    skipped: true,
    scores: {},
    memory_ids: [],
    duration_ms: 0,
    token_usage: usageOf(0, 0),
    notes: ['skipped: the token budget was spent'],
  };
}

async function measure(item: Item, recall: Recall, plan: RunPlan): Promise<Partial<ItemResult>> {
  const notes = isLabelled(item) ? [] : ['has no labels, so it neither passes nor fails'];
  const onKept = plan.keepWorkspaces ? (folder: string) => void notes.push(`kept in ${folder}`) : undefined;
  const startedAt = performance.now();
  const { failures, scores, memoryIds, usage, answered, steps } = await attempt(item, recall, plan, onKept);
  const milliseconds = performance.now() - startedAt;

  const judged = plan.judge && answered && (await judgeAnswer(plan.judge, answered.question, answered.reply));
  if (judged?.scores === null) plan.onWarning("Some of the judge's replies could not be read, and give no scores.");
  const measured = Object.entries(scores).filter((entry): entry is [string, number] => entry[1] !== undefined);
  return {
    success: isLabelled(item) ? failures.length === 0 : null,
    scores: { ...Object.fromEntries(measured), ...judged?.scores },
    memory_ids: memoryIds,
    duration_ms: Number(milliseconds.toFixed(2)),
    token_usage: usage ?? usageOf(0, 0),
    notes: [...failures, ...notes],
    answer: answered?.reply.text,
    judge_tokens: judged?.tokens,
    sub_results: steps,
  };
}

function attempt(item: Item, recall: Recall, plan: RunPlan, onKept?: (folder: string) => void): Promise<Outcome> {
  const { suite, condition, model, signal } = plan;
  const setting = { suiteFolder: suite.folder, condition, project: plan.projectOf(item), recall, signal, onKept };
  switch (item.eval_type) {
    case 'retrieval_qa':
      return tryRetrieval(item, recall);
    case 'grounded_answer':
      return tryAnswer(item, recall, model);
    case 'adversarial_stale':
      return tryStale(item, recall, model);
    case 'resume_quality':
      return tryResume(item, recall);
    case 'command_task':
      return tryCommand(item, setting);
    case 'agent_build_task':
    case 'agent_build_sequence':
      return tryBuild(item, setting);
  }
}
