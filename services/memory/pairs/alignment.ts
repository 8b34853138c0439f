import type { Claim, Part } from './claim.ts';
import { isSetting } from './vocabulary.ts';

/** With this share of the longer one's words in common, two statements are about the same whatever their grammar. */
const SAME_TOPIC = 0.6;
/** This many shared words make up for one word that the other statement lacks. */
const SHARED_PER_STRAY = 2;
/** This many words, with a name among them, seldom occur in another sentence by chance. */
const WORDS_FOR_CONTAINMENT = 4;
const PRONOUN = /^(?:it|its|they|their)$/;

export const absentFrom = (claim: Claim, parts: Part[]): Part[] => parts.filter(({ term }) => !claim.terms.has(term));

/** Returns whether the part tells one thing from another of its sort, and so is never just a choice of words. */
export const isSpecific = (part: Part): boolean => part.isName || part.isLabel || !!part.kind || isSetting(part);

export const termBeside = ({ parts }: Claim, part: Part, step: -1 | 1): string | undefined =>
  parts[parts.indexOf(part) + step]?.term;

/** Returns whether two parts follow the same word, or come before the same one. */
export function standAlike(a: Claim, inA: Part, b: Claim, inB: Part): boolean {
  return ([-1, 1] as const).some(
    (step) => termBeside(a, inA, step) !== undefined && termBeside(a, inA, step) === termBeside(b, inB, step),
  );
}

/**
 * Returns whether `whole` speaks of all that `said` does, apart from the parts in dispute. Only then can they conflict:
 * "vacuum replicas" and "never vacuum primaries" agree. `said` is some or all of the parts of `claim`.
 */
export function covers(whole: Claim, claim: Claim, said: Part[], disputed: Part[] = []): boolean {
  const undisputed = (parts: Part[]): Part[] => parts.filter((part) => !disputed.includes(part));
  const [missing, extra] = [absentFrom(whole, undisputed(said)), absentFrom(claim, undisputed(whole.parts))];
  const shared = undisputed(said).filter((part) => !missing.includes(part));
  if (shared.length === 0 || reversesRoles(claim, whole)) return false;
  const sentence = sentenceWith(whole, shared);
  // A condition in a later aside, or a setting in another sentence, does not narrow what is said.
  const lastClause = sentence?.findLast(({ term }) => claim.terms.has(term))?.clause ?? Infinity;
  const beside = extra.filter((part) => !sentence || (sentence.includes(part) && part.clause <= lastClause));
  if ([...missing, ...beside].some((part) => isSetting(part) || part.isCondition)) return false;
  if (missing.length === 0 && shared.length / (shared.length + extra.length) >= SAME_TOPIC) return true;
  if (!sentence) return false;

  // The two are worded differently, so they must be about one thing, or report one event.
  const name = sharedName(whole, claim, shared.length);
  const isEvent = claim.isEvent && whole.isEvent;
  const isContained =
    missing.length === 0 &&
    shared.length >= WORDS_FOR_CONTAINMENT &&
    shared.some(({ isName }) => isName) &&
    claim.subject.length > 0 &&
    absentFrom(claim, whole.subject).every(({ isName }) => !isName);
  if (!name && !isEvent && !isContained && !(sentence[0]!.sentence === 0 && haveOneSubject(whole, claim))) return false;
  const strays = missing.filter((part) => !name?.includes(part));
  const isReplaced = (part: Part): boolean => extra.some((other) => standAlike(claim, part, whole, other));
  const isFree = (name ?? []).length > 1 || (!!name && shared.length >= WORDS_FOR_CONTAINMENT);
  return (
    strays.length <= (isFree ? Math.min(2, Math.floor(shared.length / SHARED_PER_STRAY)) : 0) &&
    strays.every(
      (part) => !isSpecific(part) && !claim.subject.includes(part) && !(extra.length <= 3 && isReplaced(part)),
    )
  );
}

/** Returns the first sentence of a claim that has all of these words. */
function sentenceWith({ parts }: Claim, wanted: Part[]): Part[] | undefined {
  return parts
    .filter(({ term }) => term === wanted[0]!.term)
    .map(({ sentence }) => parts.filter((part) => part.sentence === sentence))
    .find((sentence) => wanted.every(({ term }) => sentence.some((part) => part.term === term)));
}

function haveOneSubject(a: Claim, b: Claim): boolean {
  const termsOf = ({ subject }: Claim): string =>
    subject
      .map(({ term }) => term)
      .sort()
      .join(' ');
  return a.subject.length > 0 && termsOf(a) === termsOf(b);
}

/** Returns the name with which `claim` opens, if `whole` refers to it too: in full, in short, or as "it". */
function sharedName(whole: Claim, claim: Claim, sharedWords: number): Part[] | undefined {
  const name = openingName(claim);
  if (name.length > 1 && PRONOUN.test(whole.parts[0]!.lead[0] ?? '') && sharedWords >= 2) return name;
  const isShortFor = (short: Part[], full: Part[]): boolean =>
    short.length > 0 &&
    (short.length > 1 || short[0]!.term === full.at(-1)?.term) &&
    short.every(({ term }) => full.some((part) => part.term === term));
  // After an opening phrase, as in "Since May, Billing has", the subject opens a later clause.
  const otherNames = [
    openingName(whole),
    ...whole.parts.flatMap((part) =>
      part.isName && part.lead.at(-1) === ',' && part.sentence === 0 ? [wholeName(whole, part)] : [],
    ),
  ];
  return otherNames.some((other) => isShortFor(name, other) || isShortFor(other, name)) ? name : undefined;
}

/** Returns the capitalised words with which a claim opens, unless it is a command. */
function openingName({ parts, subject }: Claim): Part[] {
  const end = parts.findIndex(
    ({ isName, lead }, index) => index > 0 && (!isName || lead.some((word) => !/^(?:of|the)$/.test(word))),
  );
  const [first, next] = [parts[0]!, parts[end]];
  if (!next || (first.lead.length > 0 && !first.isName)) return [];
  return subject.length > 0 || /(?:ed|s)$/.test(next.written) ? parts.slice(0, end) : [];
}

/** "Web calls billing" and "billing never calls web" agree. A passive turns the order round and keeps the roles. */
export function reversesRoles(a: Claim, b: Claim): boolean {
  const isPassive = ({ parts }: Claim): boolean => parts.some(({ lead }) => lead.includes('by'));
  const verb = a.parts[a.subject.length];
  const place = verb ? b.words.indexOf(verb.term) : -1;
  if (place < 1 || isPassive(a) !== isPassive(b)) return false;
  const objects = a.words.slice(a.subject.length + 1);
  return (
    a.subject.some(({ term }) => b.words.indexOf(term) > place) &&
    b.words.slice(0, place).some((term) => objects.includes(term))
  );
}

/** Returns the part together with the rest of the name that it opens. */
export function wholeName({ parts }: Claim, part: Part): Part[] {
  const rest = part.isName ? parts.slice(parts.indexOf(part) + 1) : [];
  const end = rest.findIndex(({ isName, lead }) => !isName || lead.length > 0);
  return [part, ...(end < 0 ? rest : rest.slice(0, end))];
}
