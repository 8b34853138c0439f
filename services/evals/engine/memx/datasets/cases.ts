import { ZodError } from 'zod';
import { messageOf, ProblemError } from '#contracts/errors';
import { firstIssue } from '../adapter.ts';
import type { BenchmarkCase, DatasetFormat } from '../benchmark.ts';
import { locomoCase } from './locomo.ts';
import { longMemEvalCase } from './longmemeval.ts';
import { readRecords } from './records.ts';

const LOADERS = { locomo: locomoCase, longmemeval: longMemEvalCase };

export interface DatasetFile {
  path: string;
  /** If this is absent, the format is detected from the records. */
  format?: DatasetFormat;
}

/** Streams a file's cases. A malformed record is reported and skipped. */
export async function* readCases(
  { path, format }: DatasetFile,
  onMalformed: (what: string) => void = () => {},
): AsyncGenerator<BenchmarkCase> {
  const seen = new Set<string>();
  let position = 0;
  let firstFault: string | undefined;
  const passOver = (what: string): void => {
    firstFault ??= what;
    onMalformed(what);
  };
  for await (const record of readRecords(path)) {
    position++;
    const shape = formatOf(record);
    if (format && shape && shape !== format && seen.size === 0)
      throw new ProblemError('invalid_input', `${path} holds ${shape} records. Give --dataset ${shape}.`);
    format ??= shape;
    let loaded: BenchmarkCase;
    try {
      if (!format) throw new Error('it has neither "conversation" nor "haystack_sessions"');
      loaded = LOADERS[format](record, passOver);
      if (loaded.sessions.length === 0) throw new Error('it has no turns');
      if (seen.has(loaded.case_id)) throw new Error(`it repeats the id ${loaded.case_id}`);
    } catch (error) {
      passOver(`record ${position} (${error instanceof ZodError ? firstIssue(error) : messageOf(error)})`);
      continue;
    }
    if (loaded.questions.length === 0) continue;
    seen.add(loaded.case_id);
    yield loaded;
  }
  if (seen.size === 0)
    throw new ProblemError(
      'invalid_input',
      `${path} holds no questions${firstFault ? ` that can be read, starting with ${firstFault}` : ''}. Give a file in LoCoMo's or LongMemEval's format.`,
    );
}

function formatOf(record: unknown): DatasetFormat | undefined {
  if (typeof record !== 'object' || record === null) return undefined;
  if ('haystack_sessions' in record) return 'longmemeval';
  return 'conversation' in record ? 'locomo' : undefined;
}
