import { absentFrom, covers, standAlike, termBeside, wholeName } from './alignment.ts';
import type { Claim, Part } from './claim.ts';
import { isValue, refines } from './quantities.ts';
import { ATTRIBUTES, EXCLUSIVE_VERBS, isSetting, OPEN_VERBS } from './vocabulary.ts';

const DATE_KINDS = new Set(['year', 'month', 'date']);
/** The value of these attributes need not look like a name: "the default branch is main". */
const TAKES_PLAIN_WORD = /^(?:default|level|format)$/;
const PREPOSITION = /^(?:in|on|at|by|to|for|with|of|as|into|about|through)$/;

/** Returns the two parts, one from each claim, by which the claims answer one question differently. */
export function substitution(shorter: Claim, longer: Claim): [Part, Part] | undefined {
  if (shorter.isIndefiniteEvent && longer.isIndefiniteEvent) return undefined;
  const candidates = absentFrom(shorter, longer.parts).filter((part) => canAnswer(longer, part));
  const pairs = absentFrom(longer, shorter.parts)
    .filter((part) => canAnswer(shorter, part))
    .flatMap((part) => {
      const rival = candidates.find((other) => areRivals(shorter, part, longer, other));
      return rival ? [[part, rival] as [Part, Part]] : [];
    });
  const [first] = pairs;
  if (!first) return undefined;
  // Two differences make two facts: "3 retries in 10 s" and "8 retries in an hour". The parts of a date are one.
  const isOneDate = pairs.every(([part]) => DATE_KINDS.has(part.kind ?? '') || isDay(shorter, part));
  const disputed = (isOneDate ? pairs : [first]).flatMap(([part, rival]) => [
    ...wholeName(shorter, part),
    ...wholeName(longer, rival),
  ]);
  const rest = shorter.parts.filter((part) => !disputed.includes(part));
  if (rest.length < 2 && shorter.subject.length === 0) return undefined;
  if (rest.some(({ term, denial }) => denial && longer.terms.has(term))) return undefined;
  // "The timeout for uploads" is an exception to "the timeout".
  const exceptions = absentFrom(shorter, longer.parts).filter(({ lead }) => lead.includes('for'));
  if (exceptions.some((part) => longer.subject.includes(part) || before(longer, part) === first[1].term))
    return undefined;
  return covers(longer, shorter, shorter.parts, disputed) ? first : undefined;
}

function canAnswer({ parts, subject }: Claim, part: Part): boolean {
  const isVersion = isValue(part.term) && (part.term.includes('.') || parts.indexOf(part) > 0) && !part.isLabel;
  return (
    !part.denial &&
    !part.isCondition &&
    !isSetting(part) &&
    (isVersion || part.kind === 'month' || !subject.includes(part)) &&
    (parts[0] !== part || (!!part.kind && part.lead.length > 0))
  );
}

function areRivals(a: Claim, inA: Part, b: Claim, inB: Part): boolean {
  if (inA.kind === inB.kind && DATE_KINDS.has(inA.kind ?? '')) return !inA.isLabel && !inB.isLabel;
  if (isValue(inA.term) || isValue(inB.term)) return areRivalValues(a, inA, b, inB);
  const preposition = prepositionOf(inA);
  if (preposition === 'for' || isListed(a, inA) || isListed(b, inB)) return false;
  if (inA.kind && inA.kind === inB.kind) return standAlike(a, inA, b, inB);
  if (a.subject.length === 0 || preposition !== prepositionOf(inB)) return false;

  const areNames = inA.isName && inB.isName;
  if (isWholePredicate(a, inA) && isWholePredicate(b, inB)) {
    const attributes = a.subject.filter(({ term }) => ATTRIBUTES.has(term));
    return attributes.some(({ term }) => areNames || TAKES_PLAIN_WORD.test(term));
  }
  // "Is a Go service" conflicts with "is a Python service".
  if (isInDefinition(a, inA) && isInDefinition(b, inB)) return areNames;
  const verb = before(a, inA) ?? '';
  return areNames && !!preposition && verb === before(b, inB) && EXCLUSIVE_VERBS.has(verb);
}

function areRivalValues(a: Claim, inA: Part, b: Claim, inB: Part): boolean {
  if (inA.isLabel || inB.isLabel || refines(inA.term, inB.term)) return false;
  // A port can look like a year.
  const isBare = ({ kind }: Part): boolean => /^(?:number|year|ordinal)$/.test(kind ?? '');
  if (inA.kind === inB.kind) return !isBare(inA) || standAlike(a, inA, b, inB);
  return isBare(inA) && isBare(inB) && before(a, inA) === before(b, inB) && a.parts.length === b.parts.length;
}

/** Returns whether the part is all that follows "is". */
function isWholePredicate(claim: Claim, part: Part): boolean {
  return (
    claim.parts[claim.subject.length] === part &&
    /^(?:is|are)$/.test(part.lead.at(-1) ?? '') &&
    wholeName(claim, part).at(-1) === claim.parts.at(-1) &&
    !/(?:ed|ing)$/.test(part.written)
  );
}

const before = (claim: Claim, part: Part): string | undefined => termBeside(claim, part, -1);
const prepositionOf = ({ lead }: Part): string | undefined => lead.findLast((word) => PREPOSITION.test(word));

/** Returns whether the part is among the words right after "is a". */
function isInDefinition({ parts, subject }: Claim, part: Part): boolean {
  const [first, ...rest] = parts.slice(subject.length, parts.indexOf(part) + 1);
  return /^(?:is|was) an?$/.test(first?.lead.join(' ') ?? '') && rest.every(({ lead }) => lead.length === 0);
}

function isDay({ parts }: Claim, part: Part): boolean {
  return isValue(part.term) && [-1, 1].some((step) => parts[parts.indexOf(part) + step]?.kind === 'month');
}

/**
 * Returns whether the part is one of several, as in "Node and Python", or an addition, as after "also" or "supports".
 */
function isListed(claim: Claim, part: Part): boolean {
  const next = claim.parts[claim.parts.indexOf(wholeName(claim, part).at(-1)!) + 1];
  return (
    claim.parts.some(({ lead }) => lead.includes('also')) ||
    OPEN_VERBS.has(before(claim, part) ?? '') ||
    part.lead.includes('and') ||
    (!!next && (next.term === 'or' || (next.lead.includes('and') && (next.isName || !!next.kind))))
  );
}
