import type { Evidence, Fields, Proposal, ProposalAction } from '#contracts';
import { usageError } from '../exit-codes.ts';
import { noteMore } from '../render/notes.ts';
import { renderProposal } from '../render/proposal.ts';
import type { Session } from '../session.ts';
import { rememberShown, shownVersions } from '../shown-proposals.ts';
import { jsonOption } from './input.ts';
import { type ListOptions } from './options.ts';

interface ProposalOptions {
  candidate?: string;
  evidence?: string;
  riskNotes?: string;
  reason?: string;
}

interface CreateOptions extends ProposalOptions {
  loopId: string;
  runId?: string;
  proposalType: Proposal['type'];
  targetMemoryId?: string;
  confidence?: number;
}

/** Maps other tools' names for a candidate's fields, in camel case, to ours. */
const SYNONYMS: Record<string, string> = {
  canonicalText: 'text',
  content: 'text',
  title: 'summary',
  memoryType: 'type',
};

function print(session: Session, proposal: Proposal): void {
  session.print(proposal, () => renderProposal(proposal));
  rememberShown([proposal]);
}

export async function proposals(
  session: Session,
  { loopId, runId, status, limit, cursor }: ListOptions,
): Promise<void> {
  const { client, project } = await session.open();
  const page = await client.listLoopProposals({ project, loopId, runId, status, limit, cursor });
  session.print(page, () => page.proposals.map(renderProposal).join('\n\n') || 'No proposals.');
  rememberShown(page.proposals);
  noteMore(page);
}

export async function createProposal(session: Session, options: CreateOptions): Promise<void> {
  const {
    loopId,
    runId,
    proposalType: type,
    targetMemoryId: target,
    confidence,
    riskNotes = 'Filed by hand.',
  } = options;
  if (type !== 'add' && !target) throw usageError(`To ${type} a memory, name it with --target-memory-id.`);
  const blank = {
    add: { memory: { confidence } },
    update: { memoryId: target },
    deprecate: { memoryId: target },
    merge: { keepId: target },
    link: { relation: { type: 'related_to', fromId: target } },
  }[type];
  const action = withCandidate(
    { type, ...blank } as ProposalAction,
    await jsonOption('--candidate', options.candidate),
  );
  if ((action.type === 'merge' && !action.mergeIds) || (action.type === 'link' && !action.relation.toId))
    throw usageError(`To ${type} memories, name the other one: --candidate '{"relatedMemoryId": "…"}'`);
  const evidence = await jsonOption<Evidence[]>('--evidence', options.evidence, 'list');
  const { client, project } = await session.open();
  print(session, await client.fileLoopProposal({ project, loopId, runId, action, evidence, reason: riskNotes }));
}

export async function editProposal(session: Session, options: ProposalOptions, id: string): Promise<void> {
  const client = await session.client();
  const { project, action: before } = await client.getLoopProposal({ id });
  const action = withCandidate(before, await jsonOption('--candidate', options.candidate));
  const evidence = await jsonOption<Evidence[]>('--evidence', options.evidence, 'list');
  const edit = { action, evidence, reason: options.riskNotes, expectedVersion: shownVersions()[id] };
  print(session, await client.editProposal({ project, id, ...edit }));
}

const deciding =
  (operation: 'approveProposal' | 'rejectProposal') =>
  async (session: Session, { reason }: ProposalOptions, id: string): Promise<void> => {
    const client = await session.client();
    const { project } = await client.getLoopProposal({ id });
    print(session, await client[operation]({ project, id, note: reason, expectedVersion: shownVersions()[id] }));
  };

export const approveProposal = deciding('approveProposal');
export const rejectProposal = deciding('rejectProposal');

/** The result is not validated here, since the server does that. */
function withCandidate(action: ProposalAction, given: Fields = {}): ProposalAction {
  const candidate = Object.fromEntries(
    Object.entries(given).map(([key, value]) => {
      const name = key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase());
      return [Object.hasOwn(SYNONYMS, name) ? SYNONYMS[name]! : name, value];
    }),
  );
  const {
    relatedMemoryId: other,
    relationType,
    text,
  } = candidate as { relatedMemoryId?: string; relationType?: 'related_to'; text?: string };
  switch (action.type) {
    case 'add':
      return { ...action, memory: { ...action.memory, ...candidate } };
    case 'update':
      return { ...action, changes: { ...action.changes, ...candidate } };
    case 'deprecate':
      return { ...action, supersededBy: other ?? action.supersededBy };
    case 'merge':
      return { ...action, mergeIds: other ? [other] : action.mergeIds, text: text ?? action.text };
    case 'link':
      return {
        ...action,
        relation: {
          ...action.relation,
          type: relationType ?? action.relation.type,
          toId: other ?? action.relation.toId,
        },
      };
  }
}
