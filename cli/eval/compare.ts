import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { glob, isDynamicPattern } from 'tinyglobby';
import { EvalRun, ProblemError } from '#contracts';
import { compareRuns } from '#engine/compare/compare';
import { readResult, writeResult } from '#engine/result-files';
import { usageError } from '../exit-codes.ts';
import { warn } from '../render/notes.ts';
import { counted, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { saveOnServer } from './records.ts';
import { describeComparison } from './render.ts';

export interface CompareOptions {
  baseline: string[];
  candidate: string[];
  out: string;
  save: boolean;
}

const RUN_FIRST = 'Write it with "memory eval run --suite SUITE --condition CONDITION", without --dry-run.';

export async function compare(session: Session, { baseline, candidate, out, save }: CompareOptions): Promise<void> {
  const [before, after] = [await readRuns(baseline, out), await readRuns(candidate, out)];
  const comparison = compareRuns(before, after);
  await writeResult(out, comparison);
  if (comparison.unpaired_items > 0)
    warn(
      `Left out ${counted(comparison.unpaired_items, 'item')} that one side did not score. Label them, or raise --max-cost if they were skipped.`,
    );
  const answerers = new Set([...before, ...after].map(({ models, profile }) => models.answer ?? profile));
  if (answerers.size > 1)
    warn(
      oneLine(
        `The sides answered differently (${[...answerers].join(', ')}), so the change is not due to memory alone.`,
      ),
    );
  const saved =
    save &&
    (await saveOnServer(session, 'comparison', (client, project) =>
      client.saveEvalComparison({ project, comparison }),
    ));
  session.print({ file: out, saved, ...comparison }, () => describeComparison(comparison, out));
}

async function readRuns(patterns: string[], out: string): Promise<EvalRun[]> {
  const runs = [];
  for (const pattern of patterns) {
    const files = existsSync(pattern) || !isDynamicPattern(pattern) ? [pattern] : (await glob(pattern)).sort();
    if (files.length === 0) throw new ProblemError('not_found', `No file matches ${pattern}. ${RUN_FIRST}`);
    if (files.some((file) => resolve(file) === resolve(out)))
      throw usageError(`The comparison would replace ${out}, which it reads. Give --out another file.`);
    for (const file of files)
      runs.push(await readResult(EvalRun, file, { writer: 'memory eval run', adviceIfMissing: RUN_FIRST }));
  }
  return runs;
}
