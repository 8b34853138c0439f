import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { ProblemError } from '#contracts/errors';
import { SLUG_PATTERN, SLUG_RULE } from '#contracts/project-reference';
import { chooseAdapter } from '#engine/memx/adapters/choose';
import { MemoryAdapter } from '#engine/memx/adapters/memory';
import type { Reporter } from '#engine/memx/benchmark';
import { readCases, type DatasetFile } from '#engine/memx/datasets/cases';
import { DATASET_NAMES, findDataset } from '#engine/memx/datasets/catalogue';
import { pullDataset } from '#engine/memx/datasets/download';
import { Runner } from '#engine/memx/runner';
import { prepareRunFolder, RUN_FILE, saveRun, type SavedRun } from '#engine/memx/saved-run';
import { questionIdsOf, sampleOf, withQuestions } from '#engine/memx/selection';
import { summaryOf } from '#engine/memx/summary';
import { usageError } from '../exit-codes.ts';
import { clearProgress, note } from '../render/notes.ts';
import { counted } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { judgeModel, namedModel } from './models.ts';
import { renderSummary } from './render-summary.ts';
import { terminalReporter } from './reporter.ts';

const MALFORMED_SHOWN = 5;
export const READY_SECONDS = 180;

export interface RunOptions {
  dataset: string;
  adapter: string;
  source?: string;
  judgeModel?: string;
  answerModel?: string;
  readyTimeout?: number;
  limit?: number;
  random?: boolean;
  seed?: number;
  concurrency: number;
  topK: number;
  skipIngest?: boolean;
}

export async function run(session: Session, options: RunOptions): Promise<void> {
  const { limit, random, topK, skipIngest = false } = options;
  const prefix = (session.options.project ?? 'memx').trim().toLowerCase();
  checkOptions(options, prefix);
  const reporter = terminalReporter();
  if (options.seed !== undefined && !random) reporter.warn('--seed has no effect without --random.');
  const judge = judgeModel(options.judgeModel);
  const answerer = namedModel(options.answerModel, '--answer-model');
  prepareRunFolder();
  const adapter = await chooseAdapter(
    options.adapter,
    async () => new MemoryAdapter(await session.client(), prefix, reporter),
  );
  const file = await datasetFile(options, reporter);
  const seed = random ? (options.seed ?? randomInt(2 ** 32)) : null;
  const sample = seed === null ? undefined : await draw(file, limit!, seed, reporter);

  const concurrency = limit && !random ? 1 : options.concurrency;
  // Our own adapter has no time limit, since local embedding may be slow and it can tell slow from stuck.
  const readyTimeoutSeconds = options.readyTimeout ?? (adapter instanceof MemoryAdapter ? Infinity : READY_SECONDS);
  const runner = new Runner({ adapter, judge, answerer, topK, concurrency, skipIngest, readyTimeoutSeconds }, reporter);
  let malformed = 0;
  const cases = readCases(file, (what) => {
    if (++malformed <= MALFORMED_SHOWN) reporter.warn(`Passed over ${what}.`);
  });
  const runSoFar = (complete: boolean): SavedRun => ({
    created_at: new Date().toISOString(),
    dataset: options.dataset,
    source: resolve(file.path),
    adapter: adapter.adapter_name ?? options.adapter,
    judge_model: judge?.name ?? null,
    answer_model: answerer?.name ?? null,
    top_k: topK,
    limit: limit ?? null,
    seed,
    skip_ingest: skipIngest,
    complete,
    malformed_records: malformed,
    summary: summaryOf(runner.results),
    ...runner.results,
  });

  // This runs after an error or Ctrl-C. A run with no finished question does not overwrite the previous one.
  const saveUnfinished = (): void => {
    const unfinished = runSoFar(false);
    if (unfinished.questions.length === 0) return;
    saveRun(unfinished);
    note(`The run broke off. Saved ${counted(unfinished.questions.length, 'finished question')} in ${RUN_FILE}.`);
  };
  process.once('exit', saveUnfinished);
  await runner.run(withQuestions(cases, limit, sample));
  process.off('exit', saveUnfinished);

  const finished = runSoFar(true);
  saveRun(finished);
  clearProgress();
  session.print({ ...finished, file: resolve(RUN_FILE) }, () => renderSummary(finished));
}

function checkOptions({ dataset, source, random, limit }: RunOptions, prefix: string): void {
  if (random && !limit) throw usageError('--random needs --limit, the number of questions to draw.');
  if (!SLUG_PATTERN.test(prefix)) throw usageError(`--project: ${SLUG_RULE}.`);
  if (source === undefined && !findDataset(dataset))
    throw usageError(
      `There is no data set "${dataset}". Choose from ${DATASET_NAMES}, or give its file with --source.`,
    );
  if (source !== undefined && !existsSync(source))
    throw new ProblemError('not_found', `There is no file ${source}. Check --source.`);
}

async function datasetFile({ dataset: name, source }: RunOptions, reporter: Reporter): Promise<DatasetFile> {
  const dataset = findDataset(name);
  return { path: source ?? (await pullDataset(dataset!, reporter)).path, format: dataset?.format };
}

/** Reads only the ids from the file, so that the histories are not held in memory. */
async function draw(file: DatasetFile, size: number, seed: number, reporter: Reporter): Promise<Set<string>> {
  const ids = await questionIdsOf(readCases(file), (count) => reporter.progress(`Reading: ${count} questions`));
  const sample = sampleOf(ids, size, seed);
  note(`Drew ${sample.size} of ${counted(ids.length, 'question')} with --seed ${seed}.`);
  return sample;
}
