import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { z } from 'zod';
import { messageOf, type EvalCondition, type TokenUsage } from '#contracts';
import { totalUsage, usageOf } from '../compare/by-item.ts';
import { mean } from '../compare/statistics.ts';
import { stepsOf, type BuildItem, type Item, type Step } from '../suite/items.ts';
import { readJson, validated } from '../user-files.ts';
import { SEARCH_MODE_OF, type Recall } from './conditions.ts';
import type { Outcome } from './outcome.ts';
import { runShell, type ShellResult } from './shell.ts';

const PROMPT_FILE = 'prompt.md';
const USAGE_FILE = 'token-usage.json';
const ReportedUsage = z.object({ input_tokens: z.int().min(0), output_tokens: z.int().min(0) });

export interface ShellSetting {
  suiteFolder: string;
  condition: EvalCondition;
  project: string;
  recall: Recall;
  signal: AbortSignal;
  /** If this is given, the item's folder is kept, and this is called with its path. */
  onKept?: (folder: string) => void;
}

interface ItemFolder {
  folder: string;
  workspace: string;
  run(command: string, seconds: number): Promise<ShellResult>;
}

export function tryCommand(item: Item<'command_task'>, setting: ShellSetting): Promise<Outcome> {
  return inItemFolder(setting, process.cwd(), async (itemFolder) => {
    await writeFile(join(itemFolder.folder, PROMPT_FILE), item.prompt);
    const { exitCode, account } = await itemFolder.run(item.command, item.timeout_seconds);
    return {
      memoryIds: [],
      scores: { exit_code: exitCode ?? undefined },
      failures:
        exitCode === item.expected_exit_code ? [] : [`expected exit code ${item.expected_exit_code}; ${account}`],
    };
  });
}

/** The steps share one copy of the fixture. Each is tried even if an earlier one failed. */
export function tryBuild(item: BuildItem, setting: ShellSetting): Promise<Outcome> {
  return inItemFolder(setting, undefined, async (itemFolder) => {
    await cp(resolve(setting.suiteFolder, item.fixture), itemFolder.workspace, { recursive: true, dereference: true });
    for (const command of item.setup_commands) {
      const { exitCode, account } = await itemFolder.run(command, item.timeout_seconds);
      if (exitCode !== 0) return { memoryIds: [], scores: { total_score: 0 }, failures: [`set-up: ${account}`] };
    }
    const steps = [];
    for (const step of stepsOf(item))
      steps.push({ id: step.id, ...(await tryStep(item, step, itemFolder, setting.recall)) });
    return {
      memoryIds: [...new Set(steps.flatMap(({ memoryIds }) => memoryIds))],
      usage: totalUsage(steps.map(({ usage }) => usage)),
      scores: { total_score: mean(steps.map(({ checks, failures }) => 1 - failures.length / checks)) },
      failures: steps.flatMap(({ id, failures }) =>
        failures.map((failure) => ('steps' in item ? `${id}: ${failure}` : failure)),
      ),
      steps: steps.map(({ id, failures }) => ({ id, success: failures.length === 0 })),
    };
  });
}

async function tryStep(item: BuildItem, step: Step, itemFolder: ItemFolder, recall: Recall) {
  const briefings = [];
  for (const question of step.memory_questions) briefings.push(await recall.brief(question));
  const prompt = [step.prompt, ...briefings.map(({ text }) => text)].filter(Boolean).join('\n\n');
  await writeFile(join(itemFolder.folder, PROMPT_FILE), `${prompt}\n`);

  // A check is null if it passed, and otherwise says what is wrong.
  const checks: (string | null)[] = [];
  for (const command of [item.agent_command, ...step.score_commands]) {
    const { exitCode, account } = await itemFolder.run(command, step.timeout_seconds ?? item.timeout_seconds);
    checks.push(exitCode === 0 ? null : account);
  }
  const exists = (file: string): boolean => existsSync(join(itemFolder.workspace, file));
  checks.push(...step.required_files.map((file) => (exists(file) ? null : `${file} is missing`)));
  checks.push(...step.forbidden_files.map((file) => (exists(file) ? `${file} must not exist` : null)));
  for (const { file, contains } of step.required_content) {
    const text = await readFile(join(itemFolder.workspace, file), 'utf8').catch(() => '');
    checks.push(text.replaceAll('\r\n', '\n').includes(contains) ? null : `${file} does not contain "${contains}"`);
  }
  const usage = await takeReportedUsage(join(itemFolder.folder, USAGE_FILE)).catch((error: unknown) => {
    checks.push(messageOf(error));
    return usageOf(0, 0);
  });
  return {
    checks: checks.length,
    failures: checks.filter((failure) => failure !== null),
    memoryIds: briefings.flatMap(({ memoryIds }) => memoryIds),
    usage,
  };
}

async function takeReportedUsage(path: string): Promise<TokenUsage> {
  if (!existsSync(path)) return usageOf(0, 0);
  const given = await readJson(path, 'The agent writes it.').finally(() => rm(path, { recursive: true }));
  const reported = validated(ReportedUsage, given, USAGE_FILE);
  return usageOf(reported.input_tokens, reported.output_tokens);
}

/**
 * The folder lies outside the caller's checkout, where an agent would find the suite's labels and the team's
 * instruction files.
 */
async function inItemFolder(
  { suiteFolder, condition, project, signal, onKept }: ShellSetting,
  cwd: string | undefined,
  work: (itemFolder: ItemFolder) => Promise<Outcome>,
): Promise<Outcome> {
  const folder = await mkdtemp(join(tmpdir(), 'memory-eval-'));
  const workspace = cwd ?? join(folder, 'workspace');
  const values = {
    suite_dir: suiteFolder,
    run_dir: folder,
    workspace,
    prompt_file: join(folder, PROMPT_FILE),
    condition,
    project,
  };
  const mode = SEARCH_MODE_OF[condition];
  // In a baseline the server refuses this token, so a command that calls `memory` gets no help from it.
  const access: Record<string, string> = mode
    ? { MEMORY_EVAL_SEARCH_MODE: mode }
    : { MEMORY_TOKEN: `none-under-${condition}` };
  const environment = { MEMORY_PROJECT: project, ...access };
  try {
    await mkdir(workspace, { recursive: true });
    return await work({
      folder,
      workspace,
      run: (command, seconds) => runShell(command, { cwd: workspace, values, environment, seconds, signal }),
    });
  } finally {
    if (onKept) onKept(folder);
    else await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}
