import { citeSource, type AnchorVerdict, type Source } from '#contracts';

/** The mark ends in this signature, so that it is still recognised as set by `verify` after an export and an import. */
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

/** Returns the part of a fingerprint that hashes the code itself, and so stays the same when the code moves. */
export function digestOf({ fingerprint }: { fingerprint?: string }): string {
  return fingerprint?.split('.')[0] ?? '';
}

export function digestsOf(sources: Source[]): string {
  return sources.map(digestOf).filter(Boolean).join();
}

export function anchorKey(source: Source): string {
  return `${digestOf(source)} ${source.path}`;
}
