import { clipped } from '#contracts/text';
import type { Capabilities } from '../../runs/capabilities.ts';
import { TASK_PACK } from '../issue-triage/task-pack.ts';
import type { Failure } from './failure.ts';
import type { NamedFile } from './culprits.ts';

const SEARCHED = 10;
const SHOWN = 3;
const LENGTH = 400;
const NAMES = 3;
/** What any failure has in common with any note on one. */
const COMMON =
  /^(?:errors?|fail\w*|fatal|tests?|expect\w*|assert\w*|received|cannot|could|unable|found|find|with|from|that|this|when|should|after|code|file|line|home|runner|work|build|exit|command|https?)$/;

export interface Recalled {
  memoryId: string;
  text: string;
  isStale: boolean;
}

/** Whole, and parted at underscores. */
const wordsOf = (text: string): string[] => `${text} ${text.replaceAll('_', ' ')}`.match(/\p{L}[\p{L}\d_]{3,}/gu) ?? [];
/** Such as ERESOLVE, TS2345, test_refund or roundTax. */
const isName = (word: string): boolean => /^[A-Z]{6,}$|\p{L}[\d_]|\p{Ll}\p{Lu}/u.test(word);

/** Search finds what is near in meaning. A fix is of use only if it shares a name, or several words, with the failure. */
export function isAbout(clues: string, text: string): boolean {
  const own = new Set(wordsOf(text.toLowerCase()));
  const shared = [...new Set(wordsOf(clues))].filter(
    (word) => own.has(word.toLowerCase()) && !COMMON.test(word.toLowerCase()),
  );
  return shared.length >= 2 || shared.some(isName);
}

export async function recall(can: Capabilities, { cause, tests }: Failure, files: NamedFile[]): Promise<Recalled[]> {
  if (!cause) return [];
  const names = [
    ...tests.slice(0, NAMES).map(({ name }) => name),
    ...files.slice(0, NAMES).map(({ path }) => path.split('/').at(-1)),
  ];
  const query = [cause.text, ...names].join('\n');
  const { results } = await can.read('search', { query, limit: SEARCHED });
  return results
    .filter(
      ({ text, tags, outdatedBy }) => outdatedBy.length === 0 && !tags.includes(TASK_PACK) && isAbout(query, text),
    )
    .slice(0, SHOWN)
    .map(({ id, text, excerpt = text, staleReason }) => ({
      memoryId: id,
      text: clipped(excerpt, LENGTH),
      isStale: !!staleReason,
    }));
}
