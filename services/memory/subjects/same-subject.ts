import { Injectable } from '@nestjs/common';
import { commitOf } from '#contracts';
import { Database } from '#platform/database/database';
import { Indexes } from '../index/indexes.ts';
import type { Scope } from '../index/scope.ts';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { timeOf } from '../memories/version.ts';
import { Spaces } from '../spaces/spaces.ts';
import { COMPARED_CHARACTERS, comparedWordsOf } from '../text/compared-words.ts';
import { passagesOf } from '../text/passages.ts';
import { SubjectLookup, type Subject, type QueryContext } from './subject-lookup.ts';

const MAX_EARLIER = 3;

/** This must agree with `isStatement`, which tests a candidate. */
const canBeOutdated = (row: VersionRow): boolean => !commitOf(row) && !(row.thread && row.speaker);

/** Returns whether the memory is a standalone note. This must agree with a candidate's `kind`. */
export const isNote = ({ thread, externalId }: VersionRow): boolean =>
  !thread && !/^(?:commit|pack):/.test(externalId ?? '');

/** Finds the notes on the same subject as a memory. It stores nothing, so each caller sees only what they may read. */
@Injectable()
export class SameSubject {
  constructor(
    private readonly database: Database,
    private readonly indexes: Indexes,
    private readonly spaces: Spaces,
  ) {}

  /** Returns the later notes on each memory's subject, latest first, by the memory's doc. */
  async laterThan(rows: VersionRow[], scope: Scope, around: QueryContext = {}): Promise<Map<number, VersionRow[]>> {
    const subjects = rows.filter(canBeOutdated).map(subjectOf);
    if (subjects.length === 0) return new Map();
    const lookup = await this.lookupIn(scope, around, rows);
    return loadLaterNotes(subjects, lookup, (docs) => versionsByDoc(this.database.packed, docs));
  }

  /**
   * Returns the earlier notes nearest to one that has just been written, best first. That note need not have its vector
   * yet.
   */
  async earlierThan(row: VersionRow): Promise<VersionRow[]> {
    const { embedder, choice } = this.spaces.serving;
    const [opening = ''] = passagesOf(row.text.slice(0, COMPARED_CHARACTERS));
    const isUsable = embedder.status().state === 'ready' && embedder.understands(opening);
    const [vectors, lookup] = await Promise.all([
      // The write has already succeeded, so if the model fails here, the notes are compared by their words alone.
      isUsable ? embedder.embed([opening], 'query', choice.documentPrefix).catch(() => []) : [],
      this.lookupIn({ projectIds: [row.projectId] }, { unembedded: 'many' }, [row]),
    ]);
    const near = await lookup.neighbours(subjectOf(row), vectors[0], 'earlier');
    return versionsByDoc(
      this.database.packed,
      near.slice(0, MAX_EARLIER).map(({ doc }) => doc),
    );
  }

  private async lookupIn(scope: Scope, around: QueryContext, rows: VersionRow[]): Promise<SubjectLookup> {
    const space = this.spaces.serving;
    const indexes = await this.indexes.open(scope.projectIds, space);
    const lookup = new SubjectLookup(indexes, scope, space.choice.minSimilarity, around);
    lookup.learnFrom(rows);
    return lookup;
  }
}

/**
 * Returns the later notes on each subject, latest first, by the subject's doc. They are chosen before anything is
 * loaded, so `load` is called once, unless its rows show that a person has marked a chosen pair as unrelated.
 */
export async function loadLaterNotes(
  subjects: Subject[],
  lookup: SubjectLookup,
  load: (docs: number[]) => Promise<VersionRow[]>,
): Promise<Map<number, VersionRow[]>> {
  const found = await Promise.all(subjects.map(async (subject) => ({ subject, later: await lookup.later(subject) })));
  const rows = await load([...new Set(found.flatMap(({ later }) => later.map(({ note }) => note.doc)))]);
  lookup.learnFrom(rows);
  const isRefuted = found.some(({ subject, later }) =>
    later.some(({ note, after }) => lookup.areUnrelated(note, subject) || lookup.areUnrelated(note, after)),
  );
  if (isRefuted) return loadLaterNotes(subjects, lookup, load);
  const byDoc = new Map(rows.map((row) => [row.doc, row]));
  const loaded = found.map(
    ({ subject, later }) => [subject.doc, later.flatMap(({ note }) => byDoc.get(note.doc) ?? [])] as const,
  );
  return new Map(loaded.filter(([, notes]) => notes.length > 0));
}

function subjectOf(row: VersionRow): Subject {
  const { doc, id, sequence, text } = row;
  return { doc, id, sequence, statedAt: Date.parse(timeOf(row)), words: comparedWordsOf(text) };
}
