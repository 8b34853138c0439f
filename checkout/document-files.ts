import { glob } from 'tinyglobby';
import { git } from './git.ts';
import { isAgentRules, isPersonal } from './instructions.ts';
import { isManifest, isTest } from './paths.ts';

const DOCUMENT = /\.(?:md|mdx|markdown|rst|adoc|asciidoc|txt)$/i;
const OTHER_FORMAT = /\.(?:pdf|docx?|odt|rtf|org|tex)$/i;
const OTHERS_CODE = /(?:^|\/)(?:node_modules|vendor|third_party)\//i;
const BOILERPLATE =
  /(?:^|\/)ISSUE_TEMPLATE\/|(?:^|\/)(?:licen[cs]e(?:-mit|-apache)?|copying|notice|code[_-]of[_-]conduct)\.\w+$/i;
const FOR_A_TOOL = /(?:^|\/)(?:CMakeLists|robots|constraints[^/]*|runtime|requirements\/[^/]+)\.txt$/i;

export interface SkippedFile {
  path: string;
  reason: string;
}

export const looksLikeDocument = (path: string): boolean =>
  DOCUMENT.test(path) || OTHER_FORMAT.test(path) || isAgentRules(path);

/**
 * Returns the reason why a file is not ingested. Folder names count only below `within`, which the user chose on
 * purpose.
 */
function skipReason(path: string, within: string): string | undefined {
  const below = path.slice(within.length);
  if (isPersonal(path)) return "one person's own instructions";
  if (OTHER_FORMAT.test(path)) return 'a format that is not read';
  if (OTHERS_CODE.test(below)) return "somebody else's code";
  if (BOILERPLATE.test(below)) return 'a licence, template or code of conduct';
  if (/\.txt$/i.test(below) && (isTest(below) || isManifest(below) || FOR_A_TOOL.test(below)))
    return 'data for a tool or a test';
  return undefined;
}

export const isOwnDocument = (path: string): boolean => looksLikeDocument(path) && !skipReason(path, '');

/**
 * Lists the documents at or under `within` that git does not ignore. `within` is a path from the root, or empty for
 * all.
 */
export async function listDocuments(
  { root, isGit }: { root: string; isGit: boolean },
  within: string,
): Promise<{ wanted: string[]; passedOver: SkippedFile[] }> {
  const listing = isGit ? await git(root, 'ls-files', '-z', '-t', '--cached', '--others', '--exclude-standard') : null;
  const entries = listing?.split('\0') ?? [];
  const absent = new Set(entries.filter((entry) => entry.startsWith('S ')).map((entry) => entry.slice(2)));
  const paths = isGit
    ? entries.map((entry) => entry.slice(2))
    : await glob('**', { cwd: root, dot: true, ignore: ['**/node_modules'], followSymbolicLinks: false });
  const documents = [...new Set(paths)]
    .filter((path) => looksLikeDocument(path) && (!within || path === within || path.startsWith(`${within}/`)))
    .filter((path) => isGit || isAgentRules(path) || !/(?:^|\/)\./.test(path.slice(within.length)))
    .sort()
    .map((path) => ({ path, reason: absent.has(path) ? 'not checked out' : skipReason(path, within) }));
  return {
    wanted: documents.filter(({ reason }) => !reason).map(({ path }) => path),
    passedOver: documents.filter((document): document is SkippedFile => !!document.reason),
  };
}
