import { git } from '#checkout/git';
import type { Output, SearchResult, SilentCommit } from '#contracts';
import { commitOf } from '#contracts/citation';
import { truncate, listed } from '#contracts/text';
import { quotedName } from '#contracts/workspaces';
import type { Entry, Section } from './context.ts';
import { dayOf, entryOf, memorySection, silentEntry } from './entries.ts';

const SUBJECT_LENGTH = 120;

/** Builds the context for some files of the worktree at `root`: first the memories about them, then their history. */
export async function fileSections(
  root: string,
  paths: string[],
  { results, silentCommits }: Output<'suggestForFiles'>,
): Promise<Section[]> {
  const names = listed(paths.map(quotedName));
  const silent = await Promise.all(
    silentCommits.map(async (commit) => silentEntry(commit, await diffOf(root, commit))),
  );
  return [
    memorySection(
      `About ${names}:`,
      results.filter((result) => !commitOf(result)),
    ),
    { title: `History of ${names}:`, entries: [...results.filter(commitOf).map(commitEntry), ...silent] },
  ];
}

/** A commit that was told with the prompt is named again, since the agent cannot know that it changed this file. */
function commitEntry(result: SearchResult): Entry {
  const subject = truncate(result.text.split('\n', 1)[0]!, SUBJECT_LENGTH);
  const text = `Commit ${commitOf(result)!.slice(0, 8)}, ${dayOf(result.occurredAt)}, told above: ${subject}`;
  return { ...entryOf(result), reminder: { key: `${result.id} with its file`, text } };
}

/**
 * A security fix has no useful message, so its diff is shown. The diff comes from this clone, since the server keeps no
 * code.
 */
async function diffOf(root: string, { commit, kind, path }: SilentCommit): Promise<string | undefined> {
  if (kind !== 'security' || !/^[\da-f]+$/.test(commit)) return undefined;
  const options = ['--format=', '-U0', '--no-color', '--no-ext-diff', '--no-textconv'];
  const settings = ['-c', 'protocol.allow=never', '--literal-pathspecs'];
  const patch = await git(root, ...settings, 'show', ...options, commit, '--', path).catch(() => null);
  return patch
    ?.slice(patch.indexOf('\n@@'))
    .match(/^[+-].*\S.*/gm)
    ?.join('\n');
}
