import { cleanTags } from '../../memories/version.ts';
import { comparedWordsOf } from '../../text/compared-words.ts';
import type { Corpus } from '../bm25.ts';
import type { Scope } from '../scope.ts';
import { isStatement, NEIGHBOUR_REACH, type Candidate } from '../search-index.ts';
import type { FeedVersion } from './feed.ts';
import { firstAtLeast, InvertedIndex, rowOf } from './postings.ts';
import { grown } from './row-set.ts';
import { WordLists } from './word-lists.ts';

const NONE = -1;
const BYTES = { id: 48, thread: 200, sharedFields: 250 };

/** Many memories have the same values in these fields, so each combination is stored once. */
type SharedFields = Pick<
  FeedVersion,
  | 'speaker'
  | 'tags'
  | 'paths'
  | 'type'
  | 'importance'
  | 'kind'
  | 'active'
  | 'retired'
  | 'stale'
  | 'markedWrong'
  | 'asks'
  | 'tellsTime'
>;

interface Thread {
  /** This is the number of terms in the thread's active memories. */
  length: number;
  /** This holds the last row at each position. `earlierAtPosition` leads on to that memory's earlier versions. */
  rows: number[];
}

/** Holds every version of one project's memories without its text, one row each, in the order of their docs. */
export class Documents {
  size = 0;
  /** These totals count the active memories only. */
  readonly corpus: Corpus = { size: 0, totalLength: 0 };
  readonly terms = new InvertedIndex();
  /** These are the words by which two statements are compared. */
  readonly words = new WordLists();
  readonly threads = new Map<number, Thread>();
  /** This is the sum of the threads' lengths. */
  threadedLength = 0;
  readonly columns = {
    doc: new Float64Array(),
    isCurrent: new Uint8Array(),
    length: new Int32Array(),
    threadKey: new Int32Array(),
    threadPosition: new Int32Array(),
    earlierAtPosition: new Int32Array(),
    sharedFields: new Int32Array(),
    novelty: new Int32Array(),
    sequence: new Float64Array(),
    occurredAt: new Float64Array(),
    statedAt: new Float64Array(),
    knownAt: new Float64Array(),
    replacedAt: new Float64Array(),
  };
  private readonly ids: string[] = [];
  private readonly sharedFields: SharedFields[] = [];
  private readonly sharedFieldIds = new Map<string, number>();
  private sharedFieldBytes = 0;
  /** This indexes the rows by tag and by type. */
  private readonly labels = new InvertedIndex();

  get lastDoc(): number {
    return this.columns.doc[this.size - 1] ?? 0;
  }

  /** Estimates the memory in use. */
  get bytes(): number {
    const columns = Object.values(this.columns).reduce((sum, { byteLength }) => sum + byteLength, 0);
    const lists = this.terms.bytes + this.labels.bytes + this.words.bytes;
    return columns + lists + this.sharedFieldBytes + this.size * BYTES.id + this.threads.size * BYTES.thread;
  }

  add(version: FeedVersion): void {
    const row = this.size++;
    const { columns } = this;
    if (row >= columns.doc.length)
      for (const [name, values] of Object.entries(columns)) Object.assign(columns, { [name]: grown(values, row + 1) });
    const isCurrent = version.replacedAt === null;
    this.ids.push(version.id);
    columns.doc[row] = version.doc;
    columns.isCurrent[row] = Number(isCurrent);
    columns.length[row] = version.indexedLength ?? 0;
    columns.threadKey[row] = version.threadKey ?? NONE;
    columns.threadPosition[row] = version.threadPosition ?? NONE;
    columns.sharedFields[row] = this.idOfSharedFields(version);
    columns.novelty[row] = version.novelty ?? NONE;
    columns.sequence[row] = version.sequence;
    columns.occurredAt[row] = version.occurredAt;
    columns.statedAt[row] = version.statedAt;
    columns.knownAt[row] = version.knownAt;
    columns.replacedAt[row] = version.replacedAt ?? Infinity;
    version.terms?.forEach((term, index) => this.terms.add(term, row, version.frequencies![index]!, isCurrent));
    this.words.add(isStatement(version) ? comparedWordsOf(version.opening) : []);
    for (const label of labelsOf(version)) this.labels.add(label, row, 1, isCurrent);
    if (version.threadKey !== null) this.placeInThread(row, version.threadKey, version.threadPosition!);
    if (isCurrent) this.count(row, 1);
  }

  /** Removes a replaced version from searches of the present. */
  retire(row: number, replacedAt: number, terms: string[]): void {
    if (!this.columns.isCurrent[row]) return;
    this.columns.isCurrent[row] = 0;
    this.columns.replacedAt[row] = replacedAt;
    for (const term of terms) this.terms.retire(term);
    this.count(row, -1);
  }

  rowOf(doc: number): number | undefined {
    const row = firstAtLeast(this.columns.doc, this.size, doc);
    return row < this.size && this.columns.doc[row] === doc ? row : undefined;
  }

