import { isDecisionRecord, RECORD_KEY, Source } from '#contracts';
import { parseStored } from '#platform/database/stored-json';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import type { Version } from '../memories/version.ts';
import { DeclaredSuccession } from './declared-succession.entity.ts';
import { isSame, successionsAmong, type StoredRecord, type Succession } from './successions.ts';

/**
 * Updates the `supersedes` relations from the project's decision records. It acts only on what the records have begun
 * or ceased to say, so a link that a person made, or a record that a person restored, stays.
 */
export async function linkRecords(writer: ProjectWriter): Promise<void> {
  const projectId = writer.project.id;
  const table = writer.sql.repository(DeclaredSuccession);
  const [before, now] = [await table.findBy({ projectId }), successionsAmong(await storedRecords(writer))];
  const begun = now.filter((succession) => !before.some((other) => isSame(other, succession)));
  const ceased = before.filter((succession) => !now.some((other) => isSame(other, succession)));
  for (const succession of begun) {
    await table.insert({ projectId, ...succession });
    await supersede(writer, succession);
  }
  for (const { fromId, toId } of ceased) {
    await table.delete({ projectId, fromId, toId });
    if (!(await writer.unlink({ type: 'supersedes', fromId, toId }))) continue;
    const old = await writer.current(toId);
    if (old.status === 'superseded' && successorsOf(old).length === 0)
      await writer.revise(old, { status: 'active' }, 'restored');
  }
}

/** Unlike a person's link, this one may start from a superseded record, since a whole chain can arrive at once. */
async function supersede(writer: ProjectWriter, { fromId, toId }: Succession): Promise<void> {
  await writer.insertRelations([{ type: 'supersedes', fromId, toId }]);
  const old = await writer.current(toId);
  if (old.status === 'active') await writer.revise(old, { status: 'superseded' }, 'superseded');
}

const successorsOf = ({ id, relations }: VersionRow): string[] =>
  relations.filter(({ type, toId }) => type === 'supersedes' && toId === id).map(({ fromId }) => fromId);

/**
 * Returns the records whose files still exist. One that a person deleted from memory is included, since it still
 * replaces its predecessor.
 */
async function storedRecords({ sql, project }: ProjectWriter): Promise<StoredRecord[]> {
  const rows = await sql.query<{ id: string; path: string; source: unknown }>(
    `SELECT id, sources->0->>'path' AS path, sources->0 AS source FROM memory.versions
     WHERE project_id = $1 AND replaced_at IS NULL AND starts_with(external_id, 'doc:') AND external_id LIKE $2
       AND sources->0 ? 'path' AND NOT (status = 'deprecated' AND change = 'ingested') ORDER BY sequence`,
    [project.id, `%${RECORD_KEY}`],
  );
  return rows.map(({ id, path, source }) => ({ ...parseStored(Source, source, 'VersionRecord.sources'), id, path }));
}

/**
 * An earlier release stored decision records section by section. This carries what people did to those sections over to
 * the whole records.
 */
export class FormerSections {
  private constructor(private readonly sections: VersionRow[]) {}

  static async of({ sql, project }: ProjectWriter, arriving: Version[]): Promise<FormerSections> {
    const prefixes = arriving.filter(isDecisionRecord).map(prefixOf);
    if (prefixes.length === 0) return new FormerSections([]);
    const sections = await sql.query<{ doc: number }>(
      'SELECT doc FROM memory.versions WHERE project_id = $1 AND replaced_at IS NULL AND external_id ^@ ANY ($2::text[])',
      [project.id, prefixes],
    );
    return new FormerSections(
      await versionsByDoc(
        sql,
        sections.map(({ doc }) => doc),
      ),
    );
  }

  /** Returns whether people deleted or deprecated every section of this record. */
  wereRemoved(record: Version): boolean {
    const own = this.sectionsOf(record);
    return own.length > 0 && own.every(({ status }) => status === 'deleted' || status === 'deprecated');
  }

  /** A memory that superseded a section supersedes the record, or else the old decision would come back. */
  async inheritSuccessors(writer: ProjectWriter, record: Version): Promise<void> {
    const own = this.sectionsOf(record);
    for (const fromId of new Set(own.filter(({ status }) => status === 'superseded').flatMap(successorsOf)))
      if (!own.some(({ id }) => id === fromId)) await supersede(writer, { fromId, toId: record.id });
  }

  private sectionsOf(record: Version): VersionRow[] {
    if (!isDecisionRecord(record)) return [];
    return this.sections.filter((row) => row.externalId?.startsWith(prefixOf(record)) && !isRetiredByIngest(row));
  }
}

const prefixOf = ({ externalId }: Version): string => `${externalId!.slice(0, -RECORD_KEY.length)}#`;

export const isRetiredByIngest = ({ status, change }: Version): boolean =>
  status === 'deprecated' && change === 'ingested';
