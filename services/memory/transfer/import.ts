import { ArrayContains, MoreThanOrEqual } from 'typeorm';
import {
  asItemError,
  ProblemError,
  type Actor,
  type ImportedVersion,
  type ImportRecord,
  type Problem,
} from '#contracts';
import { ActivityEntry } from '../activity/activity-entry.entity.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { DuplicateFinder } from '../memories/duplicate-finder.ts';
import { allVersionsOf, type VersionRow } from '../memories/version-table.ts';
import { firstVersion, type Version } from '../memories/version.ts';
import { ImportedVersion as ImportedVersionRow } from './imported-version.entity.ts';
import { compareEdit, compareWithStored } from './later-state.ts';

export type ImportOutcome = 'imported' | 'updated' | 'present' | 'purged' | { error: Problem };

interface Candidate {
  record: ImportRecord;
  history: Version[];
  current: Version;
}

interface Options {
  keepAuthors: boolean;
  /** If true, the outcomes are returned and nothing is written. */
  dryRun?: boolean;
  /** This is the person who imports. Changes by their own earlier imports do not count as conflicts. */
  person?: string;
}

/** Stores the records that are new, and updates the memories of those that are not. */
export async function importRecords(
  writer: ProjectWriter,
  records: ImportRecord[],
  options: Options,
): Promise<ImportOutcome[]> {
  const authorOf = (recorded?: Actor): Actor => (options.keepAuthors && recorded) || writer.actor;
  // A repeated id begins another round, in which its first record counts as already stored.
  const rounds: Map<string, Candidate>[] = [new Map<string, Candidate>()];
  for (const record of records) {
    const history = historyOf(record, writer.at, authorOf);
    const current = history.at(-1)!;
    if (rounds.at(-1)!.has(current.id)) rounds.push(new Map());
    rounds.at(-1)!.set(current.id, { record, history, current });
  }
  const outcomes: ImportOutcome[] = [];
  for (const round of rounds) outcomes.push(...(await importRound(writer, [...round.values()], options)));
  return outcomes;
}

async function importRound(writer: ProjectWriter, candidates: Candidate[], options: Options): Promise<ImportOutcome[]> {
  const ids = candidates.flatMap(({ record }) => record.id ?? []);
  const stored = await allVersionsOf(writer.sql, writer.project.id, ids);
  const purgedIds = await purgedAmong(writer, ids);
  const outcomes = new Map<Candidate, ImportOutcome>();
  // Changes come first, since a deletion may free the externalId of a new record.
  for (const candidate of candidates) {
    const versions = stored.filter(({ id }) => id === candidate.record.id);
    let isPurged = versions.length === 0 && purgedIds.includes(candidate.current.id);
    for (const version of candidate.history) isPurged ||= !!(await writer.refusalOf(version));
    if (isPurged) outcomes.set(candidate, 'purged');
    else if (versions.length > 0)
      outcomes.set(candidate, await update(writer, candidate, versions, options).catch(asItemError));
  }
  const fresh = await withoutDuplicates(
    writer,
    candidates.filter((candidate) => !outcomes.has(candidate)),
  );
  if (!options.dryRun) {
    await writer.insert(fresh.map(({ history }) => history));
    await writer.insertRelations(fresh.flatMap(({ record }) => relationsOf(record)));
  }
  return candidates.map((candidate) => outcomes.get(candidate) ?? (fresh.includes(candidate) ? 'imported' : 'present'));
}

async function withoutDuplicates(writer: ProjectWriter, candidates: Candidate[]): Promise<Candidate[]> {
  const possibleDuplicates = await writer.possibleDuplicates(candidates.map(({ current }) => current));
  const isActive = ({ status }: Version): boolean => status === 'active';
  const [active, retired] = [
    new DuplicateFinder(possibleDuplicates.filter(isActive)),
    new DuplicateFinder(possibleDuplicates.filter((row) => !isActive(row))),
  ];
  return candidates.filter(({ record, current }) => {
    const repeats = isActive(current) ? active : retired;
    // A record with an id is kept even if its text is not new, because people may refer to that id.
    const mayRepeat = !record.id || (isActive(current) && current.externalId);
    if (mayRepeat && repeats.originalOf(current)) return false;
    repeats.remember(current);
    return true;
  });
}

