import { createHash } from 'node:crypto';
import type { BenchmarkCase } from './benchmark.ts';

type Cases = AsyncIterable<BenchmarkCase>;

/**
 * Draws a uniform sample without replacement. It sorts by a seeded hash, so a larger sample contains the smaller one.
 */
export function sampleOf(ids: string[], size: number, seed: number): Set<string> {
  const drawn = ids
    .map((id) => ({ id, lot: createHash('sha256').update(`${seed}:${id}`).digest().readUIntBE(0, 6) }))
    .sort((a, b) => a.lot - b.lot)
    .slice(0, size);
  return new Set(drawn.map(({ id }) => id));
}

export async function questionIdsOf(cases: Cases, onProgress: (count: number) => void): Promise<string[]> {
  const ids: string[] = [];
  for await (const { questions } of cases) {
    for (const { question_id } of questions) ids.push(question_id);
    onProgress(ids.length);
  }
  return ids;
}

/** Yields the first `limit` questions, from `sample` if there is one. A case keeps all of its sessions. */
export async function* withQuestions(
  cases: Cases,
  limit = Infinity,
  sample?: Set<string>,
): AsyncGenerator<BenchmarkCase> {
  let left = Math.min(limit, sample?.size ?? Infinity);
  for await (const whole of cases) {
    const questions = whole.questions.filter(({ question_id }) => sample?.has(question_id) ?? true).slice(0, left);
    if (questions.length > 0) yield { ...whole, questions };
    if ((left -= questions.length) === 0) return;
  }
}
