import type { ToldMemory } from '#contracts';
import { truncate } from '#contracts/text';
import { CONTEXT_HEADING } from '#contracts/vocabulary';
import { oneLine } from '../render/terminal.ts';

/** Codex passes on about 2,500 tokens, and Claude Code 10,000 characters. */
export const BUDGET = 5000;
const TITLE_LENGTH = 300;
/** An entry is not cut to fewer characters than this, since the rest would be useless. */
const MIN_PART = 400;
const POINTER_LENGTH = 120;
const MAX_POINTERS = 2;

export interface Entry {
  /** `lead` and `tail` are never cut. They hold an id, a date or cautions. */
  lead?: string;
  text: string;
  tail?: string;
  /** If true, the text keeps its lines. They are indented, so that none can pose as another entry or a heading. */
  keepsLines?: boolean;
  /** The text is cut to at most this many characters. */
  longest?: number;
  /** Tells the agent how to get the whole text. */
  rest?: string;
  /** Entries with the same key are told only once. The default key is the text. */
  key?: string;
  /** If the entry was already told for another reason, this line is told once in its place. */
  reminder?: { key: string; text: string };
  /** The memory that the entry quotes, if any. */
  memory?: Pick<ToldMemory, 'id' | 'version' | 'private'>;
}

export interface Section {
  title: string;
  entries: Entry[];
  /** At most this many new entries are told. */
  most?: number;
}

/** Records how an entry was rendered. */
export interface Line {
  section: Section;
  entry: Entry;
  form: NonNullable<ToldMemory['form']>;
  length: number;
  /** This count includes the line break and, for a section's first entry, the title. */
  characters: number;
}

/** What an agent has been told already. */
export interface Told {
  has(key: string): boolean;
  /** Marks the key as told. Returns false if a concurrent hook did so first. */
  claim(key: string): boolean;
  add?(line: Line): void;
}

const NOTHING_TOLD: Told = { has: () => false, claim: () => true };

/**
 * Fills the budget with whole entries, best first. An entry that does not fit is cut if it is the best of its section,
 * and is otherwise replaced by a pointer. In both cases it can still be told whole later.
 */
export function renderContext(sections: Section[], told = NOTHING_TOLD, budget = BUDGET): string {
  const lines: string[] = [];
  let room = budget - CONTEXT_HEADING.length;
  let pointers = 0;
  for (const section of sections) {
    const { title, entries, most = Infinity } = section;
    const [heading, given] = [truncate(oneLine(title), TITLE_LENGTH).toWellFormed(), [] as string[]];
    for (const offered of entries) {
      const entry: Entry = offered.reminder && told.has(offered.key ?? offered.text) ? offered.reminder : offered;
      const key = entry.key ?? entry.text;
      if (given.length >= most || told.has(key)) continue;
      const overhead = 1 + (given.length > 0 ? 0 : heading.length + 1);
      const form = formOf(entry, room - overhead, given.length === 0);
      if (!form || (form.kind === 'pointer' && pointers >= MAX_POINTERS)) continue;
      if (!told.claim(form.kind === 'whole' ? key : `${key} ${form.kind}`)) continue;
      if (form.kind === 'pointer') pointers++;
      if (entry.reminder) told.claim(entry.reminder.key);
      given.push(form.line);
      const { length } = form.line;
      told.add?.({ section, entry, form: form.kind, length, characters: length + overhead });
      room -= length + overhead;
    }
    if (given.length > 0) lines.push(heading, ...given);
  }
  return lines.length > 0 ? [CONTEXT_HEADING, ...lines].join('\n') : '';
}

function formOf(
  entry: Entry,
  room: number,
  mayCut: boolean,
): { kind: 'whole' | 'part' | 'pointer'; line: string } | undefined {
  const { lead = '', tail = '', keepsLines, longest = Infinity, rest } = entry;
  const lineOf = (body: string): string =>
    `- ${[oneLine(lead), body, oneLine(tail)].filter(Boolean).join(' ').replace(' \n', '\n')}`.toWellFormed();
  const lines = entry.text
    .split(/[\n\r\u2028\u2029]/)
    .map(oneLine)
    .filter(Boolean);
  const text = keepsLines ? lines.map((line) => `\n  ${line}`).join('') : lines.join(' ');
  const free = room - lineOf('').length - 1;
  if (text.length <= Math.min(free, longest)) return { kind: 'whole', line: lineOf(text) };

  const notice = ` [… cut${rest ? `; ${rest}` : ''}] `;
  const length = Math.min(free, longest) - notice.length;
  if (free >= longest || (mayCut && length >= MIN_PART))
    return { kind: 'part', line: lineOf(withoutMiddle(text, length, notice)) };
  const pointer = lineOf(`${truncate(oneLine(text), POINTER_LENGTH)}${notice.trimEnd()}`);
  return rest && pointer.length <= room ? { kind: 'pointer', line: pointer } : undefined;
}

/** Cuts the middle and not the end, since a decision usually comes at the end of its story. */
function withoutMiddle(text: string, length: number, notice: string): string {
  const half = Math.max(Math.floor(length / 2), 1);
  const [start, end] = [text.slice(0, half), text.slice(-half)];
  return (start.replace(/\s+\S{0,40}$/, '') + notice + end.replace(/^\S{0,40}\s+/, '')).trimEnd();
}
