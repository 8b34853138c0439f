import { absentFrom, covers, isSpecific, reversesRoles } from './alignment.ts';
import type { Claim, Part } from './claim.ts';
import { areOpposites } from './vocabulary.ts';

const SAME_EVENT = { cosine: 0.5, otherWords: 2 };

/** Whether `claim` denies what `other` asserts. */
export function denies(claim: Claim, other: Claim): boolean {
  const denials = new Set(claim.parts.flatMap(({ denial }) => denial ?? []));
  return [...denials].some((denial) => {
    const scope = claim.parts.filter((part) => part.denial === denial);
    const { clause, sentence } = scope[0]!;
    // Two negations in one clause may cancel: "do not merge if the tests do not pass".
    if (
      claim.parts.some(
        (part) => part.clause === clause && part.denial && part.denial !== denial && !part.lead.includes('and'),
      )
    )
      return false;
    const echoes = other.parts.filter(({ term }) => scope.some((part) => part.term === term));
    if (echoes.length === 0 || echoes.some((echo) => echo.denial)) return false;
    if (echoes.every(({ isCondition }) => isCondition) && !scope[0]!.isCondition) return false;
    // A reason that follows is no part of what is denied.
    const statement = claim.parts.filter((part) => part.sentence === sentence && part.clause <= clause);
    if (absentFrom(other, scope).some((part) => oppositeOf(part, other, claim))) return false;
    if (statement.length < 2) return false;
    if (scope[0]!.isCondition && claim.terms.size !== other.terms.size) return false;
    // "Without" only qualifies what is said, so the rest must be the same.
    if (
      scope[0]!.lead.includes('without') &&
      (scope[0] === statement[0] || absentFrom(other, claim.parts).length + absentFrom(claim, other.parts).length > 0)
    )
      return false;
    if (!other.terms.has(scope[0]!.term)) return false;
    if (covers(other, claim, statement)) return true;
    // "Use mocks" and "never use mocks here" pull apart. To deny one event leaves room for a vaguer one.
    return !claim.isEvent && absentFrom(other, scope).length <= scope.length / 2 && covers(claim, other, other.parts);
  });
}

/** One event can be told in other words, if it ends on the same thing and the embedding model vouches for it. */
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

/** Whether the two say the same but for one word and its opposite. */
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
    !(shorter.isAnyone && longer.isAnyone && describes(part)) &&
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

/** The opposite of a part of `own`, among the words that only `other` has. */
export function oppositeOf(part: Part, other: Claim, own: Claim): Part | undefined {
  return absentFrom(own, other.parts).find((candidate) => areOpposites(part, candidate));
}