  /** Returns the rows of those docs that are in this project. */
  rowsOf(docs: number[]): number[] {
    return docs.map((doc) => this.rowOf(doc)).filter((row) => row !== undefined);
  }

  /** Returns a test that must agree with `versionInScope`, which says the same in SQL. */
  inScope({ tags = [], type, since, until, asOf, withRetired }: Scope): (row: number) => boolean {
    const wanted = cleanTags(tags);
    const [from, to] = [since ? Date.parse(since) : -Infinity, until ? Date.parse(until) : Infinity];
    const at = asOf ? Date.parse(asOf) : Number.MAX_VALUE;
    const { occurredAt, knownAt, replacedAt, sharedFields: sharedFieldIds } = this.columns;
    return (row) => {
      if (replacedAt[row]! <= at || occurredAt[row]! < from || occurredAt[row]! > to || knownAt[row]! > at)
        return false;
      const sharedFields = this.sharedFields[sharedFieldIds[row]!]!;
      if (!(sharedFields.active || (withRetired && sharedFields.retired)) || (type && sharedFields.type !== type))
        return false;
      for (const tag of wanted) if (!sharedFields.tags.includes(tag)) return false;
      return true;
    };
  }

  /** Visits the rows in scope. With a filter on tags or type, it reads only the rows of the rarest label. */
  forEachInScope(scope: Scope, visit: (row: number) => void): void {
    const isInScope = this.inScope(scope);
    const [shortest] = labelsOf({ tags: cleanTags(scope.tags ?? []), type: scope.type })
      .map((label) => this.labels.get(label)?.postings ?? [])
      .sort((a, b) => a.length - b.length);
    const count = shortest?.length ?? this.size;
    for (let index = 0; index < count; index++) {
      const row = shortest ? rowOf(shortest[index]!) : index;
      if (isInScope(row)) visit(row);
    }
  }

  /** Returns every version of the memories around this one in its thread. */
  neighboursOf(row: number): number[] {
    const { threadKey, threadPosition, earlierAtPosition } = this.columns;
    const thread = this.threads.get(threadKey[row]!);
    const rows = [];
    for (let offset = -NEIGHBOUR_REACH; thread && offset <= NEIGHBOUR_REACH; offset++) {
      const last = thread.rows[threadPosition[row]! + offset] ?? NONE;
      for (let other = last; other !== NONE; other = earlierAtPosition[other]!) rows.push(other);
    }
    return rows;
  }

  candidateAt(row: number): Candidate {
    const { columns } = this;
    const sharedFields = this.sharedFields[columns.sharedFields[row]!]!;
    return {
      doc: columns.doc[row]!,
      id: this.ids[row]!,
      sequence: columns.sequence[row]!,
      threadKey: orNull(columns.threadKey[row]!),
      threadPosition: orNull(columns.threadPosition[row]!),
      speaker: sharedFields.speaker,
      tags: sharedFields.tags,
      paths: sharedFields.paths,
      importance: sharedFields.importance,
      length: columns.length[row]!,
      occurredAt: columns.occurredAt[row]!,
      statedAt: columns.statedAt[row]!,
      stale: sharedFields.stale,
      markedWrong: sharedFields.markedWrong,
      retired: sharedFields.retired,
      kind: sharedFields.kind,
      novelty: orNull(columns.novelty[row]!),
      asks: sharedFields.asks,
      tellsTime: sharedFields.tellsTime,
    };
  }

  private placeInThread(row: number, key: number, position: number): void {
    const thread = this.threads.get(key) ?? { length: 0, rows: [] };
    this.threads.set(key, thread);
    this.columns.earlierAtPosition[row] = thread.rows[position] ?? NONE;
    thread.rows[position] = row;
  }

  private count(row: number, sign: 1 | -1): void {
    const { sharedFields, length, threadKey } = this.columns;
    if (!this.sharedFields[sharedFields[row]!]!.active) return;
    this.corpus.size += sign;
    this.corpus.totalLength += sign * length[row]!;
    const thread = this.threads.get(threadKey[row]!);
    if (!thread) return;
    thread.length += sign * length[row]!;
    this.threadedLength += sign * length[row]!;
  }

  private idOfSharedFields(version: FeedVersion): number {
    const { speaker, tags, paths, type, importance, kind, active, retired, stale, markedWrong, asks, tellsTime } =
      version;
    const sharedFields = {
      speaker,
      tags,
      paths,
      type,
      importance,
      kind,
      active,
      retired,
      stale,
      markedWrong,
      asks,
      tellsTime,
    };
    const key = JSON.stringify(Object.values(sharedFields));
    if (!this.sharedFieldIds.has(key)) {
      this.sharedFieldIds.set(key, this.sharedFields.push(sharedFields) - 1);
      this.sharedFieldBytes += BYTES.sharedFields + 2 * key.length;
    }
    return this.sharedFieldIds.get(key)!;
  }
}

const orNull = (value: number): number | null => (value === NONE ? null : value);

const labelsOf = ({ tags, type }: { tags: string[]; type?: string }): string[] => [
  ...tags.map((tag) => `tag ${tag}`),
  ...(type ? [`type ${type}`] : []),
];
