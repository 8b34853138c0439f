import { Option, type Command } from 'commander';
import type { Proposal, ProposalAction, ProposalStatus } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { LIMITS } from '#contracts/limits';
import { reworded } from '#contracts/reword';
import { PROPOSAL_STATUSES } from '#contracts/vocabulary';
import { commaList, cursorOption, limitOption } from '../arguments.ts';
import { exitCodeOf, usageError } from '../exit-codes.ts';
import { noteMore, warn } from '../render/notes.ts';
import { renderProposal } from '../render/proposal.ts';
import { oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { rememberShown, shownVersions } from '../shown-proposals.ts';

const DECISIONS = {
  approve: 'apply proposals',
  reject: 'turn proposals down; they are not filed again',
  undo: 'take back approvals and their changes, or reopen rejected proposals',
};

interface EditOptions {
  text?: string;
  tags?: string[];
  keep?: string;
  action?: string;
}

export function proposalCommands(program: Command, session: Session): void {
  program
    .command('review')
    .description("walk through all that waits for you: loops' approvals, dreams, proposals and your own notes")
    .action(async () => (await import('../review/walk.ts')).review(session));

  const proposals = program
    .command('proposals')
    .description('review what waits: list, show, approve, reject, edit, undo');

  proposals
    .command('list', { isDefault: true })
    .description('list proposals, newest first')
    .addOption(new Option('--status <status>').choices([...PROPOSAL_STATUSES, 'all']).default('pending'))
    .addOption(limitOption())
    .addOption(cursorOption())
    .action(async ({ status, limit, cursor }: { status: ProposalStatus | 'all'; limit?: number; cursor?: string }) => {
      const { client, project } = await session.open();
      const page = await client.listProposals({ project, status, limit, cursor });
      session.print(
        page,
        () => page.proposals.map(renderProposal).join('\n\n') || `No ${status === 'all' ? '' : `${status} `}proposals.`,
      );
      rememberShown(page.proposals);
      noteMore(page);
    });

  proposals
    .command('show')
    .description('show a proposal')
    .argument('<id>')
    .action(async (id: string) => {
      const { client, project } = await session.open();
      const proposal = await client.getProposal({ project, id });
      session.print(proposal, () => renderProposal(proposal));
      rememberShown([proposal]);
    });

  for (const decision of Object.keys(DECISIONS) as (keyof typeof DECISIONS)[]) {
    const command = proposals
      .command(decision)
      .description(DECISIONS[decision])
      .argument('[ids...]')
      .option('--note <text>', 'why');
    if (decision !== 'undo') command.option('--all', 'every pending proposal');
    command.action(async (given: string[], options: { all?: boolean; note?: string }) => {
      if (given.length > 0 === !!options.all)
        throw usageError(`Give the ids of the proposals${decision === 'undo' ? '' : ', or --all'}.`);
      const { client, project } = await session.open();
      const ids = options.all ? await pendingIds(client, project) : given;
      const shown = shownVersions();
      const expectedVersions = Object.fromEntries(ids.map((id) => [id, shown[id]]));
      const { results } = await client.decideProposals({
        project,
        ids,
        decision,
        note: options.note,
        expectedVersions,
      });
      const decided = results.filter((result): result is Proposal => !('error' in result));
      session.print(
        { results },
        () =>
          decided.map(({ id, status }) => `${id} is now ${status}.`).join('\n') ||
          (ids.length ? '' : 'No pending proposals.'),
      );
      for (const { error } of results.filter((result) => 'error' in result)) {
        warn(oneLine(error.detail), 'error');
        session.exitCode = exitCodeOf(error.code);
      }
    });
  }

  proposals
    .command('edit')
    .description('change what a pending proposal would do, and bind it to the current versions')
    .argument('<id>')
    .option('--text <text>', 'the text to add, update to or merge into')
    .option('--tags <a,b>', 'the tags to add or update to', commaList)
    .option('--keep <memory-id>', 'settle a pair: keep this memory, and retire the other')
    .option('--action <json>', 'the whole action')
    .action(async (id: string, options: EditOptions) => {
      const { client, project } = await session.open();
      const action = editedAction(await client.getProposal({ project, id }), options);
      const proposal = await client.editProposal({ project, id, action, expectedVersion: shownVersions()[id] });
      session.print(proposal, () => renderProposal(proposal));
      rememberShown([proposal]);
    });
}

/** Returns the oldest first, so that each proposal is applied to the versions that it was filed against. */
async function pendingIds(client: Client, project: string): Promise<string[]> {
  const ids: string[] = [];
  for await (const page of pages((cursor) => client.listProposals({ project, status: 'pending', cursor })))
    ids.push(...page.proposals.map(({ id }) => id));
  return ids.reverse().slice(0, LIMITS.batch);
}

function editedAction(
  { action, memoryIds }: Proposal,
  { text, tags, keep, action: json }: EditOptions,
): ProposalAction {
  if (json !== undefined) {
    try {
      return JSON.parse(json) as ProposalAction;
    } catch {
      throw usageError('--action is not valid JSON. Start from the "action" that "proposals show --json" prints.');
    }
  }
  const others = memoryIds.filter((id) => id !== keep);
  if (keep && (others.length === memoryIds.length || others.length === 0))
    throw usageError(
      memoryIds.length < 2
        ? '--keep needs a proposal about two memories. Use --text or --action.'
        : `--keep takes one of the proposal's memories: ${memoryIds.join(', ')}.`,
    );
  const edited = text === undefined ? action : reworded(action, text);
  if (edited.type === 'add') return { ...edited, memory: { ...edited.memory, ...(tags && { tags }) } };
  if (edited.type === 'update') return { ...edited, changes: { ...edited.changes, ...(tags && { tags }) } };
  if (edited.type === 'merge' && !tags) return { ...edited, ...(keep && { keepId: keep, mergeIds: others }) };
  if (text !== undefined || tags)
    throw usageError(`A ${action.type} proposal has no ${tags ? 'tags' : 'text'} to edit. Use --keep or --action.`);
  return keep ? { type: 'deprecate', memoryId: others[0]!, supersededBy: keep } : action;
}
