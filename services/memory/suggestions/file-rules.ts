import { z } from 'zod';
import { isForAny } from '#contracts/globs';
import type { Database } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { versionsByDoc, type VersionRow } from '../memories/version-table.ts';
import { byArrival } from '../memories/version.ts';
import type { FileQuestion } from './file-choice.ts';

const MAX_RULES = 15;
const Globs = z.array(z.string());

/** Returns the rules whose globs match any of the files, in the order in which they were written. */
export async function rulesFor(
  database: Database,
  { projectId, paths, repository }: FileQuestion,
): Promise<VersionRow[]> {
  // The condition must match that of its partial index exactly.
  const groups = await database.prepared.query<{ globs: unknown; docs: number[] }>(
    `SELECT sources->0->'globs' AS globs, array_agg(doc ORDER BY sequence) AS docs FROM memory.versions
     WHERE project_id = $1 AND replaced_at IS NULL AND status = 'active' AND sources @? '$[0].globs'
       AND coalesce(sources->0->>'repository' = $2, true) GROUP BY 1`,
    [projectId, repository],
  );
  const docs = groups
    .filter(({ globs }) => isForAny(parseStored(Globs, globs, 'Source.globs'), paths))
    .flatMap((group) => group.docs);
  return (await versionsByDoc(database.packed, docs.slice(0, MAX_RULES))).sort(byArrival);
}
