import { structuredPatch } from 'diff';
import { ADAPTERS, AGENT_NAMES, type AgentName } from '../adapters/index.ts';
import { placeOf } from '../agents/place.ts';
import { repositories, saveRepository, type RepositorySettings } from '../agents/repositories.ts';
import { asAgent } from '../connection/agent-connection.ts';
import { usageError } from '../exit-codes.ts';
import { plain, styled } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { isOnPath } from './launcher.ts';
import { connectedAgents } from './check-agents.ts';
import type { ConfigFile } from './config-file.ts';
import { describeInitialIngest, runInitialIngest } from './initial-ingest.ts';
import type { SetupOptions } from './options.ts';
import { planRemoval, planSetup, type Plan } from './plan.ts';

const TRANSCRIPTS =
  'Transcripts of the sessions of your agents in this repository will be handed to the server, with secrets redacted on this machine. Each leaves a note of what was asked and settled, which is kept for a year and told to your later sessions. Only you can read either, until you share a note with "memory share". "memory watcher disable" stops the recording.';
const HISTORY =
  'From now on, the commits and documents of the default branch are ingested for the whole project once they are pushed.';

export async function setUp(session: Session, named: AgentName | undefined, options: SetupOptions): Promise<void> {
  const { dryRun = false, remove = false, local = false } = options;
  if (!dryRun && !remove) await session.checkoutName();
  const place = await placeOf(process.cwd());
  if (!place) throw usageError('This is not a git checkout. Run it in the repository that the agent works in.');
  const { repository, worktreePath: root } = place;
  const agents = named ? [named] : remove ? connectedAgents(root, repository) : installedAgents();
  const [agent] = agents;
  if (!agent)
    throw usageError(
      `No coding agent ${remove ? 'is set up here' : 'was found on your PATH'}. Name one of ${AGENT_NAMES.join(', ')}.`,
    );
  const plan = (name: AgentName): Promise<Plan> => {
    const isLast = !Object.entries(repositories()).some(
      ([remote, it]) => remote !== repository && it?.agents.includes(name),
    );
    const projects = { named: session.namedProject(), usual: repositories()[repository]?.project };
    return remove ? planRemoval(root, name, isLast) : planSetup(root, name, local, projects);
  };
  const plans = await Promise.all(agents.map(plan));
  const changes = plans.flatMap(({ files }) => files.filter(({ before, after }) => before !== after).map(changeOf));
  const [project, warnings] = [plans.find((it) => it.project)?.project, plans.flatMap((it) => it.warnings)];

  if (!dryRun) {
    if (!remove) await asAgent(await session.connection());
    for (const [index, name] of agents.entries()) {
      // The agents share git's list of excluded files, so each is planned again after the previous one has been
      // written.
      const { files } = index === 0 ? plans[0]! : await plan(name);
      for (const file of files) file.save({ isRemoval: remove });
      if (remove) forget(repository, name);
      else remember(repository, name, { project, folder: root, history: options.history });
    }
  }
  const initialIngest = remove ? undefined : await runInitialIngest(session, place, agent, options);

  const sharing = local
    ? []
    : ["Commit the repository's files, so that every worktree and colleague has them. They hold no token."];
  const recording = repositories()[repository]?.watched === false ? [] : [TRANSCRIPTS];
  const nextSteps = remove
    ? []
    : [
        ...agents.map((name) => ADAPTERS[name].nextStep),
        ...sharing,
        ...recording,
        ...(options.history ? [HISTORY] : []),
      ];
  const result = {
    agent,
    agents,
    repository,
    project: project ?? null,
    dryRun,
    removed: remove,
    changes,
    warnings,
    nextSteps,
    ...initialIngest,
  };
  session.print(result, () => {
    const lines = changes.flatMap(({ file, action, diff }) =>
      dryRun ? [styled('bold', `Would ${action} ${plain(file)}:`), plain(diff)] : `${PAST[action]} ${plain(file)}`,
    );
    const unchanged = `${agents.map((name) => ADAPTERS[name].title).join(' and ')} ${agents.length > 1 ? 'are' : 'is'} ${remove ? 'not' : 'already'} set up in these files.`;
    const paragraphs = [
      lines.length ? lines : [unchanged],
      ...(initialIngest ? describeInitialIngest(initialIngest) : []),
      nextSteps,
    ];
    return paragraphs.flatMap((paragraph) => paragraph.join('\n') || []).join('\n\n');
  });
  if (!session.wantsJson()) session.warnOf(warnings);
}

const installedAgents = (): AgentName[] =>
  AGENT_NAMES.filter((name) => ADAPTERS[name].programs.some((program) => isOnPath(program)));

const PAST = { create: 'Created', update: 'Updated', delete: 'Deleted' };

function changeOf({ name, before, after }: ConfigFile): { file: string; action: keyof typeof PAST; diff: string } {
  // The diff has no context lines, since those may hold another tool's secrets.
  const { hunks } = structuredPatch(name, name, before ?? '', after ?? '', undefined, undefined, { context: 0 });
  return {
    file: name,
    action: before === null ? 'create' : after === null ? 'delete' : 'update',
    diff: hunks.flatMap(({ lines }) => lines.filter((line) => !line.startsWith('\\'))).join('\n'),
  };
}

function remember(repository: string, agent: AgentName, { project, ...chosen }: Partial<RepositorySettings>): void {
  const known = repositories()[repository];
  const agents = [...new Set([...(known?.agents ?? []), agent])];
  saveRepository(repository, {
    ...chosen,
    project: project ?? known?.project,
    agents,
    watched: known?.watched ?? true,
  });
}

function forget(repository: string, agent: AgentName): void {
  const known = repositories()[repository];
  if (!known?.agents.includes(agent)) return;
  const agents = known.agents.filter((name) => name !== agent);
  saveRepository(repository, agents.length ? { ...known, agents } : undefined);
}
