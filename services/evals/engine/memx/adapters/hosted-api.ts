import { setTimeout as sleep } from 'node:timers/promises';
import type { z } from 'zod';
import { messageOf, ProblemError } from '#contracts/errors';
import { checkedReply } from '../adapter.ts';

const TIMEOUT_MS = 60_000;
const RETRIES = 2;
const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 60_000;

export interface HostedService {
  name: string;
  defaultUrl: string;
  /** `PREFIX_API_KEY` holds the key, and `PREFIX_BASE_URL` replaces the address. */
  prefix: string;
  scheme: 'Token' | 'Bearer';
}

/** Sends a POST if there is a body, and otherwise a GET. */
export type HostedApi = <Shape extends z.ZodType>(path: string, shape: Shape, body?: object) => Promise<z.infer<Shape>>;

export function hostedApi(
  { name, defaultUrl, prefix, scheme }: HostedService,
  environment: NodeJS.ProcessEnv,
): HostedApi {
  const key = environment[`${prefix}_API_KEY`]?.trim() ?? '';
  if (!/^[\x21-\x7e]+$/.test(key))
    throw new ProblemError(
      'unauthenticated',
      `Set ${prefix}_API_KEY to your ${name} key. "--adapter memory" needs no key.`,
    );
  const url = (environment[`${prefix}_BASE_URL`] || defaultUrl).replace(/\/+$/, '');
  if (!/^https?:\/\//.test(url) || !URL.canParse(url))
    throw new ProblemError('invalid_input', `${prefix}_BASE_URL must be a URL such as ${defaultUrl}.`);

  async function send(path: string, body: object | undefined, retry = 0): Promise<Response> {
    const mayRetry = retry < RETRIES;
    const response = await fetch(url + path, {
      method: body ? 'POST' : 'GET',
      headers: { authorization: `${scheme} ${key}`, 'content-type': 'application/json' },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: unknown) => {
      if (mayRetry) return undefined;
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
      throw new ProblemError('unavailable', `Cannot reach ${name} at ${url} (${cause}). Check the network.`);
    });
    if (response && !(mayRetry && isTransient(response.status))) return response;
    await response?.body?.cancel();
    const asked = Number(response?.headers.get('retry-after')) * 1000;
    await sleep(Math.min(asked || FIRST_PAUSE_MS * 2 ** retry, LONGEST_PAUSE_MS));
    return send(path, body, retry + 1);
  }

  return async (path, shape, body) => {
    const response = await send(path, body);
    if (response.ok) return checkedReply(shape, await response.json().catch(() => undefined), `${name}'s ${path}`);
    const words = (await response.text()).replaceAll(key, '[REDACTED]').slice(0, 200);
    if (response.status === 401 || response.status === 403)
      throw new ProblemError('unauthenticated', `${name} refused the key. Check ${prefix}_API_KEY.`);
    throw new ProblemError('unavailable', `${name} answered ${path} with HTTP ${response.status}: ${words}`);
  };
}

const isTransient = (status: number): boolean => status >= 500 || [408, 409, 429].includes(status);