async function update(
  writer: ProjectWriter,
  { record, history }: Candidate,
  stored: VersionRow[],
  { dryRun, person }: Options,
): Promise<ImportOutcome> {
  let current = stored.at(-1)!;
  const { id, version } = current;
  const ownImports =
    person && version > 1 && !record.history
      ? await writer.sql.repository(ImportedVersionRow).findBy({ projectId: writer.project.id, memoryId: id, person })
      : [];
  const comparison =
    compareEdit(
      record,
      history.at(-1)!,
      stored,
      ownImports.map(({ after }) => after),
    ) ?? compareWithStored(record, history, stored);
  if (comparison.kind === 'unrelated')
    throw new ProblemError(
      'conflict',
      `The id ${id} belongs to a memory with another text. If the record is an edit of it, edit that memory. Only if it is another memory, give it another id.`,
    );
  if (comparison.kind === 'conflict')
    throw new ProblemError(
      'conflict',
      `${id} differs from the record, and was left as it is so that no change made here is lost. Compare the two, and edit or delete the memory if the record is right.`,
    );
  if (dryRun) return comparison.kind === 'known' ? 'present' : 'updated';
  if (comparison.kind === 'edited') current = await writer.revise(current, comparison.revision, 'edited');
  for (const { revision, from } of comparison.kind === 'later' ? comparison.steps : [])
    current = await writer.revise(current, revision, from.change, { actor: from.changedBy, at: from.updatedAt });
  const linked = await writer.insertRelations(await newRelations(writer, record, current));
  return current.version > version || linked > 0 ? 'updated' : 'present';
}

const relationsOf = ({ id, relations }: ImportRecord): NonNullable<ImportRecord['relations']> =>
  (relations ?? []).filter(({ fromId, toId }) => fromId === id || toId === id);

/** Returns the record's relations that the stored memory lacks, except those that somebody removed in this project. */
async function newRelations(
  { sql, project }: ProjectWriter,
  record: ImportRecord,
  memory: VersionRow,
): Promise<ReturnType<typeof relationsOf>> {
  const missing = [];
  for (const relation of relationsOf(record)) {
    const { type, fromId, toId, createdAt } = relation;
    if (memory.relations.some((it) => it.type === type && it.fromId === fromId && it.toId === toId)) continue;
    // The older memory's record has this relation too, and only that record shows whether it still holds.
    if (type === 'supersedes' && (toId !== memory.id || memory.status !== 'superseded')) continue;
    const wasRemoved = await sql.repository(ActivityEntry).existsBy({
      projectId: project.id,
      kind: 'memory.unlinked',
      memoryIds: ArrayContains([fromId, toId]),
      ...(createdAt && { at: MoreThanOrEqual(new Date(createdAt)) }),
    });
    if (!wasRemoved) missing.push(relation);
  }
  return missing;
}

/** Returns the ids of those memories that a purge has erased. */
async function purgedAmong({ sql, project }: ProjectWriter, ids: string[]): Promise<string[]> {
  const rows = await sql.query<{ id: string }>(
    `SELECT purged.id FROM platform.purges, unnest(memory_ids) AS purged (id)
     WHERE project_id = $1 AND NOT is_lifted AND purged.id = ANY ($2)`,
    [project.id, ids],
  );
  return rows.map(({ id }) => id);
}

/** Returns a record's versions from first to current, with defaults for the fields that it leaves out. */
export function historyOf(record: ImportRecord, now: string, authorOf: (recorded?: Actor) => Actor): Version[] {
  const createdAt = record.createdAt ?? record.updatedAt ?? now;
  const author = authorOf(record.author);
  const history: Version[] = [];
  for (const given of [...(record.history ?? []), record] satisfies ImportedVersion[]) {
    const previous = history.at(-1);
    const { thread, externalId } = record;
    const version = firstVersion(
      { ...given, thread, externalId },
      { actor: author, at: createdAt, change: given.change ?? (previous ? 'edited' : 'created') },
    );
    const status = given.deletedAt ? 'deleted' : (given.status ?? 'active');
    const updatedAt = [given.updatedAt ?? createdAt, given.deletedAt ?? '', previous?.updatedAt ?? ''].sort().at(-1)!;
    history.push({
      ...version,
      id: record.id ?? previous?.id ?? version.id,
      version: history.length + 1,
      status,
      occurredGiven: version.occurredAt !== createdAt,
      staleReason: given.staleReason ?? null,
      changedBy: authorOf(given.changedBy ?? record.author),
      wordedAt: previous && previous.text !== version.text ? updatedAt : (previous?.wordedAt ?? createdAt),
      updatedAt,
      deletedAt: status === 'deleted' ? (given.deletedAt ?? updatedAt) : null,
    });
  }
  return history;
}
