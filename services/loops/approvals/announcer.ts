import { Injectable } from '@nestjs/common';
import { describeAction, messageOf, ProblemError } from '#contracts';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Projects } from '../projects.ts';
import { findApproval } from './approval-table.ts';

const TIMEOUT_MS = 10_000;
const ESCAPES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };

/** Posts each pending approval to a Slack incoming webhook. */
@Injectable()
export class Announcer {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly projects: Projects,
  ) {}

  async announce(id: string): Promise<void> {
    const url = this.config.settings.MEMORY_APPROVAL_WEBHOOK_URL;
    const found = await findApproval(this.database, id);
    if (!url || found?.approval.status !== 'pending' || !found.approval.proposedAction) return;
    const { proposedAction, expiresAt } = found.approval;
    const { slug } = await this.projects.byId(found.projectId);
    const text = `In project ${slug}, a request to ${describeAction(proposedAction)} waits until ${expiresAt}. Read it with: memory loops approvals --project ${slug}`;
    const response = await fetch(url, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ text: text.replace(/[&<>]/g, (sign) => ESCAPES[sign]!), mrkdwn: false }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: unknown) => {
      throw new ProblemError('unavailable', `MEMORY_APPROVAL_WEBHOOK_URL cannot be reached: ${messageOf(error)}`);
    });
    await response.body?.cancel();
    if (response.ok) return;
    const refusal = `MEMORY_APPROVAL_WEBHOOK_URL answered ${response.status}. Check that the webhook still exists.`;
    const isOutage = response.status === 429 || response.status >= 500;
    throw isOutage ? new ProblemError('unavailable', refusal) : new Error(refusal);
  }
}
