import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import { Any } from 'typeorm';
import type { ProjectContext, ProjectUsage, PurgeTarget } from '#contracts';
import { truncate } from '#contracts/text';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database, isoTime, type Transaction } from '#platform/database/database';
import { PurgedText } from '#platform/purges/purged-text';
import { blockPurges } from '#platform/purges/purges';
import { Serial } from '#platform/serial';
import { unlessDiskFull } from '#contracts/disk-full';
import { UnansweredPrompt } from './entities.ts';

const FLUSH_MS = 1000;
const MAX_BUFFERED = 1000;
/** This exceeds what a hook sends, so that no prompt is cut in the middle of a text that a purge must find. */
const MAX_LENGTH = 4000;

type Waiting = Omit<UnansweredPrompt, 'key'>;

/**
 * Keeps the prompts that found nothing, each visible only to the person who typed it. They are stored in the
 * background, so that no hook waits.
 */
@Injectable()
export class UnansweredPrompts extends BackgroundService implements OnApplicationShutdown {
  protected readonly loop = new BackgroundLoop('Unanswered prompts', FLUSH_MS, () => this.flush());
  private readonly waiting: Waiting[] = [];
  private readonly flushes = new Serial();

  constructor(private readonly database: Database) {
    super();
  }

  onApplicationShutdown(): Promise<void> {
    return this.flush().catch(unlessDiskFull);
  }

  /**
   * The text must have been redacted. Nothing is kept for a token that could not read it back, such as a shared one.
   */
  keep(text: string, agentSessionId: string, { caller, project }: ProjectContext): void {
    if (!caller.userModel || this.waiting.length >= MAX_BUFFERED) return;
    const prompt = { projectId: project.id, owner: caller.person, agentSessionId, at: new Date() };
    this.waiting.push({ ...prompt, text: truncate(text, MAX_LENGTH) });
  }

  async own({ caller, project }: ProjectContext, limit: number): Promise<ProjectUsage['unansweredPrompts']> {
    if (!caller.userModel) return [];
    await this.flush().catch(unlessDiskFull);
    return this.database.query(
      `SELECT text, count(*) AS times, ${isoTime('max(at)')} AS "lastAt" FROM memory.unanswered_prompts
       WHERE project_id = $1 AND owner = $2 GROUP BY text ORDER BY max(at) DESC, max(key) DESC LIMIT $3`,
      [project.id, caller.person, limit],
    );
  }

  /** Returns how many prompts were erased. */
  async erase(whose: { projectId: number; owner: string; agentSessionId?: string }): Promise<number> {
    await this.flush();
    return (await this.database.repository(UnansweredPrompt).delete(whose)).affected ?? 0;
  }

  private flush(): Promise<void> {
    return this.flushes.run(async () => {
      const prompts = this.waiting.splice(0);
      for (const projectId of new Set(prompts.map((prompt) => prompt.projectId))) {
        const own = prompts.filter((prompt) => prompt.projectId === projectId);
        await this.database.transaction((sql) => insertPrompts(sql, projectId, own));
      }
    });
  }
}

/** Inserts buffered prompts. It drops them if their project was deleted, or something was purged, while they waited. */
async function insertPrompts(sql: Transaction, projectId: number, prompts: Waiting[]): Promise<void> {
  const purged = await blockPurges(sql, projectId);
  await sql.query(
    `INSERT INTO memory.unanswered_prompts (project_id, owner, agent_session_id, text, at)
     SELECT $1, owner, "agentSessionId", text, at FROM json_to_recordset($2) AS (owner text, "agentSessionId" text, text text, at timestamptz)
     WHERE at > (SELECT purged_at FROM memory.projects WHERE id = $1 FOR KEY SHARE)`,
    [projectId, JSON.stringify(prompts.filter(({ text }) => !holdsPurged(purged, text)))],
  );
}

/**
 * Erases everybody's prompts that hold the purged text or are part of a purged memory or note, so it must run before
 * those are erased. It returns nothing, since a count would let the purger search private prompts.
 */
export async function purgePrompts(sql: Transaction, { projectId, memoryIds, digests }: PurgeTarget): Promise<void> {
  await sql.query(
    `DELETE FROM memory.unanswered_prompts prompt WHERE project_id = $1 AND EXISTS (
       SELECT FROM memory.versions v WHERE id = ANY ($2)
         AND v.project_id IN (SELECT id FROM memory.projects WHERE $1 IN (id, parent_id)) AND strpos(lower(v.text), lower(prompt.text)) > 0)`,
    [projectId, memoryIds],
  );
  const purged = new PurgedText([{ id: 'this', digests }]);
  const table = sql.repository(UnansweredPrompt);
  const prompts = await table.find({ select: { key: true, text: true }, where: { projectId } });
  await table.delete({ key: Any(prompts.filter(({ text }) => holdsPurged(purged, text)).map(({ key }) => key)) });
}

const holdsPurged = (purged: PurgedText, text: string): boolean =>
  !!(purged.purgeIn(text) ?? purged.purgeOfWhole(text));
