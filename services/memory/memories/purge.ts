import { ProblemError, type Input, type Output } from '#contracts';
import { erasePendingDreams } from '../dreams/dream-table.ts';
import { eraseVersions } from '../index/index-writes.ts';
import type { ProjectWriter } from './project-writer.ts';
import { currentVersions, noSuchMemory } from './version-table.ts';

const SAMPLE = 20;

type Purge = Input<'purgeMemories'>;

/** Every string anywhere in a jsonb value, as rows named `string`. */
const stringsIn = (json: string): string =>
  `(SELECT item #>> '{}' AS string FROM jsonb_path_query(${json}, 'strict $.**?(@.type() == "string")') AS item) AS strings`;

/** Erases whole memories, with all that holds or could give away their text. */
export async function purge(writer: ProjectWriter, request: Purge): Promise<Output<'purgeMemories'>> {
  const memoryIds = await selectMemories(writer, request);
  const proposalIds = await selectProposals(writer, request, memoryIds);
  if (request.id && memoryIds.length + proposalIds.length === 0) throw noSuchMemory(request.id, writer.project.slug);
  if (request.dryRun) {
    const rows = await currentVersions(writer.sql, writer.project.id, memoryIds.slice(0, SAMPLE));
    const sample = rows.sort((a, b) => a.sequence - b.sequence).map(({ id, summary }) => ({ id, summary }));
    return { dryRun: true, memoryIds, proposalIds, sample };
  }
  const expected = request.expectedIds && new Set(request.expectedIds);
  if (expected && !memoryIds.every((id) => expected.has(id))) {
    throw new ProblemError(
      'conflict',
      'More memories match than in the dry run, so nothing was purged. Look at a new dry run.',
    );
  }
  await erase(writer, request, memoryIds, proposalIds);
  // In pieces, because an event must fit into one message of the bus.
  for (let start = 0; start < Math.max(memoryIds.length, proposalIds.length); start += 1000) {
    const pieceOf = (ids: string[]): string[] => ids.slice(start, start + 1000);
    writer.happenings.push({ type: 'memory.purged', memoryIds: pieceOf(memoryIds), proposalIds: pieceOf(proposalIds) });
  }
  return { dryRun: false, memoryIds, proposalIds, sample: [] };
}

async function selectMemories({ sql, project }: ProjectWriter, { id, tag, match = '' }: Purge): Promise<string[]> {
  const holdsText = `concat_ws(E'\\n', text, summary, type, array_to_string(tags, E'\\n'), thread, speaker, external_id, stale_reason) ~ $2
    OR EXISTS (SELECT FROM jsonb_array_elements(sources) AS source, jsonb_each_text(source - 'kind' - 'startLine' - 'endLine' - 'fingerprint') AS field WHERE field.value ~ $2)`;
  const [condition, value] = id ? ['id = $2', id] : tag ? ['$2 = ANY (tags)', tag] : [holdsText, anyCase(match)];
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM memory.versions WHERE project_id = $1 AND (${condition}) GROUP BY id ORDER BY min(sequence)`,
    [project.id, value],
  );
  return rows.map((row) => row.id);
}

/** Those about the memories, those that repeat their text, and those that the selector matches themselves. */
async function selectProposals(
  { sql, project }: ProjectWriter,
  { id, tag, match }: Purge,
  memoryIds: string[],
): Promise<string[]> {
  const written = `jsonb_build_array(action->'memory', action->'changes', action->'text', evidence, note, CASE WHEN pair IS NULL THEN reason END)`;
  const rows = await sql.query<{ id: string }>(
    `SELECT id FROM memory.proposals WHERE project_id = $1 AND (
       id = $5 OR memory_ids && $2
       OR EXISTS (SELECT FROM jsonb_array_elements(evidence) AS item WHERE item->>'memoryId' = ANY ($2))
       OR EXISTS (SELECT FROM jsonb_array_elements_text(jsonb_path_query_array(action, '$.*.tags[*]')) AS tag WHERE btrim(tag) ~ $3)
       OR EXISTS (SELECT FROM ${stringsIn(written)}
                  WHERE string ~ $4 OR string IN (SELECT text FROM memory.versions WHERE project_id = $1 AND id = ANY ($2)))
     ) ORDER BY key`,
    [project.id, memoryIds, tag ? `^${anyCase(tag)}$` : null, match ? anyCase(match) : null, id ?? null],
  );
  return rows.map((row) => row.id);
}

async function erase(
  { sql, project, at }: ProjectWriter,
  { tag, match }: Purge,
  memoryIds: string[],
  proposalIds: string[],
): Promise<void> {
  const these = [project.id, memoryIds];
  const selector = match ?? tag;
  await sql.query('UPDATE memory.projects SET purged_at = $2 WHERE id = $1', [project.id, at]);
  // A query that found a memory may quote it.
  await sql.query(
    `UPDATE memory.activity SET query = NULL WHERE project_id = $1 AND query IS NOT NULL AND (memory_ids && $2 OR query ~ $3
       OR EXISTS (SELECT FROM memory.versions WHERE project_id = $1 AND id = ANY ($2) AND strpos(lower(text), lower(query)) > 0))`,
    [...these, selector ? anyCase(selector) : null],
  );
  await sql.query('DELETE FROM memory.proposals WHERE id = ANY ($1)', [proposalIds]);
  await sql.query(
    'DELETE FROM memory.relations WHERE project_id = $1 AND (from_id = ANY ($2) OR to_id = ANY ($2))',
    these,
  );
  await erasePendingDreams(sql, project.id);
  await eraseVersions(sql, project.id, memoryIds);
}

/** A pattern for this text in any letter case and either Unicode form. Postgres's own case folding depends on the database's locale. */
function anyCase(text: string): string {
  const escape = (letter: string): string => `\\U${letter.codePointAt(0)!.toString(16).padStart(8, '0')}`;
  const patternOf = (form: string): string =>
    Array.from(form, (letter) => {
      const cases = [letter, letter.toLowerCase(), letter.toUpperCase()].filter((variant) => [...variant].length === 1);
      return `[${[...new Set(cases)].map(escape).join('')}]`;
    }).join('');
  return `(?:${[...new Set([text, text.normalize('NFC'), text.normalize('NFD')])].map(patternOf).join('|')})`;
}
