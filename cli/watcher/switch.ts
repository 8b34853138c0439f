import { USER_MODEL } from '#contracts/project-reference';
import { repositories, saveRepository } from '../agents/repositories.ts';
import { usageError } from '../exit-codes.ts';
import { note } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { runningManager } from './manager-lock.ts';
import { checkoutOf } from './watched.ts';

export function setWatched(remote: string, watched: boolean, project?: string): void {
  if (project === USER_MODEL) throw usageError('Sessions belong to a project. Leave out --user.');
  const settings = repositories()[remote];
  saveRepository(remote, { agents: [], ...settings, project: project ?? settings?.project, watched });
}

/** Switches the current repository or, outside one, those that were set up with the named project. */
export async function switchWatching(session: Session, watched: boolean, dryRun = false): Promise<void> {
  const project = await session.project();
  const named = session.namedProject();
  const here = (await checkoutOf(process.cwd()))?.remote;
  const all = repositories();
  const ofProject = Object.keys(all).filter((remote) => named && all[remote]?.project === project);
  const isHereMeant = here && (watched || !named || (all[here]?.project ?? project) === project);
  const remotes = [...new Set([...(isHereMeant ? [here] : []), ...(here && watched ? [] : ofProject)])];
  if (remotes.length === 0)
    throw usageError('Run this in the git repository that you mean, or name the project that it was set up with.');

  if (!dryRun) for (const remote of remotes) setWatched(remote, watched, watched ? named : undefined);
  const verb = `${dryRun ? 'would' : 'will'} ${watched ? '' : 'no longer '}be recorded`;
  session.print(
    { watched, repositories: remotes, dryRun },
    () => `Sessions in ${oneLine(remotes.join(', '))} ${verb}.`,
  );
  if (watched && !dryRun && !runningManager())
    note('No manager is running. Start one with "memory watcher manager enable", or run "memory watcher run".');
}
