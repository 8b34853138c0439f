import type { PairKind } from '#contracts';
import { absentFrom, isSpecific, standAlike } from './alignment.ts';
import { isDecisive, keepsOrder, type Claim } from './claim.ts';
import { denies, deniesEvent, opposes, oppositeOf } from './denial.ts';
import { isValue } from './quantities.ts';
import { substitution } from './substitution.ts';

export interface Verdict {
  kind: PairKind;
  /** The reason quotes neither text. */
  reason: string;
  /** These are the older and the newer value or name, if only that differs and neither text says that it changed. */
  unannounced?: [string, string];
}

/** Matches the first word of a text such as "Release version 3.1.2", which records one step of work. */
const STEP_VERB = /^(?:release|start|prepare|tag|bump|upgrade|update|merge|revert|fix|add|remove|drop)(?:e?d)?$/;
/** Two claims must share this much of the shorter one's words. Most neighbours share less, and need no closer look. */
const MIN_SHARED = 0.3;
const PARAPHRASE = { cosine: 0.88, cosineIfFuller: 0.85, overlap: 0.5 };

interface Difference {
  onlyOlder: string[];
  onlyNewer: string[];
  overlap: number;
}

/** Decides how two memories relate. In doubt it returns null, because a needless proposal costs a person's time. */
export function classifyPair(older: Claim, newer: Claim, cosine = 0): Verdict | null {
  if (older.words.length < 2 || newer.words.length < 2 || older.asks !== newer.asks) return null;
  const difference = differenceOf(older.words, newer.words);
  const sharedWords = older.terms.size - difference.onlyOlder.length;
  if (sharedWords < MIN_SHARED * Math.min(older.terms.size, newer.terms.size)) return null;
  const conflict = older.asks ? null : conflictOf(older, newer, difference, cosine);
  if (conflict || older.negations !== newer.negations) return conflict;
  const isSame = older.words.join(' ') === newer.words.join(' ') && keepsOrder(older, newer);
  return isSame || isParaphrase(older, newer, difference, cosine)
    ? { kind: 'duplicate', reason: 'These two say the same.' }
    : null;
}

function conflictOf(older: Claim, newer: Claim, difference: Difference, cosine: number): Verdict | null {
  const [shorter, longer] = older.parts.length <= newer.parts.length ? [older, newer] : [newer, older];
  const isDenied = (a: Claim, b: Claim): boolean => denies(a, b) || deniesEvent(a, b, cosine);
  if (isDenied(older, newer) || isDenied(newer, older) || opposes(shorter, longer)) {
    return newer.change
      ? { kind: 'update', reason: 'The newer memory says that the older no longer holds.' }
      : { kind: 'contradiction', reason: 'These two conflict: one contradicts what the other says.' };
  }
  if (recordsStep(older)) return null;
  if (newer.change && announcesUpdate(older, newer.change, difference))
    return { kind: 'update', reason: 'The newer memory announces a change to what the older says.' };
  const rivals = substitution(shorter, longer);
  if (!rivals) return null;
  const [replaced, replacing] = shorter === older ? rivals : [rivals[1], rivals[0]];
  const unannounced: [string, string] = [replaced.written, replacing.written];
  // Retiring the older memory must lose nothing but its value.
  return isValue(replaced.term) && difference.onlyOlder.length === 1 && difference.onlyNewer.length === 1
    ? { kind: 'update', reason: 'The newer memory gives another value for the same thing.', unannounced }
    : { kind: 'contradiction', reason: 'These two give different values or names for one thing.', unannounced };
}

/**
 * Returns whether the claim records one step, as a commit's subject does. A later step does not correct an earlier one.
 */
function recordsStep({ parts: [first, second], subject }: Claim): boolean {
  return first!.lead.length === 0 && STEP_VERB.test(first!.written) && (subject.length < 2 || second!.lead.length > 0);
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
  // With no subject before the cue, only the shared words show that both are about the same thing.
  const isClose = change.subject.length > 0 ? overlap >= 0.25 : overlap >= 0.4 && onlyOlder.length <= 1;
  return sameSubject && keepsMostOfOlder && replacesSomething && replacesInKind && isClose;
}

function isParaphrase(older: Claim, newer: Claim, { overlap }: Difference, cosine: number): boolean {
  const [onlyOlder, onlyNewer] = [absentFrom(newer, older.parts), absentFrom(older, newer.parts)];
  const isFuller = onlyOlder.length === 0 || onlyNewer.length === 0;
  if (cosine < (isFuller ? PARAPHRASE.cosineIfFuller : PARAPHRASE.cosine) || overlap < PARAPHRASE.overlap) return false;
  // To a model "staging" and "production" are nearly the same, so one word swapped for another is never a paraphrase.
  const swapsOneWord =
    Math.min(onlyOlder.length, onlyNewer.length) === 1 &&
    (onlyOlder.length === onlyNewer.length ||
      onlyOlder.some((a) => onlyNewer.some((b) => standAlike(older, a, newer, b))));
  const namesOtherThings = [onlyOlder, onlyNewer].every((parts) => parts.some(isSpecific));
  const agreeInDetail = older.words.filter(isDecisive).join(' ') === newer.words.filter(isDecisive).join(' ');
  return (
    agreeInDetail &&
    !swapsOneWord &&
    !namesOtherThings &&
    !onlyOlder.some((part) => oppositeOf(part, newer, older)) &&
    keepsOrder(older, newer)
  );
}
