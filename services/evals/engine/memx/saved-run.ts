import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { replaceFile } from '#contracts/replace-file';
import type { Results } from './results.ts';
import type { Summary } from './summary.ts';

export const RUN_FILE = join('.memx', 'last_run.json');
const FORMAT = 1;
const Texts = z.array(z.string());
/** This checks just enough to reject another program's file, or one that was cut down. */
const Outline = z.object({
  format: z.literal(FORMAT),
  cases: z.array(z.object({})),
  questions: z.array(
    z.object({
      question_id: z.string(),
      question_text: z.string(),
      candidate_answer: z.string(),
      retrieved_facts: Texts,
      warnings: Texts,
      evidence: z.array(z.object({})),
    }),
  ),
});

export interface SavedRun extends Results {
  created_at: string;
  dataset: string;
  source: string;
  adapter: string;
  judge_model: string | null;
  answer_model: string | null;
  top_k: number;
  limit: number | null;
  seed: number | null;
  skip_ingest: boolean;
  /** This is false if the run was interrupted. */
  complete: boolean;
  malformed_records: number;
  summary: Summary;
}

/** A run calls this first, so that hours of work do not end in a folder that cannot be written. */
export function prepareRunFolder(): void {
  const folder = dirname(RUN_FILE);
  try {
    mkdirSync(folder, { recursive: true });
    // A run quotes its data set, whose licence may not allow committing it.
    writeFileSync(join(folder, '.gitignore'), '*\n');
  } catch (error) {
    throw new ProblemError(
      'invalid_input',
      `Cannot write ${RUN_FILE} (${messageOf(error)}). Run memx in another folder.`,
    );
  }
}

export function saveRun(run: SavedRun): void {
  prepareRunFolder();
  replaceFile(RUN_FILE, JSON.stringify({ format: FORMAT, ...run }));
}

export function loadRun(): SavedRun {
  try {
    const run = JSON.parse(new TextDecoder().decode(readFileSync(RUN_FILE))) as unknown;
    if (!Outline.safeParse(run).success) throw new Error('it was changed, or this version of memx did not write it');
    return run as SavedRun;
  } catch (error) {
    if (hasCode(error, 'ENOENT'))
      throw new ProblemError('not_found', `There is no ${RUN_FILE} in this folder. Run "memx run" here first.`);
    throw new ProblemError('invalid_input', `Cannot read ${RUN_FILE}: ${messageOf(error)}. Run "memx run" again.`);
  }
}
