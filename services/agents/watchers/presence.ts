import { WatcherReport, type WatcherPresence } from '#contracts';
import type { Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';

/** A watcher is stale once it has missed three heartbeats. */
const STALE_SECONDS = 90;
const GONE_SECONDS = 600;

/** Silence is measured by the database's clock, so that all replicas agree on a watcher's health. */
export async function presentWatchers(sql: Sql, projectId: number): Promise<WatcherPresence[]> {
  const rows = await sql.query<{ owner: string; report: unknown; heartbeatAt: Date; isStale: boolean }>(
    `SELECT owner, report, heartbeat_at AS "heartbeatAt", heartbeat_at < now() - make_interval(secs => $2) AS "isStale"
     FROM agents.watchers WHERE project_id = $1 AND heartbeat_at >= now() - make_interval(secs => $3) ORDER BY owner, id`,
    [projectId, STALE_SECONDS, GONE_SECONDS],
  );
  return rows.map(({ owner, report: stored, heartbeatAt, isStale }) => {
    const report = parseStored(WatcherReport, stored, 'Watcher.report');
    const health = isStale ? 'stale' : report.failing > 0 ? 'failing' : 'healthy';
    return { ...report, owner, lastHeartbeatAt: heartbeatAt.toISOString(), health };
  });
}

export async function deleteGoneWatchers(sql: Sql, projectId: number): Promise<void> {
  await sql.query(
    'DELETE FROM agents.watchers WHERE project_id = $1 AND heartbeat_at < now() - make_interval(secs => $2)',
    [projectId, GONE_SECONDS],
  );
}
