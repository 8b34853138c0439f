import { git } from '#checkout/git';
import type { Memory, Output, WorkspacePlace } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { FACT_TAG } from '#contracts/vocabulary';
import { describeCoworker, describeWorker, describeWorktreeMates } from '#contracts/workspaces';
import { counted, memories, minuteOf } from '../render/terminal.ts';
import type { Entry, Section } from './context.ts';
import { entryOf, memorySection } from './entries.ts';
import { notLoadedBy } from './loaded.ts';

const COWORKERS = 5;
const FINISHED = 2;
/** A briefing comes before the task is known, so its entries are kept short to leave room for later context. */
const LONGEST = { memory: 600, rules: 1000, lastWork: 360 };

export type Briefing = Output<'briefProject'> & Output<'briefOnWorkspaces'>;

export async function readBriefing(client: Client, project: string, place: WorkspacePlace | null): Promise<Briefing> {
  const current = place && (await git(place.worktreePath, 'branch', '--show-current').catch(() => null));
  const branch = current?.trim() || undefined;
  const [known, work] = await Promise.all([
    client.briefProject({ project, branch }),
    client
      .briefOnWorkspaces({ project, asker: place ?? undefined, finished: FINISHED, branch })
      .catch((error: unknown) => {
        // A team need not run the agents service.
        if (!hasCode(error, 'unavailable')) throw error;
        return { coworkers: [], finished: [] };
      }),
  ]);
  return { ...known, ...work };
}

export function sectionsOf(briefing: Briefing, agentCli?: string, root?: string): Section[] {
  const { commands, rules, lastWork, project, activeMemories, pendingProposals, finished } = briefing;
  const review = pendingProposals > 0 ? `; ${counted(pendingProposals, 'proposal')} awaiting a person` : '';
  const overview = `${memories(activeMemories)}${review}. The memory_search tool finds them, and memory_write adds one.`;
  const others = briefing.coworkers.filter(({ maybeYou }) => !maybeYou);
  const mates = others.filter(({ sameWorktree }) => sameWorktree);
  const working = [
    ...(mates.length > 0 ? [describeWorktreeMates(mates)] : []),
    ...others.filter(({ sameWorktree }) => !sameWorktree).map(describeCoworker),
  ];
  return [
    { title: `Project ${project}:`, entries: activeMemories > 0 ? [{ text: overview, key: 'overview' }] : [] },
    { title: 'Working now:', entries: working.map((text) => ({ text, longest: LONGEST.memory })), most: COWORKERS },
    memorySection('Most important:', briefing.important, LONGEST.memory),
    { title: 'Commands:', entries: commands.map(commandsEntry) },
    memorySection('Standing rules:', notLoadedBy(agentCli, root, rules), LONGEST.rules),
    memorySection("The user's own:", briefing.personal, LONGEST.memory),
    memorySection('Last work on this branch:', lastWork, LONGEST.lastWork),
    {
      title: 'Finished last:',
      entries: finished.map((workspace) => ({
        text: `${describeWorker(workspace)} ${workspace.status} it at ${minuteOf(workspace.finishedAt ?? '')}: ${workspace.finishSummary ?? 'no summary'}`,
        longest: LONGEST.memory,
      })),
    },
    memorySection('Learned lately:', briefing.recent, LONGEST.memory),
  ];
}

/** A list derived from a manifest is shortened to its commands, since the agent can look up what each does. */
function commandsEntry(memory: Memory): Entry {
  const [lead = ''] = memory.text.split('\n', 1);
  const runs = memory.tags.includes(FACT_TAG) ? memory.text.match(/(?<=^- )`[^`]+`/gm) : null;
  return { ...entryOf(memory), ...(runs && { text: `${lead} ${runs.join(', ')}` }), longest: LONGEST.memory };
}
