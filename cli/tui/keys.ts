import type { Key } from 'ink';

const NAMES: Partial<Record<keyof Key, string>> = {
  upArrow: 'up',
  downArrow: 'down',
  leftArrow: 'left',
  rightArrow: 'right',
  pageUp: 'page-up',
  pageDown: 'page-down',
  // Ink reports most terminals' backspace key as "delete", so both map to backspace.
  home: 'home',
  end: 'end',
  return: 'enter',
  escape: 'escape',
  tab: 'tab',
  backspace: 'backspace',
  delete: 'backspace',
};
const CONTROLS: Record<string, string | undefined> = {
  '\r': '<enter>',
  '\t': '<tab>',
  '\x7f': '<backspace>',
  '\x03': '<ctrl-c>',
};

/** Returns a character as itself, and any other key as `<name>`. Keys that are typed quickly arrive in one input. */
export function keysOf(input: string, key: Key): string[] {
  const name = Object.entries(NAMES).find(([flag]) => key[flag as keyof Key])?.[1];
  if (name) return [`<${name === 'tab' && key.shift ? 'shift-' : ''}${name}>`];
  if (key.ctrl) return [`<ctrl-${input}>`];
  return Array.from(input, (character) => CONTROLS[character] ?? character);
}

export const HELP = {
  'Tab, → or l': 'the next tab; Shift-Tab or ← the one before; 1 to 9 and 0 by number',
  '↓ ↑ or j k': 'move; Space and the page keys by a page; g and G to the ends',
  'n and p': 'older and newer rows of a long list',
  Enter: "a row's details on the whole screen; Esc goes back",
  s: 'search the memories, or ask a question',
  '/': 'a slash command; Tab completes it',
  'a, x and u': 'in Review: approve, reject, and undo the last decision on a proposal',
  r: 'read again, and start the embedded server if it has stopped',
  'q or Ctrl-C': 'quit',
};
