import { basename, dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { git } from '#checkout/git';
import { remoteOf } from '#checkout/identity';
import { unless } from '#contracts/errors';
import { note } from '../render/notes.ts';
import type { Session } from '../session.ts';

/** Returns the URL of the main worktree, which outlasts the others, or undefined outside git. */
export async function folderUrlOf(folder: string): Promise<string | undefined> {
  const found = (await git(folder, 'rev-parse', '--git-common-dir'))?.replace(/\n$/, '');
  const common = found && resolve(folder, found);
  return common && pathToFileURL(basename(common) === '.git' ? dirname(common) : common).href;
}

/** Connects the current checkout to an embedded server, so that a single user can run loops without set-up. */
export async function connectOwnCheckout(session: Session, project: string, folder = '.'): Promise<void> {
  const { client, embedded } = await session.connection();
  const [remote, url] = embedded ? [await remoteOf(folder), await folderUrlOf(folder)] : [];
  if (!remote || !url || (await client.listRepositories({ project })).repositories.length > 0) return;
  const { projects } = await client.listProjects({});
  const isItsProject =
    session.namedProject() === undefined ||
    projects.some(({ slug, remotes }) => slug === project && remotes.includes(remote));
  if (!isItsProject) return;
  // The server refuses if the token is an agent's, or if it may not read local folders.
  const connected = await client.connectRepository({ project, url }).catch(unless('forbidden', 'invalid_input'));
  if (connected) note('Connected this checkout, so that loops can read its default branch. "memory repos" shows it.');
}
