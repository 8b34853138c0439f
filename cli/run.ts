import { proxyGlobalFetch } from '#contracts/proxy-fetch';
import { runSession } from './program.ts';
import { Session } from './session.ts';

proxyGlobalFetch();

/** Runs one command line, prints any failure, and returns the exit code. */
export function runCommand(args: string[]): Promise<number> {
  return runSession(new Session(args));
}
