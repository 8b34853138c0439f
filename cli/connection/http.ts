import type { IncomingHttpHeaders } from 'node:http';
import type { HttpRequest } from '#contracts/client';
import { messageOf, ProblemError } from '#contracts/errors';
import { proxyFor } from '#contracts/proxy';

const SILENCE_MS = 90_000;

export interface HttpReply {
  status: number;
  body: string;
  headers: IncomingHttpHeaders;
}

/** This uses node:http, since loading fetch would make a command take half as long again. */
export async function send(
  url: string,
  { method, path, body }: HttpRequest,
  token?: string,
  silenceMs = SILENCE_MS,
): Promise<HttpReply> {
  const { request } = process.getBuiltinModule(
    url.startsWith('https:') ? 'node:https' : 'node:http',
  ) as typeof import('node:http');
  const headers = {
    accept: 'application/json, text/event-stream',
    ...(token && { authorization: `Bearer ${token}` }),
    ...(body && { 'content-type': 'application/json' }),
  };
  const proxy = proxyFor(url);
  const agent = proxy ? new (await import('./proxy-agent.ts')).HttpsProxyAgent(proxy) : undefined;
  return new Promise<HttpReply>((resolve, reject) => {
    const outgoing = request(url + path, { method, headers, agent, timeout: silenceMs }, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
      response.on('end', () =>
        resolve({
          status: response.statusCode ?? 0,
          body: Buffer.concat(chunks).toString(),
          headers: response.headers,
        }),
      );
    });
    outgoing
      .on('timeout', () => outgoing.destroy(new Error(`no reply in ${silenceMs / 1000} s`)))
      .on('error', reject)
      .end(body);
  }).catch((error: unknown) => {
    throw new ProblemError(
      'unavailable',
      `Cannot reach the server at ${url}${proxy ? ' through HTTPS_PROXY' : ''} (${messageOf(error)}). Check that it runs; "memory doctor" tells more.`,
    );
  });
}
