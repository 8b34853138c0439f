// How decision records name each other. A reference is a number without leading zeros, or a path without its extension.
import { posix } from 'node:path';
import { anyOf } from '#contracts/patterns';

/** Matches a path up to its folder of records: the `docs/adr/` of `docs/adr/0003-cache.md`. */
const RECORDS_FOLDER = /^(?:.*\/)?(?:adrs?|decisions?|decision-records)\//i;
const EXTENSION = /\.(?:md|mdx|markdown|rst|html)$/i;
/** Captures the 3 of `0003-cache` or `adr-3`. A name that opens with a date has no number. */
const NUMBERED = /^(?:adr[-_ ]?)?0*(\d{1,6})(?![-_]\d\d[-_]\d\d)(?:\D|$)/i;
const LONGEST_PATH = 1000;

export const REFERENCE = anyOf(
  [
    [
      'a link in Markdown',
      '[ADR 3](0003-cache.md)',
      /\[(?<label>[^\]\n]{0,300})\]\(<?(?<link>[^)\s>]{1,500})[^)\n]{0,300}\)/,
    ],
    ['a link in reStructuredText', ':doc:`0003-cache`', /:doc:`(?:[^`<\n]{0,300}<)?(?<doc>[^`>\n]{1,500})>?`/],
    ["a file's name", '0003-cache.md', /(?<file>[\w./-]{1,500}\.(?:mdx?|markdown|rst)|\d{3,8}-[a-z][\w-]{0,300})\b/],
    ['a word and a number', 'ADR-0003', /(?:adrs?|decision|record)[-_ #]{0,2}(?<number>\d{1,9})(?!\d)/],
    // A bare number must stand alone: "3 earlier drafts" names no record.
    ['a bare number', '3 and 4', /(?<bare>\d{1,9})(?=\s{0,9}(?:$|[,;\])"']|\.(?!\d)|and\b|&))/],
  ],
  'i',
);
/** The next reference of a list, after any punctuation or "and". */
const NEXT_REFERENCE = new RegExp(String.raw`(?:[\s,:&"'\x60[\]-]|and\b){0,12}?(?:${REFERENCE.source})`, 'giy');

export interface Origin {
  path: string;
  remote: string;
}

/** The folder that holds a repository's records, if the path lies in one. A monorepo may have several. */
const recordsFolderOf = (path: string): string | undefined => RECORDS_FOLDER.exec(path)?.[0];

export const isAmongRecords = (path: string): boolean => RECORDS_FOLDER.test(path) || /(?:^|\/)adr[-_]?\d/i.test(path);

/** A record may be a file, or the README of a numbered folder. */
export function nameOf(path: string): string {
  const name = path.replace(EXTENSION, '').replace(/\/$/, '');
  const folder = posix.dirname(name);
  return /\/(?:readme|index)$/i.test(name) && numberOf(folder) ? folder : name;
}

export const numberOf = (name: string): string | undefined => NUMBERED.exec(posix.basename(name))?.[1];

/** The references with which a text opens, as in "ADR-2 and [ADR 3](0003-cache.md), because…". */
export function leadingReferences(text: string, origin: Origin): string[] {
  return Array.from(text.matchAll(NEXT_REFERENCE), ({ groups = {} }) => {
    const { label = '', link, doc, file, number = groups.bare } = groups;
    const target = link ?? doc ?? file;
    return target ? referenceTo(target, label, origin) : String(Number(number));
  }).filter((reference) => reference !== undefined);
}

function referenceTo(target: string, label: string, { path, remote }: Origin): string | undefined {
  const [file = ''] = target.split(/[#?]/);
  const folder = posix.dirname(path);
  if (!file) return numberOf(label);
  // Another repository's records have the same numbers.
  const isUrl = /^\w+:/.test(file);
  if (isUrl && !(file.toLowerCase().includes(`${remote.toLowerCase()}/`) && file.includes(`/${folder}/`)))
    return undefined;
  const isFromRoot = file.startsWith('/') || file.startsWith(`${folder}/`);
  const resolved = isFromRoot ? posix.join('.', file) : posix.join(folder, isUrl ? posix.basename(file) : file);
  return resolved.length <= LONGEST_PATH ? nameOf(resolved) : undefined;
}

/** The one record that a reference means. Where two have its number, it means neither. */
export function resolveReference<Entry extends { path: string }>(
  reference: string,
  from: string,
  records: Entry[],
): Entry | undefined {
  const isNumber = /^\d+$/.test(reference);
  const named = isNumber ? undefined : records.find(({ path }) => nameOf(path) === reference);
  if (named) return named;
  // A link outlives the renaming of its target, which keeps its number.
  const [number, place] = isNumber ? [reference, nameOf(from)] : [numberOf(reference), reference];
  const numbered = number ? records.filter(({ path }) => numberOf(nameOf(path)) === number) : [];
  const beside = numbered.filter(({ path }) => posix.dirname(nameOf(path)) === posix.dirname(place));
  const root = recordsFolderOf(place);
  const found = beside.length > 0 ? beside : numbered.filter(({ path }) => root && recordsFolderOf(path) === root);
  return found.length === 1 ? found[0] : undefined;
}
