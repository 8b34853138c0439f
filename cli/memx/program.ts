import { InvalidArgumentError, type Command } from 'commander';
import { LIMITS } from '#contracts/limits';
import { DATASET_NAMES } from '#engine/memx/datasets/catalogue';
import { decimal, wholeNumber } from '../arguments.ts';
import { programNamed } from '../empty-program.ts';
import { usageError } from '../exit-codes.ts';
import type { Session } from '../session.ts';
import { listDatasets, pull } from './datasets.ts';
import { debug } from './debug.ts';
import { DEFAULT_JUDGE } from './models.ts';
import { READY_SECONDS, run, type RunOptions } from './run.ts';

const EXAMPLE = `
Example:
  memx datasets pull locomo
  memx run --dataset locomo --adapter memory --limit 20 --random
  memx debug`;

export function createMemx(session: Session): Command {
  const program = programNamed('memx', session, EXAMPLE).description(
    'Benchmarks a memory system on public data sets, and explains each failure.',
  );

  const datasets = program.command('datasets').description('list and download the data sets');
  datasets
    .command('list', { isDefault: true })
    .description('show the data sets, and which are downloaded')
    .allowExcessArguments()
    .action((_, { args: [unknown] }: Command) => {
      // `list` is the default command, so it also receives every misspelt one.
      if (unknown) throw usageError(`"${unknown}" is not expected here. Use "datasets list" or "datasets pull NAME".`);
      listDatasets(session);
    });
  datasets
    .command('pull')
    .description('download a data set into MEMX_CACHE_DIR (default: ~/.cache/memx)')
    .argument('<name>', DATASET_NAMES)
    .option('--force', 'download it again')
    .action((name: string, { force }: { force?: boolean }) => pull(session, name, force));

  program
    .command('run')
    .description('ingest, query, judge and diagnose; saves .memx/last_run.json')
    .requiredOption('--dataset <name>', `${DATASET_NAMES}, or any name with --source`)
    .requiredOption('--adapter <name>', 'memory, mem0, supermemory or MODULE:CLASS')
    .option('--source <file>', 'a local JSON file, plain or gzipped, in place of the download')
    .option('--judge-model <model>', `[provider/]model, or none (default: ${DEFAULT_JUDGE} if its key is set)`)
    .option('--answer-model <model>', 'writes an answer from the retrieved facts (default: they are joined)')
    .option(
      '--ready-timeout <seconds>',
      `how long a case may take to become searchable (default: ${READY_SECONDS}; for memory, as long as indexing advances)`,
      decimal,
    )
    .option('--limit <count>', 'ask only this many questions; their histories are ingested whole', countUpTo(Infinity))
    .option('--random', 'with --limit, draw the questions from the whole data set')
    .option('--seed <number>', 'repeats a draw (default: random, and printed)', wholeNumber)
    .option('--concurrency <count>', 'cases at once; 1 with --limit and no --random', countUpTo(Infinity), 4)
    .option('--top-k <count>', 'how many retrieved facts make the answer', countUpTo(LIMITS.searchResults), 10)
    .option('--skip-ingest', 'query what an earlier run stored')
    .action((options: RunOptions) => run(session, options));

  program
    .command('debug')
    .description('explain a question of the last run; with none, list the failures and explain the first')
    .argument('[question-id]')
    .action((id: string | undefined) => debug(session, id));

  addCommonOptions(program);
  return program;
}

function countUpTo(most: number): (value: string) => number {
  return (value) => {
    const count = wholeNumber(value);
    if (count >= 1 && count <= most) return count;
    throw new InvalidArgumentError(most === Infinity ? 'Give 1 or more.' : `Give a number from 1 to ${most}.`);
  };
}

function addCommonOptions(command: Command): void {
  command
    .optionsGroup('Common options:')
    .option('--project <name>', 'the memory adapter keeps each case in the project NAME-CASE (default: memx)')
    .option('--json', 'print one JSON value');
  command.commands.forEach(addCommonOptions);
}
