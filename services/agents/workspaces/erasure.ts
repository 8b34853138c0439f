import type { Database } from '#platform/database/database';
import type { Sweep } from '#platform/purges/purge-sweeper';
import type { PurgedText } from '#platform/purges/purged-text';
import { sweepTable } from '#platform/purges/sweep-table';
import type { WorkspaceRecord } from './lifecycle.ts';
import { changesOf, namesOf } from './overlaps.ts';
import { StoredWorkspace } from './workspace.entity.ts';

const TEXT = [
  'task',
  'finishSummary',
  'branch',
  'namedBranch',
  'hostname',
  'worktreePath',
  'repoRoot',
  'serviceEndpoint',
  'dirtyFiles',
  'edits',
] as const;

/** Returns the same record if it holds nothing that was purged. */
export function withoutPurged(purged: PurgedText, record: WorkspaceRecord): WorkspaceRecord {
  const erased = purged.eraseFields(record, TEXT);
  const changes = record.changes.map((change) => purged.eraseFields(change, ['path', 'renamedFrom']));
  return changes.every((change, index) => change === record.changes[index]) ? erased : { ...erased, changes };
}

/** Returns the number of workspaces that held purged text. */
export function sweepWorkspaces(database: Database, { projectId, purged, isDryRun }: Sweep): Promise<number> {
  const rows = { where: { projectId }, orderBy: 'key', pageSize: 50 } as const;
  return sweepTable(database, StoredWorkspace, rows, async ({ key, record }, sql) => {
    const erased = withoutPurged(purged, record);
    if (erased === record) return false;
    const paths = changesOf(erased).flatMap(namesOf);
    if (!isDryRun) await sql.repository(StoredWorkspace).update({ key }, { record: erased, paths });
    return true;
  });
}
