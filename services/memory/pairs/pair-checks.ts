import { Injectable } from '@nestjs/common';
import { merge } from 'rxjs';
import { In, IsNull } from 'typeorm';
import { isOutage, type Actor } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { Jobs, type LeasedJob } from '../index/jobs.ts';
import { currentVersions, findVersions, type VersionRow } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { Projects } from '../projects/projects.ts';
import { fileProposal } from '../proposals/filing.ts';
import { countPending } from '../proposals/proposal-table.ts';
import { Spaces } from '../spaces/spaces.ts';
import { ReplacementJudge } from '../subjects/replacement-judge.ts';
import { PairFinder, type FoundPair } from './pair-finder.ts';
import { areLinked, actionFor } from './pair-actions.ts';

const POLL_MS = 2000;
const BATCH = 8;
const PROPOSALS_PER_WRITE = 3;
/** Nobody works through a longer review queue, so the finder adds nothing to one. */
const FULL_QUEUE = 50;
/** This many unchecked writes are treated as a bulk load that was sent one by one, and are not checked. */
const BULK_BACKLOG = 100;
const JUDGED = 'The language model read both notes, and takes the later one to replace the earlier.';
const FINDER: Actor = { kind: 'system', name: 'pair-finder' };

/** Checks each new memory in the background, and files a proposal for each duplicate, update or contradiction. */
@Injectable()
export class PairChecks extends BackgroundService {
  protected readonly loop = new BackgroundLoop('PairChecks', POLL_MS, () => this.checkBatch());

  constructor(
    private readonly database: Database,
    private readonly jobs: Jobs,
    private readonly spaces: Spaces,
    private readonly finder: PairFinder,
    private readonly judge: ReplacementJudge,
    private readonly projects: Projects,
    private readonly writes: Writes,
    private readonly failures: Failures,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    merge(this.jobs.added, this.spaces.changed).subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  private async checkBatch(): Promise<boolean> {
    const hasNoVectorsComing = ['off', 'unavailable'].includes(this.spaces.serving.embedder.status().state);
    const leased = await this.jobs.lease('pair', BATCH, { onlyEmbedded: !hasNoVectorsComing });
    if (leased.length === 0) return false;
    const done = new Set(leased.map(({ doc }) => doc));
    const memories = await findVersions(this.database, {
      where: { doc: In([...done]), replacedAt: IsNull() },
      order: { doc: 'ASC' },
    });
    for (const memory of memories) {
      try {
        if ((await countPending(this.database, memory.projectId)) < FULL_QUEUE) await this.check(memory);
      } catch (error) {
        // An outage is not the memory's fault, and the whole batch comes again when its lease ends.
        if (isOutage(error)) throw error;
        done.delete(memory.doc);
        await this.fail(
          memory,
          leased.find(({ doc }) => doc === memory.doc)!,
          error,
        );
      }
      await new Promise(setImmediate);
    }
    await this.jobs.finish('pair', [...done]);
    await this.jobs.shedBacklog('pair', BULK_BACKLOG);
    return true;
  }

  /** Only the first failure is reported, so that retries do not fill the error log. */
  private async fail({ id, projectId }: VersionRow, job: LeasedJob, error: unknown): Promise<void> {
    const message = `${id} was not checked for duplicates and contradictions. The server's log has the cause. It will be tried again.`;
    if (job.attempts === 0) this.failures.report({ kind: 'pairs.failed', message, projectId });
    await this.jobs.fail('pair', job, { work: `Checking ${id} for duplicates and contradictions`, projectId, error });
  }

  private async check(memory: VersionRow): Promise<void> {
    const byRules = await this.finder.pairsOf([memory]);
    const judged = (await this.judge.replacedBy(memory))
      .filter(({ id }) => !byRules.some(({ olderId }) => olderId === id))
      .map((older): FoundPair => ({
        kind: 'update',
        reason: JUDGED,
        older,
        newer: memory,
        olderId: older.id,
        newerId: memory.id,
      }));
    const pairs = [...byRules, ...judged].slice(0, PROPOSALS_PER_WRITE);
    const project = pairs.length > 0 && (await this.projects.byId(memory.projectId));
    if (!project) return;
    await this.writes.runAs(FINDER, project, async (writer) => {
      for (const found of pairs) {
        const { kind, reason, olderId, newerId, older, newer } = found;
        const current = await currentVersions(writer.sql, project.id, [olderId, newerId]);
        const isUnchanged = [older, newer].every(({ doc }) => current.some((row) => row.doc === doc));
        if (!isUnchanged || current.some((row) => row.id === olderId && areLinked(row, newerId))) continue;
        const evidence = [older, newer].map(({ id, summary }) => ({ memoryId: id, quote: summary }));
        await fileProposal(writer, {
          action: actionFor(found),
          reason,
          evidence,
          pair: { kind, reason, olderId, newerId },
        });
      }
    });
  }
}
