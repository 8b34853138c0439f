import { join } from 'node:path';
import { EvalRun, ProblemError, type EvalCondition, type EvalProfile } from '#contracts';
import type { Client } from '#contracts/client';
import { chatModel, type ChatModel } from '#engine/chat-model';
import { writeResult } from '#engine/result-files';
import { artifactOf, checkoutState, type Artifact, type RunEnvironment } from '#engine/run/artifact';
import { SEARCH_MODE_OF } from '#engine/run/conditions';
import { runItems, type RunPlan } from '#engine/run/run-items';
import { checkSuite, idsOf, shellItemsOf } from '#engine/suite/checks';
import { commandsOf } from '#engine/suite/items';
import { loadSuite, type Suite } from '#engine/suite/suite';
import { ensureWritableFolder } from '#engine/user-files';
import { EXIT_CODES, usageError } from '../exit-codes.ts';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { plain } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { waitForIndexing } from '../transfer/indexing.ts';
import { interruptibly, unlessInterrupted } from './interruption.ts';
import { saveOnServer } from './records.ts';
import { describeDryRun, describeRun, type DryRun } from './render.ts';
import { inTemporaryProject } from './temporary-project.ts';

export interface RunOptions {
  suite: string;
  condition?: EvalCondition[];
  out: string;
  profile?: EvalProfile;
  model: string;
  llmJudge?: boolean;
  judgeModel?: string;
  repeat?: number;
  maxCost?: number;
  allowShell?: boolean;
  keepWorkspaces?: boolean;
  skipSeed?: boolean;
  failOnUnreviewedLabels?: boolean;
  save: boolean;
  dryRun?: boolean;
}

type SharedPlan = Omit<RunPlan, 'condition' | 'projectOf' | 'onItem'>;

export async function run(session: Session, options: RunOptions): Promise<void> {
  const suite = await loadSuite(options.suite);
  const { condition: conditions = ['full-memory'], out, profile = suite.manifest.default_profile } = options;
  const repeats = options.repeat ?? suite.manifest.default_repeats;
  if (out.endsWith('.json') && conditions.length > 1) throw usageError('For several conditions, give --out a folder.');
  const fileOf = (condition: EvalCondition): string => (out.endsWith('.json') ? out : join(out, `${condition}.json`));
  requireRunnable(suite, options);

  if (options.dryRun) {
    const plan: DryRun = {
      dry_run: true,
      suite: suite.manifest.name,
      suite_checksum: suite.checksum,
      profile,
      repeats,
      memories: options.skipSeed ? null : (suite.memories?.length ?? null),
      runs: conditions.map((condition) => ({ condition, file: fileOf(condition) })),
      items: suite.items.map((item) => ({ id: item.id, eval_type: item.eval_type, commands: commandsOf(item) })),
    };
    return session.print(plan, () => describeDryRun(plan));
  }

  const judgeName = options.judgeModel ?? (options.llmJudge ? options.model : undefined);
  const model = profile === 'llm' ? modelNamed(options.model, 'add --profile offline') : undefined;
  const judge = judgeName ? modelNamed(judgeName, 'do without the judge') : undefined;
  const warnings = new Set<string>();
  const runs: { artifact: Artifact; file: string; saved: boolean }[] = [];
  await interruptibly(async (signal) => {
    const shared: SharedPlan = {
      suite,
      repeats,
      model,
      judge,
      signal,
      connect: () => session.client(),
      budget: { tokensLeft: options.maxCost ?? Infinity },
      keepWorkspaces: !!options.keepWorkspaces,
      onWarning: (message) => warnings.add(message),
    };
    for (const condition of conditions) {
      await ensureWritableFolder(fileOf(condition));
      const artifact = await runCondition(session, options, shared, condition).finally(clearProgress);
      await writeResult(fileOf(condition), artifact);
      // Parsing strips the answers and notes, which quote memories and so are not stored on the server.
      const save = (client: Client, project: string) => client.saveEvalRun({ project, run: EvalRun.parse(artifact) });
      runs.push({
        artifact,
        file: fileOf(condition),
        saved: options.save && (await saveOnServer(session, 'run', save)),
      });
    }
  });

  for (const message of warnings) warn(plain(message));
  if (runs.some(({ artifact }) => artifact.results.some(({ skipped }) => skipped))) {
    warn('The token budget ran out, so some items were skipped. Raise --max-cost.');
    session.exitCode = EXIT_CODES.failed;
  }
  session.print({ runs: runs.map(({ artifact, file, saved }) => ({ file, saved, ...artifact })) }, () =>
    runs.map(({ artifact, file }) => describeRun(artifact, file)).join('\n\n'),
  );
}

