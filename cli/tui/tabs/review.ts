import type { Approval, Proposal, SessionNote } from '#contracts';
import { titleOf } from '#contracts/citation';
import { unless } from '#contracts/errors';
import { describeAction as describeGated } from '#contracts/describe-loops';
import { USER_MODEL } from '#contracts/project-reference';
import { decide, type Decision } from '../../learning/reflect.ts';
import { renderApproval } from '../../loops/render.ts';
import { renderNote } from '../../notes/share.ts';
import { counted, oneLine } from '../../render/terminal.ts';
import { proposalInFull } from '../../review/items.ts';
import { ago, PAGE, type Action, type TabContext, type Row, type Tab } from '../tab.ts';

export const reviewTab: Tab = {
  title: 'Review',
  async load(place, { cursor }) {
    const { client, project, features } = place;
    const waiting = { status: 'pending', limit: PAGE } as const;
    const isFirstOfTeam = !cursor && project !== USER_MODEL;
    const [{ proposals, nextCursor }, personal, asked, own] = await Promise.all([
      client.listProposals({ ...waiting, project, cursor }),
      isFirstOfTeam ? client.listProposals({ ...waiting, project: USER_MODEL }).catch(unless('forbidden')) : undefined,
      isFirstOfTeam && features.loops.available
        ? client.listApprovals({ ...waiting, project }).catch(unless('unavailable'))
        : undefined,
      isFirstOfTeam ? client.listNotes({ project, limit: PAGE }) : undefined,
    ]);
    const notes = own?.notes.map((note) => noteRow(place, note)) ?? [];
    const approvals = asked?.approvals.map((approval) => approvalRow(place, approval)) ?? [];
    const proposed = [
      ...(personal?.proposals.map((proposal) => proposalRow({ ...place, project: USER_MODEL }, proposal)) ?? []),
      ...proposals.map((proposal) => proposalRow(place, proposal)),
    ];
    return {
      summary: `Waiting: ${counted(approvals.length, 'approval')}, ${counted(proposed.length, 'proposal')}${own?.total ? `; ${counted(own.total, 'note')} of yours` : ''}`,
      headings: ['age', 'kind', 'by', 'what'],
      rows: [...approvals, ...proposed, ...notes],
      text: 'Nothing waits. Loops, reflections and reviewed agents put their proposals here.',
      nextCursor,
    };
  },
};

function proposalRow({ client, project }: TabContext, proposal: Proposal): Row {
  const { id, type, author, createdAt, version, edits } = proposal;
  const editor = edits.at(-1)?.by.name;
  const deciding = (key: string, decision: Decision): Action => ({
    key,
    label: decision,
    // An edited proposal needs confirming, since the live list may have changed a moment before the key was pressed.
    question:
      editor && decision === 'approve' ? `${oneLine(editor)} has edited ${id}. Approve it as shown?` : undefined,
    async run() {
      const { status } = await decide(client, project, decision, proposal);
      return { said: `${id} is now ${status}.`, undo: decision === 'undo' ? undefined : deciding('u', 'undo') };
    },
  });
  return {
    key: `${id} ${version}`,
    cells: [
      ago(createdAt),
      project === USER_MODEL ? `${type} (yours)` : type,
      author.via ?? author.name,
      titleOf(proposal),
    ],
    detail: () => proposalInFull(client, project, proposal),
    actions: [deciding('a', 'approve'), deciding('x', 'reject')],
  };
}

function approvalRow({ client }: TabContext, approval: Approval): Row {
  const { id, digest, proposedAction, loopId, createdAt } = approval;
  const what = proposedAction ? describeGated(proposedAction) : 'erased by a purge';
  const told = ({ status }: Approval) => ({ said: `${id} is now ${status}.` });
  return {
    key: id,
    cells: [ago(createdAt), 'approval', loopId, what],
    tone: 'yellow',
    detail: () => renderApproval(approval),
    actions: [
      // The digest makes the server refuse if the action differs from what is on the screen.
      {
        key: 'a',
        label: 'approve',
        question: `Approve ${id}? That cannot be undone.`,
        run: () => client.approveAction({ id, digest }).then(told),
      },
      {
        key: 'x',
        label: 'reject',
        question: `Reject ${id}? That ends its run.`,
        run: () => client.rejectAction({ id, digest }).then(told),
      },
    ],
  };
}

function noteRow({ client, project }: TabContext, note: SessionNote): Row {
  const { id, version, occurredAt, summary, mergedIn } = note;
  return {
    key: `${id} ${version}`,
    cells: [ago(occurredAt), mergedIn ? 'note (merged)' : 'note', 'you', summary],
    detail: () => renderNote(note),
    actions: [
      {
        key: 'a',
        label: 'share',
        question: 'Share this note with everyone in the project?',
        run: async () => ({
          said: `Shared as ${(await client.shareNote({ project, id, expectedVersion: version })).id}.`,
        }),
      },
      {
        key: 'x',
        label: 'erase',
        question: 'Erase this note? That cannot be undone.',
        run: () => client.deleteNote({ project, id }).then(() => ({ said: `Erased ${id}.` })),
      },
    ],
  };
}
