import type { RawInput } from '#contracts';
import { forgetAllPrompts } from '../hook/deferred-prompt.ts';
import { forgetHistory } from '../repl/history.ts';
import { eraseOpenCalls } from '../watcher/progress.ts';

const fold = (text: string): string => text.normalize('NFC').toLowerCase().replace(/\s+/g, ' ').trim();

/**
 * Erases purged text from this machine: the REPL's history, hooks' deferred prompts, and a watcher's unfinished calls.
 */
export function eraseLocalCopies({ match }: Pick<RawInput<'purgeMemories'>, 'match'>): void {
  forgetAllPrompts();
  if (match) {
    const holds = (text: string): boolean => fold(text).includes(fold(match));
    forgetHistory(holds);
    eraseOpenCalls(holds);
    return;
  }
  // The purged memories' text is not known here, so every saved query is removed.
  forgetHistory((line) => /^\s*(?:memory\s+)?(?:search|query|compress|context)\b/i.test(line));
}
