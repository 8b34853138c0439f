import { z } from 'zod';
import type { Fields, TriggerType } from '#contracts';
import type { GitHub } from '../repositories/github.ts';
import { ciRunSubject, issueSubject, pullRequestSubject, type Subject } from '../repositories/subjects.ts';

const AGENT_READY = 'agent-ready';
const FAILED = ['failure', 'timed_out'];

const Delivery = z
  .object({
    action: z.string(),
    ref: z.string(),
    label: z.object({ name: z.string() }),
    repository: z.object({ full_name: z.string(), default_branch: z.string().optional() }),
    pull_request: z.object({ merged: z.boolean().nullish() }),
    workflow_run: z.object({ id: z.number(), conclusion: z.string().nullish() }),
  })
  .partial();

const read = (payload: Fields) => Delivery.safeParse(payload).data ?? {};

export function isAbout(payload: Fields, remote: string): boolean {
  return remote.endsWith(`/${read(payload).repository?.full_name.toLowerCase()}`);
}

export function isPushToDefault(event: string, payload: Fields): boolean {
  const { ref, repository } = read(payload);
  return event === 'push' && ref === `refs/heads/${repository?.default_branch}`;
}

/** Returns the triggers for a delivery; most have none. It asks `github` for what the delivery does not say. */
export async function eventsOfWebhook(
  event: string,
  payload: Fields,
  github: Pick<GitHub, 'mayWrite' | 'hasTimedOut'>,
): Promise<(Subject & { type: TriggerType })[]> {
  const { action, label, pull_request, workflow_run: run } = read(payload);
  const about = (subject: Subject, ...types: TriggerType[]) => types.map((type) => ({ type, ...subject }));
  const issue = () => issueSubject(payload.issue, (login) => github.mayWrite(login));
  const pullRequest = () => pullRequestSubject(payload.pull_request, (login) => github.mayWrite(login));
  switch (`${event}.${action}`) {
    case 'issues.opened':
      return about(await issue(), 'issue_created');
    case 'issues.labeled':
      return about(
        await issue(),
        'issue_labeled',
        ...(label?.name.toLowerCase() === AGENT_READY ? (['agent_ready_issue'] as const) : []),
      );
    case 'pull_request.opened':
    case 'pull_request.reopened':
    case 'pull_request.ready_for_review':
      return about(await pullRequest(), 'pull_request_opened');
    case 'pull_request.synchronize':
      return about(await pullRequest(), 'pull_request_updated');
    case 'pull_request.closed':
      return pull_request?.merged ? about(await pullRequest(), 'pull_request_merged') : [];
    case 'workflow_run.completed': {
      const hasFailed =
        run?.conclusion === 'cancelled' ? await github.hasTimedOut(run.id) : FAILED.includes(run?.conclusion ?? '');
      return hasFailed ? about(ciRunSubject(payload.workflow_run), 'ci_failed') : [];
    }
    default:
      return [];
  }
}
