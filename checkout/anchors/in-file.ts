import type { Code, Lines, Span } from './code.ts';
import { CONTEXT_WIDTHS, copiesOf, samplingOf, SIGNIFICANT_DEPTH, type Copy, type Fingerprint } from './fingerprint.ts';

/** A span that contains this share of the region's samples counts as an edited form of the region. */
export const MIN_SIMILARITY = 0.5;

export interface FuzzyMatch extends Span {
  share: number;
  /** True if the region's last tokens were edited, so that its end is a guess. */
  isOpenEnded?: boolean;
}

/** Finds the unchanged region, and tells it apart from other copies of the same text. */
export function findIntact(print: Fingerprint, code: Code): Copy | undefined {
  const copies = copiesOf(print, code);
  if (print.kind === 'text' || copies.length === 0) return copies[0];
  const bestMatch = bestPlaced(copies.filter((copy) => beatsOtherCopies(print, copy)));
  if (bestMatch && Math.min(bestMatch.before, bestMatch.after) >= SIGNIFICANT_DEPTH) {
    // Deep within repetitive text several copies have the same surroundings, and only their order tells them apart.
    const inOrder = copies.length === print.copies ? copies[print.ordinal] : undefined;
    return inOrder && depthOf(inOrder) === depthOf(bestMatch) ? inOrder : bestMatch;
  }
  // If one copy is gone and no remaining copy has the region's context, the region is the one that was removed.
  if (!bestMatch && copies.length < print.copies) return undefined;
  const copy = bestMatch ?? (copies.length === print.copies ? copies[print.ordinal] : bestPlaced(copies));
  const gaps = gapsOf(print, code);
  const [gap] = gaps;
  if (!copy || !gap || gaps.some(({ from, to }) => copy.from < to && copy.to > from)) return copy;
  // The copy lies outside the region's old place. So the region has moved, unless that place holds an edited form of
  // it.
  const isCommonplace = !print.distinctive || copies.length < print.copies;
  return isCommonplace || shareWithin(print, code, gap) >= MIN_SIMILARITY ? undefined : copy;
}

export const depthOf = ({ before, after }: Copy): number => before + after;

function beatsOtherCopies({ twinBefore, twinAfter }: Fingerprint, { before, after }: Copy): boolean {
  return (before > twinBefore && before >= SIGNIFICANT_DEPTH) || (after > twinAfter && after >= SIGNIFICANT_DEPTH);
}

export function bestPlaced<Found extends Copy>(copies: Found[]): Found | undefined {
  return copies.reduce<Found | undefined>(
    (best, copy) => (best && depthOf(best) >= depthOf(copy) ? best : copy),
    undefined,
  );
}

/** Returns the span between the region's old neighbours, which is empty if the region was cut out. */
export function findGap(print: Fingerprint, code: Code): Span | undefined {
  return gapsOf(print, code)[0];
}

/** There are several gaps if the context on one side is not unique. The narrowest comes first. */
function gapsOf(print: Fingerprint, code: Code): Span[] {
  if (print.kind === 'text') return [{ from: 0, to: code.length }];
  const starts = edgesOf(print.before, code, 'before');
  const ends = edgesOf(print.after, code, 'after');
  if (starts.length !== 1 && ends.length !== 1) return [];
  return starts
    .flatMap((from) => ends.map((to) => ({ from, to })))
    .filter(({ from, to }) => from <= to && to - from <= 3 * print.length + 100)
    .sort((a, b) => a.to - a.from - (b.to - b.from));
}

/** Returns the positions next to the widest context that still matches on one side. */
function edgesOf(hashes: number[], code: Code, side: 'before' | 'after'): number[] {
  for (let depth = hashes.length - 1; depth >= 0; depth--) {
    const [hash, width] = [hashes[depth]!, CONTEXT_WIDTHS[depth]!];
    const edges = code.find(hash, width).map((at) => (side === 'before' ? at + width : at));
    // A region near the start or the end of its file was hashed with a shorter context.
    for (let short = 0; short < width && short <= code.length; short++) {
      const at = side === 'before' ? short : code.length - short;
      if (hash === (side === 'before' ? code.hash(0, at) : code.hash(at, code.length))) edges.push(at);
    }
    if (edges.length > 0) return edges;
  }
  return [];
}

export function shareWithin(print: Fingerprint, code: Code, { from, to }: Span): number {
  const { width } = samplingOf(print.length);
  const present = new Set<number>();
  for (let at = from; at + width <= to; at++) present.add(code.hash(at, at + width));
  return print.samples.filter((sample) => present.has(sample)).length / (print.samples.length || 1);
}

/** Returns the span that most resembles the region without being a copy of it, if any resembles it enough. */
export function findFuzzyMatch(print: Fingerprint, code: Code): FuzzyMatch | undefined {
  if (print.kind === 'text') {
    const whole = { from: 0, to: code.length };
    const share = shareWithin(print, code, whole);
    return share >= MIN_SIMILARITY && code.length <= 3 * print.length ? { ...whole, share } : undefined;
  }
  const { width, offsets } = samplingOf(print.length);
  const inTwin = new Uint8Array(code.length);
  for (const { from, to } of copiesOf(print, code)) inTwin.fill(1, from, to);
  // Each sample that is found votes for where the region starts. An edit shifts the later votes a little.
  const votes = offsets
    .flatMap((offset, sample) =>
      code
        .find(print.samples[sample] ?? -1, width)
        .filter((at) => !inTwin[at])
        .slice(0, 50)
        .map((at) => ({ sample, start: at - offset })),
    )
    .sort((a, b) => a.start - b.start);
  let best: typeof votes = [];
  for (const [index, { start }] of votes.entries()) {
    const agreeing = new Map<number, (typeof votes)[number]>();
    for (let next = index; next < votes.length && votes[next]!.start - start <= print.length / 2 + 4; next++) {
      if (!agreeing.has(votes[next]!.sample)) agreeing.set(votes[next]!.sample, votes[next]!);
    }
    if (agreeing.size > best.length) best = [...agreeing.values()].sort((a, b) => a.sample - b.sample);
  }
  const share = best.length / (offsets.length || 1);
  if (share < MIN_SIMILARITY) return undefined;
  const from = Math.max(0, best[0]!.start);
  const last = best.at(-1)!;
  const to = Math.min(code.length, Math.max(from + 1, last.start + print.length));
  return { from, to, share, isOpenEnded: last.sample < offsets.length - 1 };
}

/** Returns the lines of a span, with the blank lines that the region had at its edges if they are still there. */
export function rangeOf(print: Fingerprint, code: Code, span: Span): Partial<Lines> {
  if (print.kind !== 'lines') return {};
  const { startLine, endLine } = code.linesOf(span);
  const padded = {
    startLine: Math.max(1, startLine - print.blankAbove),
    endLine: Math.min(code.lineCount, endLine + print.blankBelow),
  };
  const { from, to } = code.spanOf(padded);
  return {
    startLine: from < span.from ? startLine : padded.startLine,
    endLine: to > span.to ? endLine : padded.endLine,
  };
}
