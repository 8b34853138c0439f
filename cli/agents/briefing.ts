import type { Output, WorkspacePlace } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { describeCoworker, describeWorker } from '#contracts/workspaces';
import { counted, memories, minuteOf } from '../render/terminal.ts';
import { memorySection, type Section } from './context.ts';

const COWORKERS = 5;
const FINISHED = 2;

export type Briefing = Output<'briefProject'> & Output<'briefOnWorkspaces'>;

export async function readBriefing(client: Client, project: string, place: WorkspacePlace | null): Promise<Briefing> {
  const [known, work] = await Promise.all([
    client.briefProject({ project }),
    client.briefOnWorkspaces({ project, asker: place ?? undefined, finished: FINISHED }).catch((error: unknown) => {
      // A team need not run the agents service.
      if (!hasCode(error, 'unavailable')) throw error;
      return { coworkers: [], finished: [] };
    }),
  ]);
  return { ...known, ...work };
}

export function sectionsOf(briefing: Briefing): Section[] {
  const { project, activeMemories, pendingProposals, coworkers, finished } = briefing;
  const review = pendingProposals > 0 ? `; ${counted(pendingProposals, 'proposal')} awaiting a person` : '';
  const overview = `${memories(activeMemories)}${review}. The memory_search tool finds them, and memory_write adds one.`;
  return [
    { title: `Project ${project}:`, entries: activeMemories > 0 ? [{ text: overview, key: 'overview' }] : [] },
    {
      title: 'Working now:',
      entries: coworkers.filter(({ maybeYou }) => !maybeYou).map((coworker) => ({ text: describeCoworker(coworker) })),
      most: COWORKERS,
    },
    memorySection('Most important:', briefing.important),
    memorySection("The user's own:", briefing.personal),
    {
      title: 'Finished last:',
      entries: finished.map((workspace) => ({
        text: `${describeWorker(workspace)} ${workspace.status} it at ${minuteOf(workspace.finishedAt ?? '')}: ${workspace.finishSummary ?? 'no summary'}`,
      })),
    },
    memorySection('Learned lately:', briefing.recent),
  ];
}
