import { stem } from 'porter2';
import type { PairKind } from '#contracts';
import { isDecisive, isValue, keepsOrder, type Claim } from './claim.ts';

export interface Verdict {
  kind: PairKind;
  /** Quotes neither text. */
  reason: string;
  /** The older value, where only a number differs and nothing says that it changed. */
  unannouncedValue?: string;
}

const OPPOSITES =
  `on/off up/down enable/disable allow/forbid allow/deny allow/block allowed/forbidden required/optional true/false before/after
  safe/unsafe public/private sync/async synchronous/asynchronous include/exclude accept/reject pass/fail more/less
  mutable/immutable supported/unsupported valid/invalid ascending/descending`
    .split(/\s+/)
    .map((pair) => pair.split('/').map(stem));

/** Of the longer claim's words, the share that the other must have. */
const SAME_TOPIC = 0.6;
const PARAPHRASE = { cosine: 0.88, overlap: 0.5 };

interface Difference {
  onlyOlder: string[];
  onlyNewer: string[];
  overlap: number;
}

/** Decides how two memories stand to each other. In doubt it says nothing: a needless proposal costs a person's time. */
export function classifyPair(older: Claim, newer: Claim, cosine = 0): Verdict | null {
  if (older.words.length < 2 || newer.words.length < 2) return null;
  const difference = differenceOf(older.words, newer.words);
  const { onlyOlder, onlyNewer } = difference;
  const namesAnotherThing =
    onlyOlder.some((word) => older.labels.includes(word)) && onlyNewer.some((word) => newer.labels.includes(word));
  // "Node 20 is what we use" opens with its value; only a cue tells that from a numbered thing.
  if (namesAnotherThing && !newer.change) return null;

  const opposite = OPPOSITES.find((pair) =>
    pair.some((word, side) => onlyOlder.includes(word) && onlyNewer.includes(pair[1 - side]!)),
  );
  const deniesTheOther = older.denied !== newer.denied && older.negated && newer.negated && difference.overlap === 1;
  if (
    deniesTheOther ||
    ((older.negated !== newer.negated) !== !!opposite && contradicts(older, newer, opposite ?? []))
  ) {
    return newer.change
      ? { kind: 'update', reason: 'The newer memory says that the older no longer holds.' }
      : { kind: 'contradiction', reason: 'These two conflict: one contradicts what the other says.' };
  }
  if (newer.change && announcesUpdate(older, newer.change, difference)) {
    return { kind: 'update', reason: 'The newer memory announces a change to what the older says.' };
  }
  if (older.negated !== newer.negated || opposite || namesAnotherThing) return null;
  if (older.words.length >= 3 && differInOneValue(older.words, newer.words)) {
    const unannouncedValue = older.words.find((word, place) => word !== newer.words[place]);
    return { kind: 'update', reason: 'The newer memory gives another value for the same thing.', unannouncedValue };
  }
  if (older.words.join(' ') === newer.words.join(' ') || isParaphrase(older, newer, difference, cosine)) {
    return { kind: 'duplicate', reason: 'These two say the same.' };
  }
  return null;
}

function differenceOf(older: string[], newer: string[]): Difference {
  const [olderWords, newerWords] = [new Set(older), new Set(newer)];
  const onlyOlder = [...olderWords].filter((word) => !newerWords.has(word));
  const onlyNewer = [...newerWords].filter((word) => !olderWords.has(word));
  return {
    onlyOlder,
    onlyNewer,
    overlap: (olderWords.size - onlyOlder.length) / Math.max(olderWords.size, newerWords.size),
  };
}

/** Apart from the negation, one must say all that the other says: "on replicas" and "never on primaries" agree. */
function contradicts(older: Claim, newer: Claim, opposite: string[]): boolean {
  const rest = ({ words }: Claim): string[] => words.filter((word) => !opposite.includes(word));
  const { onlyOlder, onlyNewer, overlap } = differenceOf(rest(older), rest(newer));
  return (onlyOlder.length === 0 || onlyNewer.length === 0) && overlap >= SAME_TOPIC;
}

function announcesUpdate(
  older: Claim,
  change: NonNullable<Claim['change']>,
  { onlyOlder, onlyNewer, overlap }: Difference,
): boolean {
  const sameSubject = change.subject.every((word) => older.words.includes(word));
  const olderWords = new Set(older.words).size;
  const keepsMostOfOlder = olderWords - onlyOlder.length >= Math.max(2, olderWords / 2);
  const replacesSomething = onlyNewer.length > 0 && (onlyOlder.length > 0 || change.replaces);
  // "CI now uses Docker" does not correct "CI uses Node 20".
  const replacesInKind = !onlyOlder.some(isValue) || onlyNewer.some(isValue);
  return sameSubject && keepsMostOfOlder && replacesSomething && replacesInKind && overlap >= 0.25;
}

function differInOneValue(older: string[], newer: string[]): boolean {
  const differing = older.flatMap((word, place) => (word === newer[place] ? [] : [[word, newer[place] ?? '']]));
  return older.length === newer.length && differing.length === 1 && differing.flat().every(isValue);
}

function isParaphrase(
  older: Claim,
  newer: Claim,
  { onlyOlder, onlyNewer, overlap }: Difference,
  cosine: number,
): boolean {
  // To a model "staging" and "production" are nearly the same, so one word swapped for another is never a paraphrase.
  const swapsOneWord = onlyOlder.length === 1 && onlyNewer.length === 1;
  const agreeInDetail = older.words.filter(isDecisive).join(' ') === newer.words.filter(isDecisive).join(' ');
  return (
    cosine >= PARAPHRASE.cosine &&
    overlap >= PARAPHRASE.overlap &&
    agreeInDetail &&
    !swapsOneWord &&
    keepsOrder(older, newer)
  );
}
