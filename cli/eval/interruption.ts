import { once } from 'node:events';
import { ProblemError } from '#contracts/errors';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Turns the first Ctrl-C into a failure of the work, so that it cleans up. A second one ends the process. */
export async function interruptibly<Result>(work: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
  const controller = new AbortController();
  const stopListening = (): void => SIGNALS.forEach((name) => process.off(name, interrupt));
  const interrupt = (): void => {
    stopListening();
    controller.abort(new ProblemError('internal', 'Interrupted. The unfinished condition wrote no artifact.'));
  };
  for (const name of SIGNALS) process.on(name, interrupt);
  return work(controller.signal).finally(stopListening);
}

/** Lets Ctrl-C interrupt a wait that accepts no abort signal. */
export async function unlessInterrupted(signal: AbortSignal, waiting: Promise<void>): Promise<void> {
  await Promise.race([waiting, signal.aborted || once(signal, 'abort')]);
  signal.throwIfAborted();
}
