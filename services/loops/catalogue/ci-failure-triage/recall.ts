import { basename, dirname } from 'node:path/posix';
import { isTest } from '#checkout/paths';
import { cautionsOf, isDecisionRecord, type SearchResult } from '#contracts';
import { truncate, collapseWhitespace } from '#contracts/text';
import { commitsLast, onceEach, suggestionsFor } from '../../context/suggestions.ts';
import type { LoopCapabilities } from '../capabilities.ts';
import { TASK_PACK } from '../issue-triage/task-pack.ts';
import { subjectOf } from '../test-files.ts';
import type { Failure } from './failure.ts';
import type { NamedFile } from './culprits.ts';

const SEARCHED = 10;
const SHOWN = 3;
/** A note is shown at greater length, because its conclusion often comes at its end. */
const LENGTH = { note: 1000, other: 400 };
const NAMES = 3;
/** Any failure shares these words with any note on a failure, so they show no connection. */
const GENERIC_WORD =
  /^(?:errors?|fail\w*|fatal|tests?|expect\w*|assert\w*|received|cannot|could|unable|found|find|with|from|that|this|when|should|after|code|file|line|home|runner|work|build|exit|command|https?|src|lib)$/;
/** Captures `cart` from a test's name such as `cart › adds tax` or `cart::adds_tax`. */
const OUTERMOST_SUITE = /^(.{1,60}?)(?: › | > |::)/;

export interface Recalled {
  memoryId: string;
  text: string;
  isStale: boolean;
  /** True if somebody wrote it down, and false for a commit message or a section of a document. */
  isNote: boolean;
  cautions: string[];
}

type Failed = Pick<Failure, 'cause' | 'tests'> & { files: NamedFile[]; job?: string; repository?: string };

/** Returns each word both whole and split at its underscores. */
const wordsOf = (text: string): string[] => `${text} ${text.replaceAll('_', ' ')}`.match(/\p{L}[\p{L}\d_]{3,}/gu) ?? [];
/** Recognises an identifier or an error code, such as ERESOLVE, TS2345, test_refund or roundTax. */
const isName = (word: string): boolean => /^[A-Z]{6,}$|\p{L}[\d_]|\p{Ll}\p{Lu}/u.test(word);

/** Search finds what is near in meaning. A fix is of use only if it shares a name, or several words, with the failure. */
export function isAbout(clues: string, text: string): boolean {
  const own = new Set(wordsOf(text.toLowerCase()));
  const shared = [...new Set(wordsOf(clues))].filter(
    (word) => own.has(word.toLowerCase()) && !GENERIC_WORD.test(word.toLowerCase()),
  );
  return shared.length >= 2 || shared.some(isName);
}

/**
 * Finds memories that are anchored to the failure's files, name its suite or share its words. People's notes come
 * first.
 */
export async function recall(can: Pick<LoopCapabilities, 'read'>, failed: Failed): Promise<Recalled[]> {
  const { cause, tests, files, repository } = failed;
  if (!cause) return [];
  const paths = files.slice(0, NAMES).map(({ path }) => path);
  const names = tests.slice(0, NAMES).map(({ name }) => name);
  const suites = suitesOf(failed);
  const query = [cause.text, ...names, ...paths].join('\n');
  const search = async (text: string) => (await can.read('search', { query: text, limit: SEARCHED })).results;

  const suggested = await suggestionsFor((name, input) => can.read(name, input), { query, paths, repository });
  const clues = [cause.text, ...names, ...paths.map((path) => basename(path))].join('\n');
  // A note on a suite seldom has the words of today's error, which would drown its name in one query.
  const onSuites = suites.length > 0 ? await search(`${suites.join(' ')} test suite failure`) : [];
  const found = [
    ...suggested.filter((result) => isNote(result) || isAbout(clues, result.text)),
    ...onSuites.filter((result) => isNote(result) && suites.some((suite) => mentions(result.text, suite))),
    ...(await search(clues)).filter(({ text }) => isAbout(clues, text)),
  ].filter(({ tags, outdatedBy }) => outdatedBy.length === 0 && !tags.includes(TASK_PACK));
  return onceEach([...found.filter(isNote), ...commitsLast(found)])
    .slice(0, SHOWN)
    .map((result) => ({
      memoryId: result.id,
      text: within(isNote(result) ? LENGTH.note : LENGTH.other, result),
      isStale: !!result.staleReason,
      isNote: isNote(result),
      cautions: cautionsOf(result),
    }));
}

const within = (length: number, { text, excerpt = text }: SearchResult): string =>
  text.length <= length ? text : truncate(excerpt, length);

/** A note is what somebody wrote down or decided, and not what was copied from the repository or from a log. */
const isNote = (memory: SearchResult): boolean =>
  memory.type !== 'task' && (isDecisionRecord(memory) || !/^(?:pack|doc|commit):/.test(memory.externalId ?? ''));

/** Guesses what people call the failing suites, from their files, folders, outermost tests and job. */
function suitesOf({ tests, files, job = '' }: Failed): string[] {
  const outermost = tests.slice(0, NAMES).flatMap(({ name }) => OUTERMOST_SUITE.exec(name)?.[1] ?? []);
  const paths = [...files.map(({ path }) => path), ...outermost].filter(isTest).slice(0, NAMES);
  const names = [
    ...paths.flatMap((path) => [subjectOf(path), basename(dirname(path))]),
    ...outermost.filter((name) => !isTest(name)),
    job,
  ];
  return [...new Set(names.map(spacedWords))].filter((name) => name.length > 2 && !GENERIC_WORD.test(name));
}

/** Turns `OrderSync` and `order-sync` into "order sync". */
const spacedWords = (text: string): string =>
  collapseWhitespace(text.replace(/(?<=\p{Ll})(?=\p{Lu})|[^\p{L}\d]/gu, ' ')).toLowerCase();

const mentions = (text: string, suite: string): boolean => ` ${spacedWords(text)} `.includes(` ${suite} `);
