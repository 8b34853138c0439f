import { Injectable, type OnModuleInit } from '@nestjs/common';
import { describeAction } from '#contracts';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Projects } from '../projects.ts';
import { TaskOutbox } from '../runs/task-outbox.ts';
import { selectApprovals } from './approvals.ts';

const TIMEOUT_MS = 10_000;
const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Tells a Slack incoming webhook of each approval that waits. */
@Injectable()
export class Announcer implements OnModuleInit {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly tasks: TaskOutbox,
  ) {}

  onModuleInit(): void {
    this.tasks.handle('announce', (id) => this.announce(id));
  }

  private async announce(id: string): Promise<void> {
    const url = this.config.settings.MEMORY_APPROVAL_WEBHOOK_URL;
    const [row] = await selectApprovals(this.database, 'id = $1', [id]);
    if (!url || row?.record.status !== 'pending' || !row.record.proposedAction) return;
    const { slug } = await this.projects.byId(row.projectId);
    const text = `In project ${slug}, a request to ${describeAction(row.record.proposedAction)} waits until ${row.record.expiresAt}. Read it with: memory loops approvals --project ${slug}`;
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ text: text.replace(/[&<>]/g, (sign) => ESCAPES[sign]!), mrkdwn: false }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    await response.body?.cancel();
    if (!response.ok) throw new Error(`MEMORY_APPROVAL_WEBHOOK_URL answered ${response.status}.`);
  }
}
