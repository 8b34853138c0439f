import { Injectable, type OnApplicationBootstrap, type OnApplicationShutdown } from '@nestjs/common';
import { Equal, IsNull, LessThan, MoreThan, Or } from 'typeorm';
import {
  actorOf,
  describeActor,
  withLaterNotes,
  type Activity,
  type Caller,
  type Input,
  type Output,
  type ProjectContext,
  type SearchReply,
  type SearchResult,
} from '#contracts';
import { BackgroundLoop } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database, isoTime } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { blockPurges } from '#platform/purges/purges';
import { Serial } from '#platform/serial';
import { redactSecrets } from '#contracts/secrets';
import { shorten } from '../text/passages.ts';
import { summariesOf } from '../memories/summaries.ts';
import { ActivityEntry } from './activity-entry.entity.ts';
import { insertEntries, type Entry } from './activity-table.ts';

const FLUSH_MS = 1000;
const MAX_BUFFERED = 10_000;
const QUERY_LENGTH = 300;
const IDS_PER_RECALL = 10;
const HOUR_MS = 3_600_000;

const daysAgo = (days: number): Date => new Date(Date.now() - days * 24 * HOUR_MS);

/**
 * Logs searches and errors in the background, so that no search waits for a write. A change is logged in its own
 * transaction.
 */
@Injectable()
export class ActivityLog implements OnApplicationBootstrap, OnApplicationShutdown {
  private readonly waiting: Entry[] = [];
  private readonly flushes = new Serial();
  private readonly loops = [
    new BackgroundLoop('ActivityLog', FLUSH_MS, () => this.flush()),
    new BackgroundLoop('ActivityLog', HOUR_MS, async () => {
      await this.database
        .repository(ActivityEntry)
        .delete({ at: LessThan(daysAgo(this.config.settings.MEMORY_ACTIVITY_DAYS)) });
    }),
  ];

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    failures: Failures,
  ) {
    failures.reported.subscribe(({ kind, message, projectId = null }) => {
      this.add({
        projectId,
        at: new Date().toISOString(),
        level: 'error',
        kind,
        actor: 'server',
        memoryIds: [],
        message,
        query: null,
      });
    });
  }

  onApplicationBootstrap(): void {
    for (const loop of this.loops) loop.start();
  }

  async onApplicationShutdown(): Promise<void> {
    await Promise.all(this.loops.map((loop) => loop.stop()));
    await this.flushIfPossible();
  }

  /**
   * Logs a search. Its query is stored only together with the memories that it found, so that purging them erases the
   * query too. A pack or an answer passes `givenIds`, and only those memories are listed.
   */
  recordRecall(
    kind: string,
    query: string,
    { results, insufficientEvidence }: SearchReply,
    { caller, project }: ProjectContext,
    startedAt: string,
    givenIds?: string[],
  ): void {
    const isShared = (result: SearchResult): boolean => result.project === project.slug && !result.private;
    const shared = insufficientEvidence ? [] : (givenIds ? withLaterNotes(results) : results).filter(isShared);
    const own = givenIds ? shared.filter(({ id }) => givenIds.includes(id)) : shared.slice(0, IDS_PER_RECALL);
    // A query that found a private note may quote it. The log must not even reveal that the query found something.
    const foundNote = results.some((result) => result.private);
    const mayQuotePrivate = foundNote || results[0]?.project !== project.slug;
    this.add({
      projectId: project.id,
      at: startedAt,
      level: 'info',
      kind,
      actor: describeActor(actorOf(caller)),
      memoryIds: own.map(({ id }) => id),
      message: insufficientEvidence || (foundNote && own.length === 0) ? 'insufficient evidence' : null,
      query: own.length > 0 && !mayQuotePrivate ? shorten(redactSecrets(query).text, QUERY_LENGTH) : null,
      asker: caller.person,
      isPrivate: caller.userModel,
    });
  }

  /** Lists a project's entries and the errors of the whole server. A reader sees the text of their own queries only. */
  async list(
    projectId: number,
    { level, kind, person: by, memoryId, limit, cursor }: Input<'listActivity'>,
    reader: Caller | 'service',
  ): Promise<Output<'listActivity'>> {
    await this.flushIfPossible();
    const [person, opensPrivate] = reader === 'service' ? [null, true] : [reader.person, reader.userModel];
    const rows = await this.database.query<Activity>(
      `SELECT key::text AS id, ${isoTime('at')} AS at, level, kind, actor, memory_ids AS "memoryIds", message,
         CASE WHEN ($5::text IS NULL OR asker = $5) AND ($6 OR NOT is_private) THEN query END AS query
       FROM memory.activity entry
       WHERE (project_id = $1 OR project_id IS NULL) AND ($2::text IS NULL OR level = $2)
         AND ($3::bigint IS NULL OR (entry.at, key) < (SELECT at, key FROM memory.activity WHERE key = $3))
         AND ($7::text IS NULL OR $7 IN (kind, split_part(kind, '.', 1))) AND ($9::text IS NULL OR memory_ids @> ARRAY[$9])
         AND ($8::text IS NULL OR actor = $8 OR starts_with(actor, $8 || ' (agent'))
       ORDER BY entry.at DESC, key DESC LIMIT $4`,
      [projectId, level, cursor, limit + 1, person, opensPrivate, kind, by, memoryId],
    );
    const activity = rows.slice(0, limit);
    const summaries = await summariesOf(
      this.database,
      projectId,
      activity.flatMap(({ memoryIds }) => memoryIds.slice(0, 3)),
    );
    return { activity, summaries, nextCursor: rows[limit] ? rows[limit - 1]!.id : null };
  }

  async errorsLastDay(projectId: number): Promise<number> {
    await this.flushIfPossible();
    return this.database
      .repository(ActivityEntry)
      .countBy({ level: 'error', at: MoreThan(daysAgo(1)), projectId: Or(Equal(projectId), IsNull()) });
  }

  private add(entry: Entry): void {
    // Postgres refuses NUL and lone surrogates, and one such message would fail the whole batch at every flush.
    const message = entry.message && entry.message.replaceAll('\0', '').toWellFormed();
    if (this.waiting.length < MAX_BUFFERED) this.waiting.push({ ...entry, message });
  }

  /**
   * Ignores a failed flush, so that the log can be read while Postgres refuses writes. The background flush logs the
   * cause.
   */
  private flushIfPossible(): Promise<void> {
    return this.flush().catch(() => undefined);
  }

  private flush(): Promise<void> {
    return this.flushes.run(() => this.insertWaiting());
  }

  /** Entries leave the buffer only once they are stored. */
  private async insertWaiting(): Promise<void> {
    if (this.waiting.length === 0) return;
    const entries = [...this.waiting];
    const asked = new Set(entries.flatMap(({ projectId, query }) => (query && projectId) || []));
    await this.database.transaction(async (sql) => {
      // People check a purge by searching for its text, which must not bring that text back into the log.
      for (const projectId of [...asked].sort()) {
        const purged = await blockPurges(sql, projectId);
        for (const entry of entries) if (entry.projectId === projectId) entry.query = purged.erase(entry.query);
      }
      await insertEntries(sql, entries);
    });
    this.waiting.splice(0, entries.length);
  }
}
