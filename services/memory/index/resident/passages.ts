import { BestScores } from '../best-scores.ts';
import { isFiltered, type Scope } from '../scope.ts';
import { LATER_PASSAGE_DISCOUNT, type VectorHit } from '../search-index.ts';
import type { Documents } from './documents.ts';
import { PackedVectors } from './packed-vectors.ts';
import { grown, RowSet } from './row-set.ts';

const NONE = -1;
/**
 * This sets how many passages are scored for each wanted memory. A larger project needs a longer shortlist for the same
 * recall.
 */
const SHORTLIST = { least: 20, perRootOfPassages: 0.04 };
/**
 * Signs are compared in this share of the dimensions, because the query's smaller values add more noise than signal.
 */
const COMPARED_SHARE = 1 / 2;

/**
 * Holds the vectors of one project's passages. A `row` is a version's row in `Documents`, and a `passage` is a row of
 * the vectors.
 */
export class Passages {
  private vectors?: PackedVectors;
  private readonly current = new RowSet();
  private rows = new Int32Array();
  private chunks = new Int32Array();
  /**
   * A version's passages form a linked list, starting from its last. In `lastOfRow`, 0 means none, so each passage is
   * stored plus one.
   */
  private lastOfRow = new Int32Array();
  private before = new Int32Array();

  constructor(private readonly documents: Documents) {}

  get bytes(): number {
    return (this.vectors?.bytes ?? 0) + 3 * this.rows.byteLength + this.lastOfRow.byteLength;
  }

  has(row: number): boolean {
    return this.lastOf(row) !== NONE;
  }

  add(row: number, chunk: number, vector: Float32Array): void {
    // A passage can arrive twice, because a job whose lease ran out is done again.
    if (this.passageOf(row, chunk) !== NONE) return;
    const passage = (this.vectors ??= new PackedVectors(vector.length)).add(vector);
    if (passage >= this.rows.length) {
      this.rows = grown(this.rows, passage + 1);
      this.chunks = grown(this.chunks, passage + 1);
      this.before = grown(this.before, passage + 1);
    }
    if (row >= this.lastOfRow.length) this.lastOfRow = grown(this.lastOfRow, row + 1);
    this.rows[passage] = row;
    this.chunks[passage] = chunk;
    this.before[passage] = this.lastOf(row);
    this.lastOfRow[row] = passage + 1;
    if (this.documents.columns.isCurrent[row]) this.current.add(passage);
  }

  retire(row: number): void {
    for (let passage = this.lastOf(row); passage !== NONE; passage = this.before[passage]!)
      this.current.delete(passage);
  }

  /** Returns the passages of the memories in a scope. */
  select(scope: Scope): RowSet {
    if (!isFiltered(scope)) return this.current;
    const passages = new RowSet(this.vectors?.size);
    this.documents.forEachInScope(scope, (row) => {
      for (let passage = this.lastOf(row); passage !== NONE; passage = this.before[passage]!) passages.add(passage);
    });
    return passages;
  }

  /** Returns the passages that are worth scoring in order to find `limit` memories. */
  shortlist(query: Float32Array, among: RowSet, limit: number): Int32Array {
    const count = limit * Math.max(SHORTLIST.least, Math.ceil(SHORTLIST.perRootOfPassages * Math.sqrt(among.size)));
    return this.vectors?.shortlist(query, among, count, COMPARED_SHARE) ?? new Int32Array();
  }

  /** Returns the memories of these passages that are nearest to the query, best first. */
  nearest(query: Float32Array, passages: Int32Array, limit: number): VectorHit[] {
    if (!this.vectors) return [];
    const cosines = this.vectors.cosines(query, passages);
    // A long memory has many passages near the same query, so more may be needed to reach enough memories.
    for (let taken = limit; ; taken *= 4) {
      const hits = this.bestMemories(passages, cosines, taken);
      if (hits.length >= limit || taken >= passages.length) return hits.slice(0, limit);
    }
  }

  openingOf(row: number): Float32Array | undefined {
    const passage = this.passageOf(row, 0);
    return passage === NONE ? undefined : this.vectors?.vectorAt(passage);
  }

  /** Returns the query's cosine to the first passage of each row that is embedded, by doc. */
  cosinesToOpenings(query: Float32Array, rows: number[]): [doc: number, cosine: number][] {
    const openings = Int32Array.from(rows.map((row) => this.passageOf(row, 0)).filter((passage) => passage !== NONE));
    const cosines = this.vectors?.cosines(query, openings) ?? [];
    return Array.from(cosines, (cosine, index) => [this.docOf(openings[index]!), cosine]);
  }

  private bestMemories(passages: Int32Array, cosines: Float64Array, taken: number): VectorHit[] {
    const best = new BestScores(taken);
    for (let index = 0; index < passages.length; index++) {
      if (cosines[index]! < best.least) continue;
      const passage = passages[index]!;
      const closeness = cosines[index]! - (this.chunks[passage]! > 0 ? LATER_PASSAGE_DISCOUNT : 0);
      // The row leads in the key, so that of two equals the later written wins.
      best.offer(this.rows[passage]! * passages.length + index, closeness);
    }
    const hits = new Map<number, VectorHit>();
    for (const { key, score: closeness } of best.entries()) {
      const index = key % passages.length;
      const doc = this.docOf(passages[index]!);
      if (!hits.has(doc))
        hits.set(doc, { doc, chunk: this.chunks[passages[index]!]!, cosine: cosines[index]!, closeness });
    }
    return [...hits.values()];
  }

  private docOf(passage: number): number {
    return this.documents.columns.doc[this.rows[passage]!]!;
  }

  private lastOf(row: number): number {
    return row < this.lastOfRow.length ? this.lastOfRow[row]! - 1 : NONE;
  }

  private passageOf(row: number, chunk: number): number {
    let passage = this.lastOf(row);
    while (passage !== NONE && this.chunks[passage] !== chunk) passage = this.before[passage]!;
    return passage;
  }
}
