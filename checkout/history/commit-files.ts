import type { CommitFile, CommitRecord } from '#contracts';
import { HISTORY_LIMITS as MOST } from '#contracts/limits';
import { fileOfSection, sectionsOfPatch } from '../changes-patch.ts';
import { git } from '../git.ts';
import { lineDigests } from '../line-digests.ts';
import { definedIn } from '../names.ts';
import { isCode, isGenerated } from '../paths.ts';

type Changes = Pick<CommitRecord, 'fileCount' | 'files'>;

/** These settings keep a partial clone from fetching each missing file, and make git treat large files as binary. */
const SETTINGS = ['protocol.allow=never', 'core.quotePath=false', 'core.bigFileThreshold=512k', 'log.showRoot=true'];
const PATCH = ['-p', '-U0', '-M', '--no-prefix', '--no-color', '--no-ext-diff', '--no-textconv', '--submodule=short'];
const HUNK = /^@@ -\S+ \+(\d+)(?:,(\d+))? @@ ?(.*)/;
const LONGEST_PATH = 1000;

/**
 * Reads what each commit changed. If git cannot show the lines, as in a partial clone, only the file names are
 * returned.
 */
export async function readChanges(root: string, commits: string[]): Promise<Map<string, Changes>> {
  const log = async (...options: string[]): Promise<string[]> => {
    const settings = SETTINGS.flatMap((setting) => ['-c', setting]);
    const common = ['--no-walk=unsorted', '--no-show-signature', '--format=%x00%x00%H %P'];
    const output = await git(root, ...settings, 'log', ...common, ...options, ...commits, '--');
    if (output === null) throw new Error('git gave no log.');
    return output.split(/\0\0(?=[\da-f]{40,64} )/).slice(1);
  };
  const read = (entries: string[], filesOf: (entry: string) => CommitFile[]) =>
    entries.map((entry) => ({ ids: /^[\da-f ]+/.exec(entry)![0].trim().split(' '), files: filesOf(entry) }));
  const found = await log(...PATCH)
    .then((entries) => read(entries, (entry) => sectionsOfPatch(entry).map(changeOf)))
    .catch(async () => read(await log('-z', '--name-status', '--no-renames').catch(() => []), namesOf));

  const hasRoot = found.some(({ ids }) => ids.length === 1);
  const isShallow = hasRoot && (await git(root, 'rev-parse', '--is-shallow-repository'))?.trim() === 'true';
  return new Map(
    found.map(({ ids: [commit = '', parent], files }) => {
      // The oldest commit of a shallow clone seems to have added every file.
      const own = isShallow && !parent ? [] : files;
      const wanted = own.filter(({ path }) => !isGenerated(path) && path.trim() && path.length <= LONGEST_PATH);
      const distinct = [...new Map(wanted.map((file) => [file.path, file])).values()];
      return [commit, { fileCount: own.length, files: distinct.slice(0, MOST.files) }];
    }),
  );
}

function changeOf(section: string): CommitFile {
  const { path, kind, renamedFrom } = fileOfSection(section);
  const ranges: CommitFile['ranges'] = [];
  const [added, removed, contexts]: [string[], string[], string[]] = [[], [], []];
  for (const line of section.split('\n')) {
    const [, start, length = '1', context = ''] = HUNK.exec(line) ?? [];
    if (start) {
      const from = Number(start) + (length === '0' ? 1 : 0);
      ranges.push({ from, to: from + Number(length) - 1 });
      contexts.push(context);
    } else if (ranges.length > 0 && /^[+-]/.test(line)) (line.startsWith('+') ? added : removed).push(line.slice(1));
  }
  const [written, erased] = [new Set(lineDigests(added, Infinity)), new Set(lineDigests(removed, Infinity))];
  return {
    path,
    renamedFrom,
    change: kind === 'added' || kind === 'deleted' ? kind : 'modified',
    ranges: kind === 'deleted' ? [] : ranges.slice(0, MOST.ranges),
    symbols: isCode(path) ? definedIn([...contexts, ...added, ...removed]).slice(0, MOST.symbols) : [],
    // A line that was only moved or indented counts as neither added nor removed.
    added: [...written].filter((digest) => !erased.has(digest)).slice(0, MOST.digests),
    removed: [...erased].filter((digest) => !written.has(digest)).slice(0, MOST.digests),
  };
}

function namesOf(entry: string): CommitFile[] {
  return Array.from(entry.matchAll(/[\0\n]([A-Z])\0([^\0]+)/g), ([, status, path = '']) => ({
    path,
    change: status === 'A' ? 'added' : status === 'D' ? 'deleted' : 'modified',
    ranges: [],
    symbols: [],
    added: [],
    removed: [],
  }));
}
