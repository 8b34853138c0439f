import { FACT_TAG, isDecisionRecord, RECORD_KEY, type Input, type MemoryInput, type Output } from '#contracts';
import { canonicalJson } from '#platform/canonical-json';
import { isoTime, type Sql } from '#platform/database/database';
import { digestOf, digestsOf } from '../anchors/marks.ts';
import { VersionRecord } from '../memories/entities.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { DuplicateFinder } from '../memories/duplicate-finder.ts';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { firstVersion, revisionTo, type Version } from '../memories/version.ts';
import { FormerSections, isRetiredByIngest, linkRecords } from './decision-records.ts';

export type IngestOutcome = 'added' | 'updated' | 'unchanged';

/** Adds what is new, and updates what has changed at its source. A person's edit stays until the source changes. */
export async function ingest(writer: ProjectWriter, inputs: MemoryInput[]): Promise<IngestOutcome[]> {
  const wanted = [
    ...new Map(inputs.map((input) => [input.externalId, firstVersion(input, writer.authorship('ingested'))])).values(),
  ];
  const known = await writer.possibleDuplicates(wanted);
  // A section's key can change while its text does not, and what a person deleted must not come back that way.
  const byContent = (version: Version): Version => ({ ...version, externalId: null });
  const deleted = new DuplicateFinder(
    (await writer.possibleDuplicates(wanted.map(byContent))).filter(({ status }) => status === 'deleted'),
  );
  const former = await FormerSections.of(
    writer,
    wanted.filter(({ externalId }) => !known.some((row) => row.externalId === externalId)),
  );
  const outcomes = Array<IngestOutcome>(inputs.length - wanted.length).fill('unchanged');
  const fresh: Version[][] = [];
  for (const version of wanted) {
    const same = known.filter(({ externalId }) => externalId === version.externalId);
    const current = same.find(({ status }) => status === 'active') ?? same[0];
    const isNew = !current && !deleted.originalOf(byContent(version)) && !former.wereRemoved(version);
    if (isNew) fresh.push([version]);
    outcomes.push(current ? await refresh(writer, current, version) : isNew ? 'added' : 'unchanged');
  }
  for (const added of await writer.insert(fresh)) await former.inheritSuccessors(writer, added);
  if (wanted.some(isDecisionRecord)) await linkRecords(writer);
  return outcomes;
}

async function refresh(writer: ProjectWriter, current: VersionRow, wanted: Version): Promise<IngestOutcome> {
  const wasRetiredByIngest = isRetiredByIngest(current);
  // A superseded record is still read, since it may name another successor, or none.
  const status = current.status === 'superseded' && isDecisionRecord(current) ? 'superseded' : 'active';
  if (current.status !== status && !wasRetiredByIngest) return 'unchanged';
  const lastIngested = current.change === 'ingested' ? current : await lastIngestedVersion(writer, current);
  // A fact that a person approved from a loop's proposal keeps their wording.
  if (!lastIngested && wanted.tags.includes(FACT_TAG)) return 'unchanged';
  const { sources, occurredAt, speaker } = revisionTo(wanted);
  // An approved proposal may have adopted a text that the source has since reverted.
  const hasOtherAnchor = ![digestsOf(wanted.sources), ''].includes(digestsOf(current.sources));
  const text = lastIngested?.text === wanted.text && !hasOtherAnchor ? undefined : wanted.text;
  const summary = text === undefined && lastIngested?.summary === wanted.summary ? undefined : wanted.summary;
  const hasMoved = lastIngested?.summary !== wanted.summary || placesOf(current) !== placesOf(wanted);
  if (text === undefined && !hasMoved && !wasRetiredByIngest) return 'unchanged';
  // A person's wording is kept when the section only moves. It is recorded as an edit, so that it is not later taken
  // for the source's text.
  const change = text === undefined && current.text !== wanted.text ? 'edited' : 'ingested';
  const revised = await writer.revise(current, { text, summary, sources, occurredAt, speaker, status }, change);
  return revised === current ? 'unchanged' : 'updated';
}

/**
 * Returns the sources without their commit and the context part of their fingerprint, which change even if the section
 * does not.
 */
function placesOf({ sources }: Version): string {
  return canonicalJson(
    sources.map((source) => (source.fingerprint ? { ...source, commit: null, fingerprint: digestOf(source) } : source)),
  );
}

function lastIngestedVersion(
  { sql, project }: ProjectWriter,
  { id }: VersionRow,
): Promise<Pick<Version, 'text' | 'summary'> | null> {
  return sql.repository(VersionRecord).findOne({
    select: { text: true, summary: true },
    where: { projectId: project.id, id, change: 'ingested' },
    order: { version: 'DESC' },
  });
}

/** Deprecates the memories whose source is gone, and returns their number. */
export async function retireMissing(
  writer: ProjectWriter,
  { prefix, keep, keepPrefixes, commit }: NonNullable<Input<'ingestMemories'>['retire']>,
): Promise<number> {
  const found = await writer.sql.query<{ doc: number }>(
    `SELECT doc FROM memory.versions v
     WHERE v.project_id = $1 AND v.replaced_at IS NULL AND starts_with(v.external_id, $2) AND v.external_id <> ALL ($3)
       AND (v.status = 'active' OR (v.status = 'superseded' AND v.external_id LIKE $5))
       AND NOT v.external_id ^@ ANY ($4::text[])
       AND EXISTS (SELECT FROM memory.versions WHERE project_id = $1 AND id = v.id AND change = 'ingested')`,
    [writer.project.id, prefix, keep, keepPrefixes, `%${RECORD_KEY}`],
  );
  const gone = await versionsByDoc(
    writer.sql,
    found.map(({ doc }) => doc),
  );
  for (const memory of gone) {
    // The commit tells an older checkout, which still has the section, not to bring it back.
    const sources = memory.sources.map((source) => (source.path && commit ? { ...source, commit } : source));
    await writer.revise(memory, { status: 'deprecated', sources }, 'ingested');
  }
  if (gone.some(isDecisionRecord)) await linkRecords(writer);
  return gone.length;
}

/** Returns each document with the commit at which one of its sections was last added, changed or retired. */
export function ingestedDocuments(
  sql: Sql,
  projectId: number,
  repository: string,
): Promise<Output<'ingestedDocuments'>['documents']> {
  return sql.query(
    `SELECT DISTINCT ON (1) sources->0->>'path' AS path, sources->0->>'commit' AS commit, ${isoTime('updated_at')} AS "ingestedAt"
     FROM memory.versions WHERE project_id = $1 AND change = 'ingested' AND starts_with(external_id, $2) AND sources->0 ? 'path'
     ORDER BY 1, doc DESC`,
    [projectId, `doc:${repository}:`],
  );
}
