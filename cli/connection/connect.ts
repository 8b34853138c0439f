import { createClient, type Client } from '#contracts/client';
import { HOME_FILES, type ServerInfo } from '#contracts/embedded';
import { ProblemError } from '#contracts/errors';
import { isOlderVersion, VERSION, VERSION_HEADER } from '#contracts/version';
import { usageError } from '../exit-codes.ts';
import { warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import { ensureServer, runningServer } from './embedded.ts';
import { readHomeFile } from './home.ts';
import { send } from './http.ts';

export const LOGIN_FILE = 'login.json';

export interface Credentials {
  url: string;
  token: string;
}

export interface Connection extends Credentials {
  client: Client;
  /** This is set only for the home's embedded server. */
  embedded?: ServerInfo;
}

let hasWarnedOfVersion = false;

/**
 * Connects to MEMORY_URL, or else the server of `memory login`, or else the embedded server, which it starts if needed.
 * Background work passes `start: false`, so that it does not undo `memory down`.
 */
export async function connect({ start = true } = {}): Promise<Connection> {
  const token = process.env.MEMORY_TOKEN?.trim();
  const url = remoteUrl();
  if (!url) {
    const embedded = await (start ? ensureServer({ onDemand: true }) : runningServer());
    if (!embedded)
      throw new ProblemError('unavailable', 'The embedded server is not running; "memory up --detach" starts it.');
    return { ...connectionTo({ url: embedded.url, token: token || embedded.token }), embedded };
  }
  // A saved token goes only to the server that it belongs to.
  const saved = [readHomeFile<Credentials>(LOGIN_FILE), readHomeFile<Credentials>(HOME_FILES.serverInfo)].find(
    (known) => known?.url === url,
  );
  if (!token && !saved)
    throw new ProblemError(
      'unauthenticated',
      `There is no token for ${url}. Set MEMORY_TOKEN, or run "memory login ${url}".`,
    );
  return connectionTo({ url, token: token || saved!.token });
}

export function remoteUrl(): string | undefined {
  const { MEMORY_URL } = process.env;
  return MEMORY_URL ? serverUrl(MEMORY_URL, 'MEMORY_URL') : readHomeFile<Credentials>(LOGIN_FILE)?.url;
}

export function serverUrl(given: string, what: string): string {
  const url = URL.canParse(given.trim()) ? new URL(given.trim()) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw usageError(`${what} must be a URL such as https://memory.example.com.`);
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export function connectionTo({ url, token }: Credentials): Connection {
  if (!token) throw new ProblemError('unauthenticated', 'The token is empty. Copy it again.');
  if (!/^[\x21-\x7e]+$/.test(token))
    throw new ProblemError(
      'unauthenticated',
      'The token holds a character that no token has, such as a space. Copy it again.',
    );
  const client = createClient(async (request) => {
    const reply = await send(url, request, token);
    const version = reply.headers[VERSION_HEADER];
    if (typeof version === 'string' && isOlderVersion(version, VERSION) && !hasWarnedOfVersion) {
      hasWarnedOfVersion = true;
      warn(
        `The server is version ${oneLine(version)}, older than this CLI (${VERSION}), so some commands may be missing there.`,
      );
    }
    return reply;
  });
  return { url, token, client };
}
