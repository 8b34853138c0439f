import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Injectable } from '@nestjs/common';
import { IsNull } from 'typeorm';
import { z } from 'zod';
import { WORKSPACE_LIMITS, type EventType, type WorkspacePlace } from '#contracts';
import { Outbox } from '#platform/bus/outbox';
import { Database, type Transaction } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { parseStored } from '#platform/database/stored-json';
import type { PurgedText } from '#platform/purges/purged-text';
import { blockPurges, purgedIn } from '#platform/purges/purges';
import { withoutPurged } from './erasure.ts';
import { WorkspaceRecord } from './lifecycle.ts';
import { changesOf, namesOf } from './overlaps.ts';
import { StoredWorkspace } from './workspace.entity.ts';

export type Save = (before: WorkspaceRecord | undefined, after: WorkspaceRecord) => Promise<WorkspaceRecord>;
type Change<Result> = (records: WorkspaceRecord[], save: Save) => Promise<Result>;
export type WriterWorktree = Omit<WorkspacePlace, 'repository'> & { writerId: string };

@Injectable()
export class WorkspaceTable {
  constructor(
    private readonly database: Database,
    private readonly outbox: Outbox,
  ) {}

  /**
   * Returns the active workspaces, oldest first. With `paths`, it returns only those that change one of these files.
   */
  async active(projectId: number, repository?: string, paths?: string[]): Promise<WorkspaceRecord[]> {
    const rows = await this.database.prepared.query<{ record: unknown }>(
      `SELECT record FROM agents.workspaces WHERE key IN (
         SELECT key FROM agents.workspaces
         WHERE project_id = $1 AND finished_at IS NULL
           AND ($2::text IS NULL OR repository = $2) AND ($3::text[] IS NULL OR paths && $3)
         ORDER BY last_heartbeat_at DESC LIMIT $4)
       ORDER BY key`,
      [projectId, repository, paths, WORKSPACE_LIMITS.compared],
    );
    return rows.map(recordOf);
  }

  /**
   * Finds the last finished workspaces that have a task or a summary. The last on `branch` comes first, however old it
   * is.
   */
  async lastFinished(projectId: number, limit: number, branch?: string): Promise<WorkspaceRecord[]> {
    const last = async (count: number, onBranch?: string): Promise<WorkspaceRecord[]> => {
      const rows = await this.database.prepared.query<{ record: unknown }>(
        `SELECT record FROM agents.workspaces
         WHERE project_id = $1 AND finished_at IS NOT NULL AND coalesce(record->>'finishSummary', record->>'task') IS NOT NULL
           AND ($3::text IS NULL OR record->>'branch' = $3)
         ORDER BY finished_at DESC LIMIT $2`,
        [projectId, count, onBranch],
      );
      return rows.map(recordOf);
    };
    const records = [...(branch ? await last(1, branch) : []), ...(await last(limit))];
    return [...new Map(records.map((record) => [record.id, record])).values()].slice(0, limit);
  }

  async byId(projectId: number, id: string): Promise<WorkspaceRecord | undefined> {
    return (await this.database.repository(StoredWorkspace).findOneBy({ projectId, id }))?.record;
  }

  async page(
    projectId: number,
    { status, cursor, limit }: { status: 'active' | 'all'; cursor?: string | null; limit: number },
  ): Promise<{ records: WorkspaceRecord[]; nextCursor: string | null }> {
    const page = await findPage(
      this.database.repository(StoredWorkspace),
      status === 'all' ? { projectId } : { projectId, finishedAt: IsNull() },
      { cursor, limit, select: { key: true, record: true } },
    );
    return { records: page.rows.map(({ record }) => record), nextCursor: page.nextCursor };
  }

  /**
   * Changes one person's workspaces in one worktree under a lock. `work` receives the session's and all active ones,
   * newest first.
   */
  change<Result>(projectId: number, worktreeKey: WriterWorktree, work: Change<Result>): Promise<Result> {
    const { writerId, hostname, worktreePath, agentSessionId } = worktreeKey;
    const digest = createHash('md5')
      .update(JSON.stringify([writerId, hostname, worktreePath]))
      .digest('hex');
    return this.changeAt(projectId, digest, agentSessionId, work);
  }

