import type { ChildProcess } from 'node:child_process';

/** From the start of the process. An agent waits for its hooks. */
export const DEADLINE_MS = Number(process.env.MEMORY_HOOK_TIMEOUT_MS) || 1500;

/** Resolves once this share of the hook's time is used. */
export function timeUsed(share: number): Promise<'late'> {
  return new Promise((resolve) => setTimeout(resolve, share * DEADLINE_MS - performance.now(), 'late'));
}

/** A git that hangs must not outlive this process. Gives a function after which children are left to run. */
export function endChildrenAtExit(): () => void {
  const { subscribe, unsubscribe } = process.getBuiltinModule('node:diagnostics_channel');
  const children: ChildProcess[] = [];
  const note = (message: unknown): unknown => children.push((message as { process: ChildProcess }).process);
  subscribe('child_process', note);
  process.on('exit', () => children.filter(({ pid }) => pid).forEach((child) => child.kill()));
  return () => unsubscribe('child_process', note);
}
