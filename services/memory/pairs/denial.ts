import { absentFrom, covers, isSpecific, reversesRoles } from './alignment.ts';
import type { Claim, Part } from './claim.ts';
import { areOpposites } from './vocabulary.ts';

const SAME_EVENT = { cosine: 0.5, otherWords: 2 };

/** Returns whether `claim` denies what `other` asserts. */
export function denies(claim: Claim, other: Claim): boolean {
  const denials = new Set(claim.parts.flatMap(({ denial }) => denial ?? []));
  return [...denials].some((denial) => {
    const scope = claim.parts.filter((part) => part.denial === denial);
    const head = scope[0]!;
    // A reason that follows is no part of what is denied.
    const statement = claim.parts.filter(({ sentence, clause }) => sentence === head.sentence && clause <= head.clause);
    if (statement.length < 2 || mayBeCancelled(head, claim) || !asserts(other, scope)) return false;
    // "Never disable" agrees with "enable".
    if (absentFrom(other, scope).some((part) => oppositeOf(part, other, claim))) return false;
    // "Without" and "if not" only qualify what is said, so the rest must be the same.
    if (head.isCondition || head.lead.includes('without'))
      return (
        head !== statement[0] && claim.terms.size === other.terms.size && absentFrom(other, claim.parts).length === 0
      );
    if (covers(other, claim, statement)) return true;
    // "Use mocks" conflicts with "never use mocks here". But denying one event does not deny a vaguer one.
    return !claim.isEvent && absentFrom(other, scope).length <= scope.length / 2 && covers(claim, other, other.parts);
  });
}

/** Returns whether another negation in the same clause may cancel this one: "do not merge if the tests do not pass". */
function mayBeCancelled(head: Part, { parts }: Claim): boolean {
  return parts.some(
    ({ clause, denial, lead }) => clause === head.clause && denial && denial !== head.denial && !lead.includes('and'),
  );
}

/** Returns whether the claim has the first of these words, denies none of them, and does not merely suppose them. */
function asserts({ parts, terms }: Claim, scope: Part[]): boolean {
  const echoes = parts.filter(({ term }) => scope.some((part) => part.term === term));
  return (
    terms.has(scope[0]!.term) &&
    echoes.every(({ denial }) => !denial) &&
    (scope[0]!.isCondition || echoes.some(({ isCondition }) => !isCondition))
  );
}

/** Returns whether `claim` denies an event in other words. Both must end on the same word, and have close vectors. */
export function deniesEvent(claim: Claim, other: Claim, cosine: number): boolean {
  if (!claim.isEvent || !other.isEvent || claim.negations === 0 || other.negations > 0 || cosine < SAME_EVENT.cosine)
    return false;
  const [missing, extra] = [absentFrom(other, claim.parts), absentFrom(claim, other.parts)];
  return (
    missing.length <= Math.min(SAME_EVENT.otherWords, claim.parts.length - missing.length) &&
    !missing.some((part) => isSpecific(part) || oppositeOf(part, other, claim)) &&
    !extra.some(({ isName, isLabel }) => isName || isLabel) &&
    !claim.parts.some(({ lead }) => lead.includes('without')) &&
    other.terms.has(claim.words.at(-1)!) &&
    !reversesRoles(claim, other)
  );
}

/** Returns whether the two say the same except for one word and its opposite. */
export function opposes(shorter: Claim, longer: Claim): boolean {
  const pairs = absentFrom(longer, shorter.parts).flatMap((part) => {
    const opposite = oppositeOf(part, longer, shorter);
    return opposite ? [[part, opposite] as const] : [];
  });
  if (pairs.length !== 1) return false;
  const [part, opposite] = pairs[0]!;
  // "Public buckets are logged" and "private buckets are logged" are about different things.
  const picksOut = (word: Part, { subject }: Claim): boolean =>
    word.isCondition || word.isName || subject.includes(word) || word.lead.some((small) => /^(?:for|of)$/.test(small));
  // "Uninstall" and "unpacking" undo; they do not deny.
  const undoes = (word: Part, { parts }: Claim): boolean =>
    word.written.startsWith('un') && (parts[0] === word || word.written.endsWith('ing'));
  if (undoes(part, shorter) || undoes(opposite, longer)) return false;
  return (
    !(shorter.isIndefiniteEvent && longer.isIndefiniteEvent && describes(part)) &&
    shorter.negations === longer.negations &&
    !part.denial === !opposite.denial &&
    !picksOut(part, shorter) &&
    !picksOut(opposite, longer) &&
    covers(longer, shorter, shorter.parts, [part, opposite])
  );
}

/** "A small job is running" and "a big job is running" can be two jobs, and so can one going up and one going down. */
const describes = ({ term, lead }: Part): boolean =>
  /^(?:up|down)$/.test(term) || /^(?:an?|the)$/.test(lead.at(-1) ?? '');

/** Returns the opposite of a part of `own`, among the words that only `other` has. */
export function oppositeOf(part: Part, other: Claim, own: Claim): Part | undefined {
  return absentFrom(own, other.parts).find((candidate) => areOpposites(part, candidate));
}
