import { citeSource, type AnchorVerdict, type Source } from '#contracts';

/** The mark says who set it, so that it is still known for what it is after an export and an import. */
const SIGNATURE = / \(found by verify at [\da-f]{8}\)$/;
const REASON_LENGTH = 900;

export function isVerifyMark(staleReason: string | null): boolean {
  return SIGNATURE.test(staleReason ?? '');
}

export function verifyMark(sources: Source[], stale: AnchorVerdict[], commit: string): string {
  const causes = stale.map(
    ({ index, state }) => `${citeSource(sources[index]!)} ${state === 'missing' ? 'is gone' : 'has changed'}`,
  );
  return `${causes.join('; ').slice(0, REASON_LENGTH).toWellFormed()} (found by verify at ${commit.slice(0, 8)})`;
}

/** The part of a fingerprint that stands for the code itself, and so survives a move. */
export function digestOf({ fingerprint }: { fingerprint?: string }): string {
  return fingerprint?.split('.')[0] ?? '';
}

export function digestsOf(sources: Source[]): string {
  return sources.map(digestOf).filter(Boolean).join();
}

export function anchorKey(source: Source): string {
  return `${digestOf(source)} ${source.path}`;
}
