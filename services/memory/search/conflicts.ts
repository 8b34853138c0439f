import { isMarkedWrong } from '#contracts/marks';
import type { Sql } from '#platform/database/database';
import { passesFilters, type Scope } from '../index/scope.ts';
import { versionsKnownAt, type VersionRow } from '../memories/version-table.ts';
import { isNewer } from '../memories/version.ts';
import { classifyPair } from '../pairs/classify.ts';
import { claimOf } from '../pairs/claim.ts';
import type { Finding } from '../proposals/proposal-table.ts';
import type { Conflict } from './truth.ts';

/**
 * This many of the best results are compared during the search, since the pair finder may be behind and skips bulk
 * loads.
 */
const COMPARED_AT_SEARCH = 8;

interface KnownPair {
  /** This is null if a reviewer has ruled that the two do not conflict. */
  kind: Conflict['kind'] | null;
  projectId: number;
  ids: [string, string];
  isConfirmed?: boolean;
}

/** Returns the conflicts of the best results, and the memories in those conflicts that the search had not found. */
export async function conflictsOf(
  sql: Sql,
  best: VersionRow[],
  findings: Finding[],
  scope: Scope,
): Promise<{ conflicts: Conflict[]; partners: VersionRow[] }> {
  // Of two findings about one pair, the later in this list wins.
  const pairs = new Map(
    [...comparedAtSearch(best.slice(0, COMPARED_AT_SEARCH)), ...filed(findings), ...related(best, scope)].map(
      (pair) => [JSON.stringify([pair.projectId, pair.ids.toSorted()]), pair],
    ),
  );
  const standing = [...pairs.values()].filter(({ kind }) => kind !== null);
  const find = (rows: VersionRow[], projectId: number, id: string) =>
    rows.find((row) => row.projectId === projectId && row.id === id);
  const missing = standing.flatMap(({ projectId, ids }) => ids.filter((id) => !find(best, projectId, id)));
  const named = missing.length > 0 ? await versionsKnownAt(sql, scope.projectIds, missing, scope.asOf) : [];
  const partners = named.filter((row) => row.status === 'active' && passesFilters(row, scope));

  const rows = [...best, ...partners];
  const conflicts = standing.flatMap(({ kind, projectId, ids, isConfirmed = false }) => {
    const [a, b] = ids.map((id) => find(rows, projectId, id));
    // A memory that a person has marked wrong corrects nothing, and must not be moved up beside its opposite.
    if (!kind || !a || !b || isMarkedWrong(a) || isMarkedWrong(b)) return [];
    const [older, newer] = isNewer(a, b) ? [b, a] : [a, b];
    return { kind, older, newer, isConfirmed };
  });
  return { conflicts, partners };
}

function* comparedAtSearch(rows: VersionRow[]): Generator<KnownPair> {
  const claims = rows.map((row) => ({ row, claim: claimOf(row.text) }));
  for (const older of claims) {
    for (const newer of claims.filter(({ row }) => row.projectId === older.row.projectId && isNewer(row, older.row))) {
      const verdict = classifyPair(older.claim, newer.claim);
      if (verdict && verdict.kind !== 'duplicate') {
        yield { kind: verdict.kind, projectId: older.row.projectId, ids: [older.row.id, newer.row.id] };
      }
    }
  }
}

function filed(findings: Finding[]): KnownPair[] {
  return findings.map(({ projectId, status, pair }) => ({
    // Undoing an approval takes a decision back. Only a rejection says that the finding was wrong.
    kind: status !== 'rejected' && pair.kind !== 'duplicate' ? pair.kind : null,
    projectId,
    ids: [pair.olderId, pair.newerId],
  }));
}

function related(rows: VersionRow[], { asOf }: Scope): KnownPair[] {
  return rows.flatMap(({ projectId, relations }) =>
    relations
      .filter(({ type, createdAt }) => ['contradicts', 'unrelated_to'].includes(type) && (!asOf || createdAt <= asOf))
      .map(({ type, fromId, toId }): KnownPair => ({
        kind: type === 'contradicts' ? 'contradiction' : null,
        projectId,
        ids: [fromId, toId],
        isConfirmed: true,
      })),
  );
}
