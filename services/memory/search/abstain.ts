export interface Evidence {
  /** This is null if the vector search did not find the memory. */
  cosine: number | null;
  /** This is the share of the query's words that the memory holds. */
  coverage: number;
  /** This is the same share, with each word weighted by its rarity. */
  weight: number;
  /**
   * This is the BM25 score in units of one rare word. Unlike a count of shared words, it does not grow with a text's
   * length.
   */
  rareWords: number;
  /** This is true if the memory holds an identifier from the query that few other memories do. */
  named: boolean;
  isCommit: boolean;
  isShortNote: boolean;
  /** This is true if the query names one of the memory's tags. */
  tagged: boolean;
}

export interface Judgement {
  insufficient: boolean;
  bestCosine: number | null;
  bestCoverage: number;
  reason: string;
}

export interface EvidenceThreshold {
  minCosine: number;
  vectorsComplete: boolean;
}

const HIGH_COVERAGE = 0.75;
const HALF_COVERAGE = 0.5;
/** If half of the words are shared, this share of the usual cosine is enough. */
const SUPPORTED_COSINE_SHARE = 0.85;
/** A commit message that is below all three limits is a chance match. */
const CHANCE_COMMIT = { weight: 0.35, rareWords: 2, closeness: 0.4 };

/** Rescales a cosine, so that the lowest that counts as evidence is 0 and an identical text is 1. */
export const closenessOf = (cosine: number, { minCosine }: EvidenceThreshold): number =>
  (cosine - minCosine) / (1 - minCosine);

/**
 * Recognises a chance match. Among thousands of short commit messages, some are close to any query that shares a word
 * with them.
 */
export function isChanceCommit(
  { isCommit, cosine, weight, rareWords, named }: Evidence,
  threshold: EvidenceThreshold,
): boolean {
  return (
    isCommit &&
    !named &&
    weight < CHANCE_COMMIT.weight &&
    rareWords < CHANCE_COMMIT.rareWords &&
    closenessOf(cosine ?? 0, threshold) < CHANCE_COMMIT.closeness
  );
}

/**
 * Decides whether anything answers the query, which is stage 6. It uses absolute signals, because the best fused score
 * is always 1.
 */
export function judge(all: Evidence[], threshold: EvidenceThreshold): Judgement {
  const { minCosine, vectorsComplete } = threshold;
  const evidence = all.filter((it) => !isChanceCommit(it, threshold));
  const cosines = evidence.flatMap(({ cosine }) => cosine ?? []);
  const bestCosine = cosines.length > 0 ? Math.max(...cosines) : null;
  const bestCoverage = Math.max(0, ...evidence.map(({ coverage }) => coverage));
  const isSupported = ({ cosine, coverage, tagged }: Evidence): boolean =>
    coverage >= HALF_COVERAGE && (tagged || !vectorsComplete || (cosine ?? 0) >= minCosine * SUPPORTED_COSINE_SHARE);

  let reason: string | undefined;
  if (bestCosine !== null && bestCosine >= minCosine) reason = 'a memory is close in meaning';
  else if (bestCoverage >= HIGH_COVERAGE) reason = "a memory holds most of the query's words";
  else if (evidence.some(isSupported)) reason = "a memory holds half of the query's words";
  return {
    insufficient: !reason,
    bestCosine,
    bestCoverage,
    reason: reason ?? "no memory is close in meaning or holds enough of the query's words",
  };
}
