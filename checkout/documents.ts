import { lstat, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { glob } from 'tinyglobby';
import type { MemoryInput } from '#contracts';
import { describeBytes } from '#contracts/limits';
import { git } from './git.ts';
import { sectionsOf } from './sections.ts';

const DOCUMENT = /\.(?:md|mdx|markdown)$/i;
const NOT_OURS = /(?:^|\/)(?:node_modules|vendor|third_party)\/|(?:^|\/)(?:licen[cs]e|code[_-]of[_-]conduct)[^/]*$/i;
const INSTRUCTIONS = /(?:^|\/)(?:agents|claude|gemini|copilot-instructions|contributing)\.md$/i;
const DECISION_RECORD = /(?:^|\/)(?:adrs?|decisions?|decision-records)\/|(?:^|\/)adr[-_]?\d/i;
const DOCUMENT_BYTES = 2 * 2 ** 20;
const LABEL_LENGTH = 400;

export interface Repository {
  root: string;
  remote: string;
  isGit: boolean;
}

/** The Markdown files at or under `within` (a path from the root, or empty for all) that git does not ignore. */
export async function listDocuments({ root, isGit }: Repository, within: string): Promise<string[]> {
  const paths = isGit
    ? ((await git(root, 'ls-files', '-z', '--cached', '--others', '--exclude-standard')) ?? '').split('\0')
    : await glob('**', { cwd: root, ignore: ['**/node_modules'], followSymbolicLinks: false });
  const isWanted = (path: string): boolean =>
    path === within || ((!within || path.startsWith(`${within}/`)) && !NOT_OURS.test(path.slice(within.length)));
  return [...new Set(paths)].filter((path) => DOCUMENT.test(path) && isWanted(path)).sort();
}

/** What the externalId of every section of the files under this path starts with. */
export function documentKey({ remote }: Repository, path: string): string {
  return `doc:${remote}:${path}`;
}

/** One memory for each section. Throws if the file cannot be read as text. */
export async function readDocument(repository: Repository, path: string): Promise<MemoryInput[]> {
  const file = join(repository.root, path);
  const stats = await lstat(file).catch(() => null);
  // A link may lead out of the repository, and usually leads to a file that is read anyway.
  if (!stats?.isFile()) return [];
  if (stats.size > DOCUMENT_BYTES) throw new Error(`it is larger than ${describeBytes(DOCUMENT_BYTES)}`);
  const markdown = new TextDecoder('utf-8', { fatal: true }).decode(await readFile(file));
  const [type, tag] = INSTRUCTIONS.test(path)
    ? ['convention', 'instructions']
    : DECISION_RECORD.test(path)
      ? ['decision', 'adr']
      : ['documentation', 'docs'];

  const seen = new Map<string, number>();
  return sectionsOf(markdown).map(({ headings, text, startLine, endLine }) => {
    const trail = headings.join(' › ').slice(0, LABEL_LENGTH);
    const occurrence = (seen.get(trail) ?? 0) + 1;
    seen.set(trail, occurrence);
    return {
      text,
      summary: trail || path.slice(-LABEL_LENGTH),
      type,
      tags: [tag],
      thread: path.slice(-LABEL_LENGTH),
      // By heading and not by line, so that an edit above a section leaves it the same memory.
      externalId: `${documentKey(repository, path)}#${trail}#${occurrence}`,
      sources: [{ kind: 'file', path, startLine, endLine, repository: repository.remote }],
    };
  });
}
