import type { Place } from '../anchors/anchor.ts';
import { truncate, collapseWhitespace } from '#contracts/text';

/** Something true of a repository. Its text holds no count, line or commit, so that it changes only with the fact. */
export interface Fact {
  /** `KIND` or `KIND:PATH`. It stays the same while the text changes. */
  key: string;
  type: 'command' | 'convention' | 'architecture';
  summary: string;
  text: string;
  places: Place[];
  /** The evidence for a fact that rests on no place in a file. */
  evidence?: string;
}

/** A file with its line endings made `\n`, and the paths of all the repository's files. */
export interface RepositoryFile {
  path: string;
  text: string;
  paths: ReadonlySet<string>;
}

const LINE_LENGTH = 200;

export const shortLine = (text: string, length = LINE_LENGTH): string => truncate(collapseWhitespace(text), length);

export const code = (text: string): string => `\`${shortLine(text.replaceAll('`', "'"))}\``;
export const codes = (texts: string[]): string => texts.map(code).join(', ');
export const bulleted = (lead: string, items: string[]): string =>
  [lead, ...items.map((item) => `- ${item}`)].join('\n');

/**
 * Finds the first line that matches, with the lines that are indented under it or, in TOML or INI, belong to its table.
 */
export function blockAt({ path, text }: Omit<RepositoryFile, 'paths'>, start: RegExp): Place[] {
  const lines = text.split('\n');
  const first = lines.findIndex((line) => start.test(line.slice(0, LINE_LENGTH)));
  if (first < 0) return [];
  const opening = lines[first]!;
  let last = first;
  for (let index = first + 1; index < lines.length; index++) {
    const line = lines[index]!;
    if (!line.trim()) continue;
    if (opening.startsWith('[') ? line.startsWith('[') : line.search(/\S/) <= opening.search(/\S/)) break;
    last = index;
  }
  return [{ path, startLine: first + 1, endLine: last + 1 }];
}

// Users' files may hold anything where a table, a list or a text is expected.

export function at(value: unknown, ...keys: string[]): unknown {
  return keys.reduce((inner, key) => new Map(entriesOf(inner)).get(key), value);
}
export const entriesOf = (value: unknown): [string, unknown][] =>
  typeof value === 'object' && value !== null ? Object.entries(value) : [];
export const keysOf = (value: unknown): string[] => entriesOf(value).map(([key]) => key);
export const textsOf = (value: unknown): string[] => [value].flat().filter((item) => typeof item === 'string');
