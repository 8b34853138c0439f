import type { Approval, Fields } from '#contracts';
import { noteMore } from '../render/notes.ts';
import type { Session } from '../session.ts';
import { jsonOption } from './input.ts';
import { type ListOptions } from './options.ts';
import { renderApproval } from './render.ts';

interface DecisionOptions {
  reason?: string;
  digest?: string;
}

const print = (session: Session, approval: Approval): void => session.print(approval, () => renderApproval(approval));

export async function approvals(
  session: Session,
  { loopId, runId, status, limit, cursor }: ListOptions,
): Promise<void> {
  const { client, project } = await session.open();
  const page = await client.listApprovals({ project, loopId, runId, status, limit, cursor });
  session.print(page, () => page.approvals.map(renderApproval).join('\n\n') || 'No approvals.');
  noteMore(page);
}

export async function approve(session: Session, { reason, digest }: DecisionOptions, id: string): Promise<void> {
  print(session, await (await session.client()).approveAction({ id, reason, digest }));
}

export async function reject(session: Session, { reason }: DecisionOptions, id: string): Promise<void> {
  print(session, await (await session.client()).rejectAction({ id, reason }));
}

export async function editApproval(
  session: Session,
  options: DecisionOptions & { proposedAction: string },
  id: string,
): Promise<void> {
  const proposedAction = (await jsonOption<Fields>('--proposed-action', options.proposedAction)) ?? {};
  print(session, await (await session.client()).editAction({ id, proposedAction, reason: options.reason }));
}
