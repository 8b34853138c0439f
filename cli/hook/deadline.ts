import type { ChildProcess } from 'node:child_process';

/** The deadline counts from the start of the process. It is short because the agent waits for its hooks. */
export const DEADLINE_MS = Number(process.env.MEMORY_HOOK_TIMEOUT_MS) || 1500;

/** Resolves once this share of the hook's time is used. */
export function timeUsed(share: number): Promise<'late'> {
  return new Promise((resolve) => setTimeout(resolve, share * DEADLINE_MS - performance.now(), 'late'));
}

let keepsNewChildren = false;

/** Kills the remaining child processes at exit, so that a git that hangs does not outlive this process. */
export function endChildrenAtExit(): void {
  const children: ChildProcess[] = [];
  process.getBuiltinModule('node:diagnostics_channel').subscribe('child_process', (message) => {
    if (!keepsNewChildren) children.push((message as { process: ChildProcess }).process);
  });
  process.on('exit', () => children.filter(({ pid }) => pid).forEach((child) => child.kill()));
}

/** The processes that `start` spawns are not killed at exit. */
export function keepingChildrenAlive(start: () => void): void {
  keepsNewChildren = true;
  try {
    start();
  } finally {
    keepsNewChildren = false;
  }
}
