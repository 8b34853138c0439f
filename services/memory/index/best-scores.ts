/** Keeps the top scores in a min-heap. Of two equal scores, the one with the larger key wins. */
export class BestScores {
  /** A score below this cannot enter the heap, so a hot loop can skip it. */
  least = -Infinity;
  private readonly keys: Float64Array;
  private readonly scores: Float64Array;

  constructor(private readonly count: number) {
    this.keys = new Float64Array(count).fill(-Infinity);
    this.scores = new Float64Array(count).fill(-Infinity);
  }

  offer(key: number, score: number): void {
    const { keys, scores, count } = this;
    if (!this.isWorse(0, key, score)) return;
    let place = 0;
    for (let child = 1; child < count; child = 2 * place + 1) {
      if (child + 1 < count && this.isWorse(child + 1, keys[child]!, scores[child]!)) child++;
      if (!this.isWorse(child, key, score)) break;
      keys[place] = keys[child]!;
      scores[place] = scores[child]!;
      place = child;
    }
    keys[place] = key;
    scores[place] = score;
    this.least = scores[0]!;
  }

  /** Returns the entries, best first. */
  entries(): { key: number; score: number }[] {
    const entries = [];
    for (let place = 0; place < this.count; place++)
      if (this.keys[place] !== -Infinity) entries.push({ key: this.keys[place]!, score: this.scores[place]! });
    return entries.sort((a, b) => b.score - a.score || b.key - a.key);
  }

  private isWorse(place: number, key: number, score: number): boolean {
    const own = this.scores[place]!;
    return own < score || (own === score && this.keys[place]! < key);
  }
}

/** Returns the top entries, best first. Of two equal scores, the later written wins. */
export function bestOf(scores: Map<number, number>, count: number): [key: number, score: number][] {
  const best = new BestScores(count);
  scores.forEach((score, key) => best.offer(key, score));
  return best.entries().map(({ key, score }) => [key, score]);
}
