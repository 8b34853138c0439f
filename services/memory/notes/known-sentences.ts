import { Injectable } from '@nestjs/common';
import { commitOf, sessionOf } from '#contracts';
import { Database } from '#platform/database/database';
import { Indexes } from '../index/indexes.ts';
import { versionsByDoc } from '../memories/version-table.ts';
import { termsOf } from '../text/analyse.ts';
import { sentencesOf } from '../text/passages.ts';
import type { Turn } from './turns.ts';

const COMPARED = 20;
/** Sentences with fewer words, such as "All tests pass", recur without being copied from a memory. */
const MIN_LENGTH = 6;
/** A sentence repeats a memory if this share of its words occurs there in the same order. */
const REPEATED_SHARE = 0.7;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

function runsOf(words: string[]): string[] {
  return words.slice(MIN_LENGTH - 1).map((_, index) => words.slice(index, index + MIN_LENGTH).join(' '));
}

/**
 * Finds the sentences of an agent's replies that repeat a memory, so that what the agent was told is not stored again.
 */
@Injectable()
export class KnownSentences {
  constructor(
    private readonly database: Database,
    private readonly indexes: Indexes,
  ) {}

  async in(projectIds: number[], task: Turn[]): Promise<(sentence: string) => boolean> {
    const docs = new Set<number>();
    const { texts } = await this.indexes.open(projectIds);
    for (const { plan, conclusion } of task.filter(({ conclusion }) => conclusion).slice(-COMPARED)) {
      const { hits } = await texts.search(termsOf(`${conclusion}\n${plan}`), { projectIds }, COMPARED);
      for (const { doc } of hits) docs.add(doc);
    }
    const rows = await versionsByDoc(this.database, [...docs]);
    const opening = wordsOf(sentencesOf(task[0]!.prompt)[0] ?? '').join(' ');
    const startedAt = Date.parse(task[0]!.startedAt ?? '');
    // The task's own note and commit are left out, since they were written from the task.
    const earlier = rows.filter(
      (row) =>
        !(sessionOf(row) && wordsOf(row.text).slice(1).join(' ').startsWith(opening)) &&
        !((sessionOf(row) ?? commitOf(row)) && Date.parse(row.occurredAt) > startedAt),
    );
    const known = new Set(earlier.flatMap(({ text }) => runsOf(wordsOf(text))));
    return (sentence) => {
      const words = wordsOf(sentence);
      const repeated = new Set<number>();
      for (const [index, run] of runsOf(words).entries())
        if (known.has(run)) for (let word = index; word < index + MIN_LENGTH; word++) repeated.add(word);
      return repeated.size > 0 && repeated.size >= REPEATED_SHARE * words.length;
    };
  }
}
