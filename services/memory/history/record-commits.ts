import { posix } from 'node:path';
import { In } from 'typeorm';
import type { CommitRecord } from '#contracts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { versionsByExternalId } from '../memories/version-table.ts';
import { StoredCommit } from './entities.ts';

/** A shorter body only refers to an issue or repeats the subject. */
const MIN_BODY_LENGTH = 40;

/** Links commits to their files and to the memories of their messages. For a known commit, it only records a merge. */
export async function recordCommits(writer: ProjectWriter, repository: string, given: CommitRecord[]): Promise<void> {
  const { sql, project } = writer;
  const records = [...new Map(given.map((record) => [record.commit, record])).values()];
  const commits = sql.repository(StoredCommit);
  const known = await commits.findBy({
    projectId: project.id,
    repository,
    commit: In(records.map(({ commit }) => commit)),
  });
  const merged = known.filter(
    ({ commit, isMerged }) => !isMerged && records.some((it) => it.commit === commit && it.isMerged),
  );
  if (merged.length > 0) await commits.update({ key: In(merged.map(({ key }) => key)) }, { isMerged: true });

  const fresh = records.filter(({ commit }) => !known.some((row) => row.commit === commit));
  if (fresh.length === 0) return;
  const memories = await versionsByExternalId(
    sql,
    project.id,
    fresh.map(({ externalId }) => externalId),
  );
  const purged = await writer.purged();
  const rows = [];
  for (const { silentSubject, reverts, authoredAt, committedAt, ...record } of fresh) {
    const memory = memories.find(({ externalId }) => externalId === record.externalId);
    const isSilent = silentSubject !== undefined;
    // An earlier ingest may have stored a boilerplate subject as a memory, which is retired here.
    if (isSilent && memory?.status === 'active' && memory.change === 'ingested')
      await writer.revise(memory, { status: 'deprecated' }, 'ingested');
    const [subject = '', ...body] = memory && !isSilent ? memory.text.split('\n') : [];
    rows.push({
      ...record,
      projectId: project.id,
      repository,
      memoryId: isSilent ? null : (memory?.id ?? null),
      silentSubject: isSilent ? purged.eraseText(silentSubject) : null,
      hasBody:
        body
          .join(' ')
          .replace(subject.replace(/ \(#\d+\)$/, ''), '')
          .trim().length >= MIN_BODY_LENGTH,
      reverts: reverts ?? null,
      authoredAt: new Date(authoredAt),
      committedAt: new Date(committedAt),
    });
  }
  const { identifiers } = await commits.insert(rows);
  const files = fresh.flatMap(({ files }, index) =>
    files
      .filter((file) => purged.eraseFields(file, ['path', 'renamedFrom', 'symbols']) === file)
      .map((file) => ({ ...file, key: identifiers[index]!.key as number, name: posix.basename(file.path) })),
  );
  // A first ingest brings tens of thousands of these rows, so they are sent as one JSON parameter.
  await sql.query(
    `INSERT INTO memory.commit_files (project_id, commit_key, path, name, change, renamed_from, ranges, symbols, added, removed)
     SELECT $1, * FROM json_to_recordset($2) AS (key bigint, path text, name text, change text, "renamedFrom" text,
       ranges jsonb, symbols text[], added integer[], removed integer[])
     ON CONFLICT DO NOTHING`,
    [project.id, JSON.stringify(files)],
  );
}
