import type { Approval, Dream, Proposal, SessionNote } from '#contracts';
import { describeActor, titleOf } from '#contracts/citation';
import { describeAction } from '#contracts/describe-loops';
import { USER_MODEL } from '#contracts/project-reference';
import { counted } from '../../kit/text.tsx';
import { useCall } from '../../server/calls.ts';
import { useQueues } from './waiting.ts';

export const KINDS = {
  all: 'Everything',
  proposal: 'Proposals',
  reflection: 'Reflections',
  dream: 'Dream plans',
  approval: 'Approvals',
  note: 'Your session notes',
};
export const PAGE = 100;

export interface Item {
  id: string;
  kind: Exclude<keyof typeof KINDS, 'all'>;
  label: string;
  title: string;
  /** The summaries of the memories that it would change. */
  concerns?: string[];
  by: string;
  at: string;
  status: string;
  /** This is set for an item from the person's own user model. */
  from?: string;
  approval?: Approval;
}

const ofApproval = (approval: Approval): Item => ({
  id: approval.id,
  kind: 'approval',
  label: 'approval',
  status: approval.status,
  at: approval.createdAt,
  by: approval.loopId,
  approval,
  title: approval.proposedAction
    ? describeAction(approval.proposedAction).replace(/^./, (letter) => letter.toUpperCase())
    : 'Erased by a purge',
});

const ofDream = ({ id, status, steps, examined, author, createdAt }: Dream): Item => ({
  id,
  kind: 'dream',
  label: 'dream plan',
  status,
  at: createdAt,
  by: describeActor(author),
  title: `${steps.length > 0 ? counted(steps.length, 'step') : 'A plan'} for ${counted(examined, 'memory', 'memories')}`,
});

const ofNote = ({ id, summary, occurredAt, mergedIn, author }: SessionNote): Item => ({
  id,
  kind: 'note',
  label: mergedIn ? 'merged work' : 'session note',
  status: 'pending',
  at: occurredAt,
  by: describeActor(author),
  title: summary.replace(/^User: /, ''),
});

/**
 * Merges the newest items of every queue into one list. Approvals and dreams come first, since they expire, and notes
 * last.
 */
export function useInbox(status: 'pending' | 'all', limit: number) {
  const queues = useQueues();
  const page = { status, limit };
  const options = (enabled: boolean) => ({ enabled, keepsPreviousData: true });
  const own = { ...page, project: USER_MODEL };
  const proposals = useCall('listProposals', page, options(true));
  const personal = useCall('listProposals', own, options(queues.personal));
  const learnt = useCall('listReflections', page, options(queues.reflections));
  const learntOwn = useCall('listReflections', own, options(queues.reflections && queues.personal));
  const approvals = useCall(
    'listApprovals',
    { limit, status: status === 'all' ? undefined : status },
    options(queues.approvals),
  );
  const dreams = useCall('listDreams', {}, options(queues.dreams));
  const notes = useCall('listNotes', { limit }, options(queues.personal));

  const learntIds = new Set([learnt, learntOwn].flatMap(({ data }) => data?.proposals.map(({ id }) => id) ?? []));
  const ofProposal =
    (from?: string) =>
    (proposal: Proposal): Item => ({
      id: proposal.id,
      status: proposal.status,
      at: proposal.createdAt,
      by: describeActor(proposal.author),
      title: titleOf(proposal),
      concerns: proposal.memoryIds.flatMap((id) => (from ? personal : proposals).data?.summaries[id] ?? []),
      from,
      ...(learntIds.has(proposal.id)
        ? { kind: 'reflection', label: 'reflection' }
        : { kind: 'proposal', label: proposal.type }),
    });
  const isUrgent = ({ kind, status }: Item): number =>
    Number(status === 'pending' && (kind === 'approval' || kind === 'dream'));
  const items = [
    ...(approvals.data?.approvals.map(ofApproval) ?? []),
    ...(dreams.data?.dreams.map(ofDream).filter((item) => status === 'all' || item.status === status) ?? []),
    ...(proposals.data?.proposals.map(ofProposal()) ?? []),
    ...(personal.data?.proposals.map(ofProposal(USER_MODEL)) ?? []),
  ].sort((a, b) => isUrgent(b) - isUrgent(a) || b.at.localeCompare(a.at));
  const all = [proposals, personal, learnt, learntOwn, approvals, dreams, notes];
  return {
    items: [...items, ...(notes.data?.notes.map(ofNote) ?? [])],
    isLoading: all.some(({ isLoading }) => isLoading),
    error: all.find(({ error }) => error)?.error ?? null,
    hasMore: [proposals, personal, approvals, notes].some(({ data }) => data?.nextCursor),
  };
}
