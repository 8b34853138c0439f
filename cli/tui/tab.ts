import type { Connection } from '../connection/connect.ts';
import type { Style } from '../render/terminal.ts';
import type { Features } from '../slash/slash.ts';

export interface TabContext extends Connection {
  project: string;
  features: Features;
}

export interface Action {
  key: string;
  label: string;
  /** An action that cannot be undone asks this question first. */
  question?: string;
  run(): Promise<{ said: string; undo?: Action }>;
}

export interface Row {
  /** The selection follows this key while rows come and go. */
  key: string;
  cells: string[];
  tone?: Style;
  /** Returns text that is safe to print, with users' text passed through `plain`. */
  detail(): string | Promise<string>;
  actions?: Action[];
}

/** A tab shows a table, whose last column takes the remaining width, or `text` if there are no rows. */
export interface View {
  summary: string;
  headings?: string[];
  rows?: Row[];
  text: string;
  actions?: Action[];
  nextCursor?: string | null;
}

export interface Tab {
  title: string;
  /** A shorter title for a narrow terminal. */
  short?: string;
  /** The label of the `s` prompt, if the tab can search. */
  searches?: string;
  load(place: TabContext, wanted: { words: string; cursor?: string }): Promise<View>;
}

export const PAGE = 200;

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

export function ago(instant: string): string {
  const seconds = (Date.now() - Date.parse(instant)) / 1000;
  const unit = UNITS.find(([, length]) => seconds >= length);
  return unit ? `${Math.floor(seconds / unit[1])}${unit[0]}` : 'now';
}
