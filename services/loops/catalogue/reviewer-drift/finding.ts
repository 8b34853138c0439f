import { stem } from 'porter2';
import type { Memory } from '#contracts';
import type { FileChange } from './changes.ts';

export type Known = Pick<Memory, 'id' | 'type' | 'summary' | 'text' | 'sources' | 'staleReason' | 'externalId'>;

export interface Finding {
  kind:
    | 'broken_rule'
    | 'import_boundary'
    | 'changed_behaviour'
    | 'sensitive'
    | 'architecture_drift'
    | 'missing_tests'
    | 'unrelated_change';
  severity: 'high' | 'medium' | 'low';
  file: string;
  /** The line's number in the new file. */
  line: number;
  /** The message holds no text of a memory. */
  message: string;
  /** The line of the diff. */
  evidence?: string;
  /** This is null if the finding rests on the diff alone. */
  memoryId: string | null;
  /** The words of that memory. */
  quote?: string;
  byModel?: true;
}

export interface Review {
  title: string;
  body: string;
  files: FileChange[];
  memories: Known[];
  /** The repository before the change, if one is connected. */
  paths?: string[];
  remote?: string;
}

const FILLER = new Set(
  'the and for with from that this when not are into its use add fix new get set src lib pkg def self return import const let var function func class export none null nil true false async await else err string str int test index main'.split(
    ' ',
  ),
);

/** The stems of the words in prose, paths and identifiers. */
export function wordsOf(text: string): Set<string> {
  const words =
    text
      .replace(/(?<=[a-z\d])(?=[A-Z])/g, ' ')
      .toLowerCase()
      .match(/[a-z]{3,30}/g) ?? [];
  return new Set([...new Set(words)].filter((word) => !FILLER.has(word)).map((word) => stem(word)));
}

/** Finds identifiers of several words, such as `roundTotal`, which two texts seldom share by chance. */
export const namesIn = (text: string): string[] =>
  (text.match(/\w+/g) ?? []).filter((word) => /[a-z][A-Z]|[A-Za-z\d]_[A-Za-z]/.test(word));

export const isUnder = (path: string, folder: string): boolean =>
  `${path}/`.startsWith(`${folder.replace(/\/$/, '')}/`);

export const firstLineOf = ({ added, removed }: Pick<FileChange, 'added' | 'removed'>): number =>
  ([...added, ...removed].find(({ code }) => code) ?? added[0] ?? removed[0])?.number ?? 1;