/** Refuses, before anything runs, a suite that may not run as asked. */
function requireRunnable(suite: Suite, { failOnUnreviewedLabels, allowShell, dryRun }: RunOptions): void {
  for (const { name, status, message } of checkSuite(suite)) {
    if (status === 'ok' || name === 'suite.shell') continue;
    if (status === 'fail' || (name === 'suite.labels' && failOnUnreviewedLabels)) throw usageError(message);
    if (name !== 'suite.labels') warn(plain(message));
  }
  const shellItems = shellItemsOf(suite);
  if (shellItems.length > 0 && !allowShell && !dryRun) {
    throw usageError(
      `These items run commands on this machine: ${idsOf(shellItems)}. Read them with --dry-run, then add --allow-shell.`,
    );
  }
}

function modelNamed(name: string, alternative: string): ChatModel {
  const model = chatModel(name);
  if ('missing' in model) throw usageError(`The model ${name} needs ${model.missing}. Set it, or ${alternative}.`);
  return model;
}

/** Each condition gets its own copy of the memories, so that what an agent writes under one does not help another. */
async function runCondition(
  session: Session,
  { skipSeed, maxCost }: RunOptions,
  shared: SharedPlan,
  condition: EvalCondition,
): Promise<Artifact> {
  const { suite, signal } = shared;
  const checkout = await checkoutState(process.cwd());
  const measure = async (corpus: RunEnvironment['corpus'], projectOf: RunPlan['projectOf']): Promise<Artifact> => {
    const plan: RunPlan = {
      ...shared,
      condition,
      projectOf,
      onItem: ({ id }, done, total) => progress(`${condition}: item ${done + 1} of ${total}, ${id}`),
    };
    const server = corpus === 'none' ? { serviceVersion: null, embeddingModel: null } : await readyServer(plan);
    return artifactOf(plan, await runItems(plan), { ...server, corpus, checkout, maxCost: maxCost ?? null });
  };

  if (suite.memories && !skipSeed && condition !== 'no-memory')
    return inTemporaryProject(await session.client(), suite.memories, signal, (own) => measure('suite', () => own));
  const project = session.options.project ?? suite.manifest.project ?? (await session.project());
  return measure(condition === 'no-memory' ? 'none' : 'project', (item) => item.project ?? project);
}

/** Waits until all memories are embedded, since searching half an index would skew the result. */
async function readyServer(plan: RunPlan): Promise<Pick<RunEnvironment, 'serviceVersion' | 'embeddingModel'>> {
  const client = await plan.connect();
  const mode = SEARCH_MODE_OF[plan.condition];
  for (const project of new Set(plan.suite.items.map(plan.projectOf))) {
    if ((await client.projectStatus({ project })).activeMemories === 0)
      warn(`Project ${plain(project)} has no memories. Name another with --project, or give the suite its own.`);
    if (mode) await unlessInterrupted(plan.signal, waitForIndexing(client, project));
  }
  const { version, features } = await client.capabilities({});
  const { available, model, reason } = features.semanticSearch;
  if (mode === 'semantic' && !available)
    throw new ProblemError(
      'unavailable',
      `The semantic condition needs the embedding model: ${reason}. Run "memory doctor".`,
    );
  return { serviceVersion: version, embeddingModel: mode && mode !== 'lexical' && available ? (model ?? null) : null };
}
