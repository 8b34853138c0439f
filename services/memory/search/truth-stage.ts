import { Injectable } from '@nestjs/common';
import { Database } from '#platform/database/database';
import type { Scope } from '../index/scope.ts';
import { isStatement, type TextIndex } from '../index/search-index.ts';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { findingsAbout, type Finding } from '../proposals/proposal-table.ts';
import { loadLaterNotes } from '../subjects/same-subject.ts';
import { SubjectLookup, type Subject } from '../subjects/subject-lookup.ts';
import type { FoundCandidates } from './candidates.ts';
import { conflictsOf } from './conflicts.ts';
import { namedBoosts, type Boosts } from './context.ts';
import { ranked, scaledToBest, type Scores } from './fuse.ts';
import type { ActiveMatch } from './active-matches.ts';
import { besideOpposites, laterFirst, notesBeforeCommits, type Conflict, type Match } from './truth.ts';

/** Even a search for one result examines this many, since the other side of a conflict may rank lower. */
const MIN_EXAMINED = 10;
/** Later notes are looked for only for the results that a reader will act on. */
const WITH_LATER = { most: 5, shareOfBest: 0.5 };

interface TruthInput {
  found: FoundCandidates;
  boosts: Map<number, Boosts>;
  scope: Scope;
  limit: number;
  isStrong: (doc: number) => boolean;
  onlyStrong: boolean;
}

interface Selection {
  final: Scores;
  winners: VersionRow[];
  /** This holds the later notes on each result's subject, by the result's doc. */
  later: Map<number, VersionRow[]>;
  conflicts: Conflict[];
}

/** Picks the results, and finds the conflicts and later notes that a reader must see with each. This is stage 5. */
@Injectable()
export class TruthStage {
  constructor(private readonly database: Database) {}

  async select(matches: Map<number, ActiveMatch>, input: TruthInput): Promise<Selection> {
    const { found, boosts, scope, limit, isStrong, onlyStrong } = input;
    const ofKind = (kind: ActiveMatch['kind']): number[] =>
      [...matches.keys()].filter((doc) => matches.get(doc)!.kind === kind);
    const own = new Map([...matches].map(([doc, { score }]) => [doc, score]));
    const scores = notesBeforeCommits(
      own,
      [...ofKind('note'), ...ofKind(undefined)].filter(isStrong),
      ofKind('commit'),
    );
    const order = ranked(scores);
    const examined = order.slice(0, Math.max(limit, MIN_EXAMINED));
    const wanted = onlyStrong ? order.filter(isStrong).slice(0, limit) : examined.slice(0, limit);

    const least = WITH_LATER.shareOfBest * (scores.get(wanted[0] ?? 0) ?? 0);
    const leading = wanted.filter((doc) => onlyStrong || scores.get(doc)! >= least).slice(0, WITH_LATER.most);
    const cosines = new Map(found.vector.map(({ doc, cosine }) => [doc, cosine]));
    const { texts, passages } = found.indexes;
    // The lookup ignores the filters on tags and type, which must not hide that the team has changed its mind.
    const lookup = new SubjectLookup(
      { texts, passages: found.queryVector ? passages.around(found.queryVector) : passages },
      { projectIds: scope.projectIds, until: scope.until, asOf: scope.asOf },
      found.minCosine,
      { queryCosines: cosines, unembedded: found.unembedded, isAnswering: true },
    );
    const docs = wanted.length > 0 ? [...new Set([...examined, ...wanted])] : [];
    const ids = docs.map((doc) => matches.get(doc)!.id);
    let best: VersionRow[] = [];
    let findings: Finding[] = [];
    const later = await loadLaterNotes(await subjectsAmong(leading, texts, scope), lookup, async (notes) => {
      let rows;
      [rows, findings] = await this.database.together((sql) => [
        versionsByDoc(sql, [...new Set([...docs, ...notes])]),
        scope.asOf || ids.length === 0 ? [] : findingsAbout(sql, scope.projectIds, ids),
      ]);
      best = rows.filter(({ doc }) => docs.includes(doc));
      return rows;
    });
    const { conflicts, partners } = await conflictsOf(this.database.prepared, best, findings, scope);
    const terms = new Map(found.keyword.hits.map((hit) => [hit.doc, hit.terms]));
    const laterDocs = new Map([...later].map(([doc, notes]) => [doc, notes.map((note) => note.doc)]));
    const laterNotes = [...later.values()].flat();
    const matchOf = (doc: number): Match => ({
      signals: new Set([...(terms.get(doc) ?? []), ...namedBoosts(boosts.get(doc) ?? {})]),
      cosine: cosines.get(doc) ?? (found.vectorsComplete ? 0 : null),
      isStale: laterNotes.some((row) => row.doc === doc && row.staleReason),
    });
    const updates = (newer: number, older: number): boolean =>
      conflicts.some((it) => it.kind === 'update' && it.newer.doc === newer && it.older.doc === older);
    const final = scaledToBest(laterFirst(besideOpposites(scores, conflicts), laterDocs, matchOf, updates));

    // A strong result is never returned without the memories that are confirmed to contradict it.
    const opposesStrong = (doc: number): boolean =>
      conflicts.some(
        ({ older, newer, isConfirmed }) =>
          isConfirmed && [older, newer].some((it) => it.doc === doc) && [older, newer].some((it) => isStrong(it.doc)),
      );
    const rows = new Map([...laterNotes, ...partners, ...best].map((row) => [row.doc, row]));
    const winners = ranked(final)
      .filter((doc) => !onlyStrong || isStrong(doc) || opposesStrong(doc))
      .flatMap((doc) => rows.get(doc) ?? [])
      .slice(0, limit);
    return { final, winners, later, conflicts };
  }
}

async function subjectsAmong(docs: number[], texts: TextIndex, scope: Scope): Promise<Subject[]> {
  if (docs.length === 0) return [];
  const [candidates, words] = await Promise.all([texts.describe(docs, scope), texts.wordsOf(docs)]);
  return candidates
    .filter(isStatement)
    .sort((a, b) => docs.indexOf(a.doc) - docs.indexOf(b.doc))
    .map(({ doc, id, sequence, statedAt }) => ({ doc, id, sequence, statedAt, words: words.get(doc) ?? [] }));
}
