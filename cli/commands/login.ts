import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { readInput } from '../arguments.ts';
import { connectionTo, LOGIN_FILE, serverUrl } from '../connection/connect.ts';
import { homeFolder, writeHomeFile } from '../connection/home.ts';
import { signInPageOf, tokenByBrowser } from '../connection/single-sign-on.ts';
import { usageError } from '../exit-codes.ts';
import { note, warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export function loginCommands(program: Command, session: Session): void {
  program
    .command('login')
    .description("use a team's server from now on, by single sign-on or with a token, which is asked for or piped in")
    .argument('[url]', 'default: MEMORY_URL')
    .option('--url <url>', 'the server, as an option')
    .option('--token <token>', 'the token; other users of this machine can see a command line')
    .option('--sso', 'in the browser; on a terminal, that is the default where the server offers it')
    .option('--no-sso', 'ask for a token')
    .action(async (given: string | undefined, options: { url?: string; token?: string; sso?: boolean }) => {
      const url = serverUrl(given ?? options.url ?? process.env.MEMORY_URL ?? '', 'The server');
      const known = options.token ?? (options.sso ? undefined : process.env.MEMORY_TOKEN || undefined);
      const token = (known ?? (await obtainToken(session, url, options.sso))).trim();
      const caller = await connectionTo({ url, token }).client.whoAmI({});
      if (/^http:\/\/(?!localhost\b|127\.|\[::1\])/.test(url))
        warn('This is not HTTPS, so the token travels in the clear.');
      writeHomeFile(LOGIN_FILE, { url, token });
      session.print({ url, caller }, () => `Signed in to ${url} as ${oneLine(caller.person)}.`);
    });

  program
    .command('logout')
    .description('forget that server, and use the embedded one again')
    .action(() => {
      rmSync(join(homeFolder(), LOGIN_FILE), { force: true });
      session.print({ signedIn: false }, () => 'Signed out.');
    });
}

async function obtainToken(session: Session, url: string, wantsBrowser?: boolean): Promise<string> {
  session.refuseInRepl('"memory login"');
  const page = (wantsBrowser ?? process.stdin.isTTY) && (await signInPageOf(url));
  if (page) return tokenByBrowser(url, page);
  if (wantsBrowser)
    throw usageError('That server has no single sign-on. Ask an admin for a token, and leave out --sso.');
  return askForToken();
}

async function askForToken(): Promise<string> {
  if (!process.stdin.isTTY) return readInput();
  const { createInterface } = await import('node:readline/promises');
  // The prompt has no output stream, so the token is not echoed.
  const prompt = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write('Token: ');
  try {
    return await new Promise((resolve, reject) =>
      prompt.once('line', resolve).once('close', () => reject(usageError('No token was given.'))),
    );
  } finally {
    prompt.close();
    note('');
  }
}