  /**
   * Works like `change`, but with the stored key of the workspace's worktree, because a purge may have erased the path
   * from its record.
   */
  async changeInWorktreeOf<Result>(projectId: number, record: WorkspaceRecord, work: Change<Result>): Promise<Result> {
    const row = await this.database
      .repository(StoredWorkspace)
      .findOne({ select: { worktreeKey: true }, where: { id: record.id } });
    return row
      ? this.changeAt(projectId, row.worktreeKey, record.agentSessionId, work)
      : this.change(projectId, record, work);
  }

  /**
   * Returns the project's purged texts. A query must erase them too, or it would not match the stored paths and would
   * miss a collision.
   */
  purged(projectId: number): Promise<PurgedText> {
    return purgedIn(this.database, projectId);
  }

  private changeAt<Result>(
    projectId: number,
    worktreeKey: string,
    agentSessionId: string | null,
    work: Change<Result>,
  ): Promise<Result> {
    return this.database.transaction(async (transaction) => {
      const purged = await blockPurges(transaction, projectId);
      await transaction.query('SELECT pg_advisory_xact_lock($1, hashtext($2))', [projectId, worktreeKey]);
      const rows = await transaction.query<{ record: unknown }>(
        `SELECT record FROM agents.workspaces
         WHERE project_id = $1 AND desk = $2 AND (finished_at IS NULL OR session_id IS NOT DISTINCT FROM $3)
         ORDER BY key DESC`,
        [projectId, worktreeKey, agentSessionId],
      );
      return work(rows.map(recordOf), async (before, given) => {
        const after = withoutPurged(purged, given);
        if (!isDeepStrictEqual(before, after)) await this.save(transaction, projectId, worktreeKey, before, after);
        return after;
      });
    });
  }

  private async save(
    transaction: Transaction,
    projectId: number,
    worktreeKey: string,
    before: WorkspaceRecord | undefined,
    after: WorkspaceRecord,
  ): Promise<void> {
    const { id, project, agentSessionId, repository, lastHeartbeatAt, finishedAt } = after;
    const paths = changesOf(after).flatMap(namesOf);
    await transaction.query(
      `INSERT INTO agents.workspaces (id, project_id, desk, session_id, repository, paths, last_heartbeat_at, finished_at, record)
       VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
       ON CONFLICT (id) DO UPDATE SET (repository, paths, last_heartbeat_at, finished_at, record) = ($5, $6, $7, $8, $9)`,
      [
        id,
        projectId,
        worktreeKey,
        agentSessionId,
        repository,
        paths,
        lastHeartbeatAt,
        finishedAt,
        JSON.stringify(after),
      ],
    );
    const type = eventOf(before, after);
    if (type) await this.outbox.add(transaction, { type, projectId, project, memoryIds: [], workspaceId: id });
  }
}

/** A heartbeat that changes nothing publishes no event. */
function eventOf(before: WorkspaceRecord | undefined, after: WorkspaceRecord): EventType | undefined {
  if (before?.status !== after.status) return after.status === 'active' ? 'workspace.started' : 'workspace.finished';
  const withoutTimes = (record: WorkspaceRecord): object => ({
    ...record,
    lastHeartbeatAt: null,
    heardAt: null,
    checkoutReadAt: null,
    edits: new Set(record.edits.map(({ path }) => path)),
  });
  return isDeepStrictEqual(withoutTimes(before), withoutTimes(after)) ? undefined : 'workspace.updated';
}

/** A hook reads every active workspace, each with up to a thousand files, and a compiled schema parses those faster. */
const CompiledRecord = z.compile(WorkspaceRecord);

const recordOf = ({ record }: { record: unknown }): WorkspaceRecord =>
  parseStored(CompiledRecord, record, 'StoredWorkspace.record');
