const RESAMPLES = 10_000;
const SEED = 0x5eed;
// These are looked up once, since reading a global in a VM context, such as a test's, costs far more than a draw.
const { floor, imul } = Math;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: (number | boolean)[]): number => sum(values.map(Number)) / values.length;

/** Uses the nearest rank, so the result is always one of the values. */
export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)]!;
}

/** The exact two-sided McNemar test: how likely a fair coin is to split the items that changed so unevenly. */
export function mcNemar(gained: number, lost: number): number {
  if (Math.abs(gained - lost) <= 1) return 1;
  const changed = gained + lost;
  // The sum is done in logarithms, since 2^-changed underflows to zero from about a thousand items on.
  let logTerm = -changed * Math.LN2;
  let tail = 0;
  for (let heads = 0; heads <= Math.min(gained, lost); heads++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((changed - heads) / (heads + 1));
  }
  return Math.min(1, 2 * tail);
}

/**
 * Returns the 95% percentile bootstrap interval of the mean. Pass one value for each item, since repeats are not
 * independent.
 */
export function bootstrapInterval(values: number[]): { low: number; high: number } {
  const random = seededRandom(SEED);
  // The values are sorted, so that the result does not depend on the order of the items.
  const sorted = values.toSorted((a, b) => a - b);
  const means = Array.from({ length: RESAMPLES }, () => {
    let total = 0;
    for (let drawn = 0; drawn < sorted.length; drawn++) total += sorted[floor(random() * sorted.length)]!;
    return total / sorted.length;
  });
  return { low: percentile(means, 0.025), high: percentile(means, 0.975) };
}

/** This is Mulberry32, since Math.random takes no seed. */
function seededRandom(seed: number): () => number {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}
