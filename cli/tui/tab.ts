import type { Connection } from '../connection/connect.ts';
import type { Style } from '../render/terminal.ts';
import type { Features } from '../slash/slash.ts';

export interface Place extends Connection {
  project: string;
  features: Features;
}

export interface Action {
  key: string;
  label: string;
  /** Asked first, for what cannot be taken back. */
  question?: string;
  run(): Promise<{ said: string; undo?: Action }>;
}

export interface Row {
  /** The selection stays with it while rows come and go. */
  key: string;
  cells: string[];
  tone?: Style;
  /** Text for the terminal: whatever users wrote has been made plain. */
  detail(): string | Promise<string>;
  actions?: Action[];
}

/** What a tab shows: a table whose last column takes the room that is left, or else its text. */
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
  /** For a narrow terminal. */
  short?: string;
  /** What `s` asks for. Searches are logged, so they are not made again at each event. */
  searches?: string;
  load(place: Place, wanted: { words: string; cursor?: string }): Promise<View>;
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
