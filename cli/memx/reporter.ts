import type { Reporter } from '#engine/memx/benchmark';
import { progress, warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';

/** Prints each warning once, although every question may raise it. */
export function terminalReporter(): Reporter {
  const given = new Set<string>();
  return {
    progress,
    warn(message) {
      if (!given.has(message)) warn(oneLine(message));
      given.add(message);
    },
  };
}
