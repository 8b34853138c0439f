import { Any } from 'typeorm';
import type { Input, TextDigest } from '#contracts';
import type { Repositories, Sql } from '#platform/database/database';
import { digestOf, PURGED } from '#platform/purges/purged-text';
import { erasePendingDreams } from '../dreams/dream-table.ts';
import { eraseVersions } from '../index/index-writes.ts';
import { eraseRelations } from '../memories/erase-relations.ts';
import { StoredProject } from '../projects/entities.ts';
import { StoredProposal } from '../proposals/proposal.entity.ts';

/** A shorter text, such as "Yes", is not purged from other texts that happen to hold it. */
const MIN_QUOTED_LENGTH = 12;

/** This matches the same characters in Postgres as `\s` does in JavaScript. */
const SPACE = String.raw`[\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff]`;

export type Selector = Pick<Input<'purgeMemories'>, 'id' | 'tag' | 'match'>;

export interface Matches {
  memoryIds: string[];
  proposalIds: string[];
}

/** This condition holds if any field that a writer fills matches the pattern `$2`. */
const HOLDS_TEXT = `concat_ws(E'\\n', text, summary, type, array_to_string(tags, E'\\n'), thread, speaker, external_id, stale_reason) ~ $2
  OR EXISTS (SELECT FROM jsonb_array_elements(sources) AS source, jsonb_each_text(source - 'kind' - 'startLine' - 'endLine' - 'fingerprint' - 'written' - 'decisionStatus') AS field WHERE field.value ~ $2)`;

/** Selects every string anywhere in a jsonb value, as rows named `string`. */
const stringsIn = (json: string): string =>
  `(SELECT item #>> '{}' AS string FROM jsonb_path_query(${json}, 'strict $.**?(@.type() == "string")') AS item) AS strings`;

/** Replaces each match of the pattern `$2` in a column with `$3`. */
const replacingIn = (table: string, column: string): string =>
  `UPDATE memory.${table} SET ${column} = regexp_replace(${column}, $2, $3, 'g') WHERE project_id = $1 AND ${column} ~ $2`;

/**
 * Finds what a purge would erase from one project, as far as `viewer` may see it. The caller holds that project's lock.
 */
export async function findMatches(sql: Sql, projectId: number, selector: Selector, viewer: string): Promise<Matches> {
  const memoryIds = await selectMemories(sql, projectId, selector);
  return { memoryIds, proposalIds: await selectProposals(sql, projectId, selector, memoryIds, viewer) };
}

/**
 * Returns digests of the matched text, or else of the erased texts. A text that a remaining memory also has is left
 * out.
 */
export async function digestsToBlock(
  sql: Sql,
  projectId: number,
  { match }: Selector,
  { memoryIds, proposalIds }: Matches,
): Promise<TextDigest[]> {
  if (match) return [digestOf(match)];
  const rows = await sql.query<{ text: string }>(
    `SELECT text FROM memory.versions WHERE project_id = $1 AND id = ANY ($2)
     UNION SELECT action->'memory'->>'text' FROM memory.proposals WHERE id = ANY ($3) AND action->>'type' = 'add'
     EXCEPT SELECT text FROM memory.versions WHERE project_id = $1 AND id <> ALL ($2) AND replaced_at IS NULL AND status = 'active'`,
    [projectId, memoryIds, proposalIds],
  );
  return rows.map(({ text }) => digestOf(text, MIN_QUOTED_LENGTH));
}

