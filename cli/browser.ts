import { spawn } from 'node:child_process';
import { ProblemError } from '#contracts/errors';

const OPENERS: Partial<Record<NodeJS.Platform, string[]>> = {
  darwin: ['open'],
  win32: ['rundll32', 'url.dll,FileProtocolHandler'],
};

/**
 * Returns the normalised address, for display. A server chooses it, so only http and https are opened, and no shell
 * reads it.
 */
export function openInBrowser(address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new ProblemError(
      'unavailable',
      "The server gave an address that is not http or https, so it was not opened. Tell the server's operator.",
    );
  const { BROWSER } = process.env;
  if (BROWSER === 'none') return url.href;
  const [program = 'xdg-open', ...args] = BROWSER ? [BROWSER] : (OPENERS[process.platform] ?? []);
  // Nothing waits for the browser, so this needs no execa, which every command would have to load.
  spawn(program, [...args, url.href], { stdio: 'ignore', detached: true })
    // With no browser here, the user opens the address that is shown.
    .on('error', () => undefined)
    .unref();
  return url.href;
}
