import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { readReply } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { sha256 } from '#contracts/sha256';
import { offersSingleSignOn, RESOURCE_METADATA_PATH, SIGN_IN_PATH, SIGN_IN_TOKEN_PATH } from '#contracts/sign-in';
import { openInBrowser } from '../browser.ts';
import { note } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import { send } from './http.ts';

const TIMEOUT_MINUTES = 10;

/**
 * The page is under the server's public name, since the provider redirects there and the browser must send its cookie.
 */
export async function signInPageOf(url: string): Promise<string | undefined> {
  const reply = await send(url, { method: 'GET', path: RESOURCE_METADATA_PATH });
  const metadata = reply.status === 200 && (readReply(reply) as { resource: string });
  if (!metadata || !offersSingleSignOn(metadata) || !/^https?:/.test(metadata.resource)) return undefined;
  return new URL(`.${SIGN_IN_PATH}`, metadata.resource).href;
}

/**
 * The browser brings a code back to a loopback port. The code is useless without the verifier, which only this process
 * has.
 */
export async function tokenByBrowser(url: string, page: string): Promise<string> {
  const verifier = randomBytes(32).toString('hex');
  const listener = createServer().listen(0, '127.0.0.1');
  await once(listener, 'listening');
  try {
    const { port } = listener.address() as AddressInfo;
    const challenge = sha256(verifier);
    note(`Sign in with your browser, at ${openInBrowser(`${page}?port=${port}&challenge=${challenge}`)}`);
    const code = await new Promise<string>((resolve, reject) => {
      const fail = (detail: string): void => reject(new ProblemError('unauthenticated', oneLine(detail)));
      setTimeout(
        () => fail(`Nobody signed in within ${TIMEOUT_MINUTES} minutes. Try again.`),
        TIMEOUT_MINUTES * 60_000,
      ).unref();
      listener.on('request', (request, response) => {
        const { code, error } = Object.fromEntries(new URLSearchParams(request.url?.replace(/^[^?]*/, '')));
        if (!code && !error) return void response.writeHead(404).end();
        response.writeHead(200, { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' });
        response.end(`${error ?? 'You can close this page, and go back to the terminal.'}\n`, () =>
          code ? resolve(code) : fail(error!),
        );
      });
    });
    return (
      readReply(
        await send(url, { method: 'POST', path: SIGN_IN_TOKEN_PATH, body: JSON.stringify({ code, verifier }) }),
      ) as { token: string }
    ).token;
  } finally {
    listener.close().closeAllConnections();
  }
}
