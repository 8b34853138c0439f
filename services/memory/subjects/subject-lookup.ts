import type { OpenIndexes } from '../index/indexes.ts';
import type { Backlog } from '../index/jobs.ts';
import type { Scope } from '../index/scope.ts';
import type { Candidate, VectorHit } from '../index/search-index.ts';
import type { VersionRow } from '../memories/version-table.ts';
import { similarityOf, rarityOf } from './similarity.ts';

/** Commits and documents may be nine in ten of the nearest, so more are read where the first few hold too few notes. */
const NEAREST = { first: 20, most: 100 };
const BY_WORDS = 30;
const COMPARED = 6;
const MAX_LATER = 3;
/** A further later note is kept only if its similarity is at least this share of the best one's. */
const SHARE_OF_BEST = 0.5;
const MAX_SHARED_WORDS = 40;

/** Describes a memory whose subject is looked up. */
export interface Subject extends Pick<Candidate, 'doc' | 'id' | 'sequence' | 'statedAt'> {
  words: string[];
}

export interface QueryContext {
  /** This holds each memory's cosine to the query that is being answered, by doc. */
  queryCosines?: Map<number, number>;
  /** These notes were just written, and may still lack their vectors. */
  unembedded?: Backlog['docs'];
  /** This is true if the memories are results of that query. */
  isAnswering?: boolean;
}

type Side = 'earlier' | 'later';
type Neighbour = Subject & { similarity: number };

/** Finds, for one request and from the indexes alone, the notes on the same subject as a memory. */
export class SubjectLookup {
  private readonly unrelated = new Set<string>();

  constructor(
    private readonly indexes: Pick<OpenIndexes, 'texts' | 'passages'>,
    private readonly scope: Scope,
    private readonly minCosine: number,
    private readonly around: QueryContext,
  ) {}

  /**
   * Remembers the pairs that a person has marked as unrelated. For a session note, that mark is only in the note's own
   * row.
   */
  learnFrom(rows: VersionRow[]): void {
    for (const { type, fromId, toId } of rows.flatMap(({ relations }) => relations))
      if (type === 'unrelated_to') this.unrelated.add(`${fromId} ${toId}`).add(`${toId} ${fromId}`);
  }

  areUnrelated(a: { id: string }, b: { id: string }): boolean {
    return this.unrelated.size > 0 && this.unrelated.has(`${a.id} ${b.id}`);
  }

  /**
   * Returns the later notes, each with the memory that led to it. It follows two steps, since a second change may share
   * words only with the first.
   */
  async later(subject: Subject): Promise<{ note: Subject; after: Subject }[]> {
    const later: { note: Subject; after: Subject }[] = [];
    for (let after: Subject | undefined = subject; after && later.length < MAX_LATER;) {
      const vector = await this.indexes.passages.openingOf(after.doc);
      const near = await this.neighbours(after, vector, 'later', after === subject && this.around.isAnswering);
      const kept = near.filter(
        (note) =>
          note.similarity >= SHARE_OF_BEST * near[0]!.similarity &&
          !later.some((known) => known.note.doc === note.doc) &&
          !this.areUnrelated(subject, note),
      );
      for (const note of kept.slice(0, MAX_LATER - later.length)) later.push({ note, after });
      after = after === subject ? kept[0] : undefined;
    }
    return later.sort(({ note: a }, { note: b }) => b.statedAt - a.statedAt || b.doc - a.doc);
  }

  /** Returns the earlier or the later notes that seem to be on a memory's subject, the most similar first. */
  async neighbours(
    subject: Subject,
    vector: Float32Array | undefined,
    side: Side,
    isAnswering?: boolean,
  ): Promise<Neighbour[]> {
    const { texts } = this.indexes;
    const { notes, hits } = await this.nearestNotes(subject, vector, side);
    if (notes.length === 0) return [];
    const words = await texts.wordsOf(notes.map(({ doc }) => doc));
    const compared = notes.map((note) => {
      const others = words.get(note.doc) ?? [];
      const held = new Set(others);
      return { note, others, shared: subject.words.filter((word) => held.has(word)).slice(0, MAX_SHARED_WORDS) };
    });
    const { holders, size } = await texts.count([...new Set(compared.flatMap(({ shared }) => shared))]);
    return compared
      .map(({ note: { doc, id, sequence, statedAt }, others, shared }): Neighbour => {
        const comparison = {
          cosine: hits.find((hit) => hit.doc === doc)?.cosine ?? null,
          queryCosine: this.around.queryCosines?.get(doc),
          rarities: shared.map((word) => rarityOf(holders.get(word)!, size)),
          sizes: [subject.words.length, others.length] as [number, number],
          isAnswering,
          laterByMs: side === 'later' ? statedAt - subject.statedAt : undefined,
        };
        return { doc, id, sequence, statedAt, words: others, similarity: similarityOf(comparison, this.minCosine) };
      })
      .filter(({ similarity }) => similarity > 0)
      .sort((a, b) => b.similarity - a.similarity);
  }

  /** Finds a few notes by meaning, and a few more by words while vectors may be missing. */
  private async nearestNotes(subject: Subject, vector: Float32Array | undefined, side: Side) {
    const { texts, passages } = this.indexes;
    const { unembedded = [] } = this.around;
    const isByWordsToo = !vector || unembedded === 'many';
    let hits: VectorHit[] = [];
    let notes: Candidate[] = [];
    for (const limit of isByWordsToo ? [NEAREST.most] : [NEAREST.first, NEAREST.most]) {
      // A vector index that is away must not fail the search.
      hits = vector ? await passages.nearest(vector, this.scope, limit).catch(() => []) : [];
      notes = (
        await this.notesAmong(
          hits.map(({ doc }) => doc),
          subject,
          side,
        )
      ).slice(0, COMPARED);
      if (notes.length === COMPARED || hits.length < limit) break;
    }
    const byWords = isByWordsToo
      ? (await texts.search(subject.words, this.scope, BY_WORDS)).hits.map(({ doc }) => doc)
      : unembedded;
    const others = await this.notesAmong(
      byWords.filter((doc) => !hits.some((hit) => hit.doc === doc)),
      subject,
      side,
    );
    return { notes: [...notes, ...(isByWordsToo ? others.slice(0, COMPARED) : others)], hits };
  }

  /** Returns those of the docs that are notes, and were written on the wanted side of the subject in time. */
  private async notesAmong(docs: number[], subject: Subject, side: Side): Promise<Candidate[]> {
    if (docs.length === 0) return [];
    const isWanted = (note: Candidate): boolean => {
      const order = note.statedAt - subject.statedAt || note.sequence - subject.sequence;
      // A note that a person has marked wrong casts no doubt on an earlier one.
      const isOnSide = side === 'later' ? order > 0 && !note.markedWrong : order < 0;
      return isOnSide && note.kind === 'note' && note.id !== subject.id && !this.areUnrelated(subject, note);
    };
    const described = await this.indexes.texts.describe(docs, this.scope);
    const notes = new Map(described.filter(isWanted).map((note) => [note.doc, note]));
    return docs.filter((doc) => notes.has(doc)).map((doc) => notes.get(doc)!);
  }
}
