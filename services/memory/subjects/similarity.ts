// Similarity can say that two notes are on the same subject. Only a reader can say that one replaces the other.

/** Each rare word that two short notes share adds this much to their cosine. */
const RARE_WORD = 0.08;
/** A note of up to this many words says one thing. Longer notes share words by chance, and resemble each other more. */
const SHORT_NOTE = 14;
const LONG_NOTE = 80;
/** The score must be this far from the model's minimum cosine towards 1, for a short note and for a long one. */
const MIN_CLOSENESS = { short: 0.04, long: 0.45 };
/** A note gains this weight for also being near the query, starting at this share of the minimum cosine. */
const QUERY = { weight: 0.4, from: 0.6 };
/** Notes that are written in one sitting usually add to each other, so they must be this much more alike. */
const ONE_SITTING = { milliseconds: 3_600_000, margin: 0.1 };
/** A note that answers a query is about to be acted on, so a missed change costs more than a needless line. */
const ANSWERING_MARGIN = -0.07;
/** Without vectors, two notes must have this share of their words in common. */
const MIN_OVERLAP = 0.5;

export interface Comparison {
  /** This is null if one of the two has no vector. */
  cosine: number | null;
  /** This is the other note's cosine to the query that is being answered, if it is known. */
  queryCosine?: number;
  /** This holds the rarity of each shared word, from 0 to 1. */
  rarities: number[];
  /** These are the numbers of distinct words in the two notes. */
  sizes: [number, number];
  /** This is set if the other note is the later one. */
  laterByMs?: number;
  /** This is true if the first note answers a query. */
  isAnswering?: boolean;
}

/** Returns more than 0 if two notes seem to be on the same subject. A higher value is more certain. */
export function similarityOf(comparison: Comparison, minCosine: number): number {
  const { cosine, queryCosine = 0, rarities, sizes, laterByMs = Infinity, isAnswering } = comparison;
  const [shorter, longer] = [Math.min(...sizes), Math.max(...sizes)];
  if (cosine === null) {
    const overlap = rarities.length / Math.sqrt(shorter * longer);
    return rarities.length >= 2 && overlap >= MIN_OVERLAP ? overlap : 0;
  }
  const byChance = Math.min(1, SHORT_NOTE / Math.sqrt(shorter * longer));
  const words = RARE_WORD * byChance * rarities.reduce((sum, rarity) => sum + rarity, 0);
  const score = cosine + words + QUERY.weight * Math.max(0, queryCosine - QUERY.from * minCosine);
  const length = Math.min(1, Math.max(0, longer - SHORT_NOTE) / (LONG_NOTE - SHORT_NOTE));
  const least = MIN_CLOSENESS.short + length * (MIN_CLOSENESS.long - MIN_CLOSENESS.short);
  const margin = laterByMs < ONE_SITTING.milliseconds ? ONE_SITTING.margin : isAnswering ? ANSWERING_MARGIN : 0;
  return Math.max(0, score - margin - (minCosine + least * (1 - minCosine)));
}

export function rarityOf(holders: number, size: number): number {
  const idf = (count: number): number => Math.log(1 + (Math.max(size - count, 0) + 0.5) / (count + 0.5));
  // A shared word is in at least two memories, so that counts as the rarest.
  return Math.min(1, idf(holders) / idf(2));
}