async function selectMemories(sql: Sql, projectId: number, { id, tag, match = '' }: Selector): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM memory.versions WHERE project_id = $1 AND (${id ? 'id = $2' : tag ? '$2 = ANY (tags)' : HOLDS_TEXT}) GROUP BY id ORDER BY min(sequence)`,
    [projectId, id || tag || anyCase(match)],
  );
  return rows.map((row) => row.id);
}

/** Selects the proposals that concern the memories, repeat their text, or match the selector themselves. */
async function selectProposals(
  sql: Sql,
  projectId: number,
  { id, tag, match }: Selector,
  memoryIds: string[],
  viewer?: string,
): Promise<string[]> {
  const written = `jsonb_build_array(action->'memory', action->'changes', action->'text', evidence, note, CASE WHEN pair IS NULL THEN reason END)`;
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM memory.proposals WHERE project_id = $1 AND coalesce(private_to = $6, true) AND (
       id = $5 OR memory_ids && $2
       OR EXISTS (SELECT FROM jsonb_array_elements(evidence) AS item WHERE item->>'memoryId' = ANY ($2))
       OR EXISTS (SELECT FROM jsonb_array_elements_text(jsonb_path_query_array(action, '$.*.tags[*]')) AS tag WHERE btrim(tag) ~ $3)
       OR EXISTS (SELECT FROM ${stringsIn(written)}
                  WHERE string ~ $4 OR string IN (SELECT text FROM memory.versions WHERE project_id = $1 AND id = ANY ($2)))
     ) ORDER BY key`,
    [projectId, memoryIds, tag ? `^${anyCase(tag)}$` : null, match ? anyCase(match) : null, id ?? null, viewer],
  );
  return rows.map((row) => row.id);
}

/** Erases whole memories, and everything that holds or could reveal their text. The caller holds the project's lock. */
export async function eraseMatches(
  sql: Repositories,
  projectId: number,
  { id, tag, match }: Selector,
  { memoryIds }: Matches,
  at: string,
): Promise<void> {
  const selector = match ?? tag;
  await sql.repository(StoredProject).update({ id: projectId }, { purgedAt: new Date(at) });
  // A query that found a memory may quote it.
  await sql.query(
    `UPDATE memory.activity SET query = NULL WHERE project_id = $1 AND query IS NOT NULL AND (memory_ids && $2 OR query ~ $3
       OR EXISTS (SELECT FROM memory.versions WHERE project_id = $1 AND id = ANY ($2) AND strpos(lower(text), lower(query)) > 0))`,
    [projectId, memoryIds, selector ? anyCase(selector) : null],
  );
  if (match) {
    const values = [projectId, anyCase(match), PURGED];
    await sql.query(replacingIn('activity', 'message'), values);
    await sql.query(replacingIn('anchor_standings', 'reason'), values);
    await sql.query(replacingIn('commits', 'silent_subject'), values);
    await sql.query(
      `DELETE FROM memory.commit_files WHERE project_id = $1 AND concat_ws(E'\\n', path, renamed_from, array_to_string(symbols, E'\\n')) ~ $2`,
      [projectId, anyCase(match)],
    );
  }
  // These include other people's private ones, of which the purger is told nothing.
  const proposalIds = await selectProposals(sql, projectId, { id, tag, match }, memoryIds);
  await sql.repository(StoredProposal).delete({ id: Any(proposalIds) });
  await eraseRelations(sql, projectId, memoryIds);
  await erasePendingDreams(sql, projectId);
  await eraseVersions(sql, projectId, memoryIds);
}

/**
 * Returns a pattern for this text in any letter case, spacing and Unicode form. Postgres's own case folding depends on
 * the database's locale.
 */
function anyCase(text: string): string {
  const escape = (letter: string): string => `\\U${letter.codePointAt(0)!.toString(16).padStart(8, '0')}`;
  const patternOf = (form: string): string =>
    Array.from(form.replace(/\s+/g, ' '), (letter) => {
      if (letter === ' ') return `${SPACE}+`;
      const cases = [letter, letter.toLowerCase(), letter.toUpperCase()].filter((variant) => [...variant].length === 1);
      return `[${[...new Set(cases)].map(escape).join('')}]`;
    }).join('');
  return `(?:${[...new Set([text, text.normalize('NFC'), text.normalize('NFD')])].map(patternOf).join('|')})`;
}
