import type { Approval, Proposal, SessionNote } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { unless } from '#contracts/errors';
import { USER_MODEL } from '#contracts/project-reference';
import { proposedText, reworded } from '#contracts/reword';
import { decide as decideDream, describeReceipt } from '../dreams/dialogue.ts';
import { renderDream } from '../dreams/render.ts';
import { editText } from '../editor.ts';
import { renderApproval } from '../loops/render.ts';
import { editAndShare, renderNote } from '../notes/share.ts';
import { renderProposal } from '../render/proposal.ts';
import { plain, styled } from '../render/terminal.ts';

const MEMORIES_SHOWN = 6;

/**
 * An item that waits for a person's review. Each answer acts on the version that was shown, and returns the outcome in
 * words.
 */
export interface ReviewItem {
  kind: 'approval' | 'dream' | 'proposal' | 'note';
  id: string;
  show(): Promise<string> | string;
  answers: Record<string, () => Promise<string>>;
}

/** Approvals come first, since they hold runs open and expire. Proposals come oldest first, as they were filed. */
export async function pendingReviewItems(client: Client, project: string): Promise<ReviewItem[]> {
  const isTeams = project !== USER_MODEL;
  const pending = { project, status: 'pending', limit: 200 } as const;
  const proposalsOf = async (store: string): Promise<ReviewItem[]> =>
    (
      await all(
        (cursor) => client.listProposals({ ...pending, project: store, cursor }),
        (page) => page.proposals,
      )
    )
      .reverse()
      .map((proposal) => proposalItem(client, store, proposal));
  const [approvals, { dreams }, shared, own, notes] = await Promise.all([
    isTeams
      ? all(
          (cursor) => client.listApprovals({ ...pending, cursor }),
          (page) => page.approvals,
        ).catch(unless('unavailable'))
      : [],
    client.listDreams({ project }),
    proposalsOf(project),
    isTeams ? proposalsOf(USER_MODEL).catch(unless('forbidden')) : [],
    all(
      (cursor) => client.listNotes({ project, cursor, limit: 200 }),
      (page) => page.notes,
    ),
  ]);
  return [
    ...(approvals ?? []).map((approval) => approvalItem(client, approval)),
    ...dreams.filter(({ status }) => status === 'pending').map(({ id }) => dreamItem(client, project, id)),
    ...shared,
    ...(own ?? []),
    ...notes.filter(({ proposalId }) => !proposalId).map((note) => noteItem(client, project, note)),
  ];
}

async function all<Page extends { nextCursor: string | null }, Item>(
  read: (cursor?: string) => Promise<Page>,
  itemsOf: (page: Page) => Item[],
): Promise<Item[]> {
  const items = [];
  for await (const page of pages(read)) items.push(...itemsOf(page));
  return items;
}

/** Renders a proposal with the current text of the memories that it would change. */
export async function proposalInFull(client: Client, project: string, proposal: Proposal): Promise<string> {
  const touched = await Promise.all(
    proposal.memoryIds
      .slice(0, MEMORIES_SHOWN)
      .map((id) => client.getMemory({ project, id }).catch(unless('not_found'))),
  );
  const texts = touched
    .filter((memory) => !!memory)
    .map(({ id, text }) => `${styled('cyan', id)} now says:\n${plain(text).replace(/^/gm, '  | ')}`);
  return [renderProposal(proposal), ...texts].join('\n\n');
}

function proposalItem(client: Client, project: string, proposal: Proposal): ReviewItem {
  const { id, version: expectedVersion, action } = proposal;
  const text = proposedText(action);
  const undo = `To take it back: memory proposals undo ${id}${project === USER_MODEL ? ' --user' : ''}`;
  const approve = (version: number) =>
    client.approveProposal({ project, id, expectedVersion: version }).then(() => `Approved. ${undo}`);
  const edit = (draft: string) =>
    editText(draft, async (edited) =>
      approve((await client.editProposal({ project, id, expectedVersion, action: reworded(action, edited) })).version),
    );
  return {
    kind: 'proposal',
    id,
    show: () => proposalInFull(client, project, proposal),
    answers: {
      approve: () => approve(expectedVersion),
      reject: () => client.rejectProposal({ project, id, expectedVersion }).then(() => `Rejected. ${undo}`),
      ...(text && { edit: () => edit(text) }),
    },
  };
}

function approvalItem(client: Client, approval: Approval): ReviewItem {
  const { id, digest } = approval;
  const told = ({ status }: Approval): string => `${id} is now ${status}.`;
  return {
    kind: 'approval',
    id,
    show: () => renderApproval(approval),
    answers: {
      approve: () => client.approveAction({ id, digest }).then(told),
      reject: () => client.rejectAction({ id, digest }).then(told),
    },
  };
}

function dreamItem(client: Client, project: string, id: string): ReviewItem {
  const decide = async (decision: 'confirm' | 'dismiss'): Promise<string> =>
    describeReceipt(await decideDream({ client, project }, id, decision), project);
  return {
    kind: 'dream',
    id,
    show: async () => renderDream(await client.getDream({ project, id })),
    answers: { approve: () => decide('confirm'), reject: () => decide('dismiss') },
  };
}

function noteItem(client: Client, project: string, note: SessionNote): ReviewItem {
  const { id, version: expectedVersion } = note;
  const told = (memory: { id: string }): string => `Shared as ${memory.id}.`;
  return {
    kind: 'note',
    id,
    show: () =>
      `${renderNote(note)}\nOnly you can read this note. Publishing shares it with the project, and skipping keeps it private.`,
    // These answers have other initials than a proposal's, so that a key pressed once too often shares nothing.
    answers: {
      publish: () => client.shareNote({ project, id, expectedVersion }).then(told),
      modify: () => editAndShare(client, project, id).then(told),
      delete: () => client.deleteNote({ project, id }).then(() => 'Erased.'),
    },
  };
}
