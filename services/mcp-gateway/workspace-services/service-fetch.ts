import type { FetchLike } from '@modelcontextprotocol/sdk/shared/transport.js';
import { describeBytes, ProblemError } from '#contracts';
import { isLoopback } from '#platform/hosts';
import type { WorkspaceService } from '#platform/service-bundle';

const REPLY_BYTES = 4 * 2 ** 20;

export const failureOf = ({ name }: WorkspaceService, what: string): ProblemError =>
  new ProblemError('unavailable', `The service ${name} ${what}.`);

/** A service chooses its other addresses itself, so they must meet the same rule as its configured one. */
export function requireSafe(service: WorkspaceService, url: URL): URL {
  const isLocal = url.protocol === 'http:' && isLoopback(url) && isLoopback(new URL(service.url));
  if (url.protocol === 'https:' || isLocal) return url;
  throw failureOf(service, 'named an address that is not https. Tell the operator');
}

/** Passes `work` a fetch that is limited in time and size. A failure never quotes a reply, which may hold a token. */
export async function withService<Result>(
  service: WorkspaceService,
  seconds: number,
  work: (fetchFn: FetchLike, signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const { signal } = controller;
  const giveUp = (what: string): void => controller.abort(failureOf(service, what));
  const timer = setTimeout(giveUp, seconds * 1000, `did not answer in ${seconds} s`);

  const fetchFn: FetchLike = async (url, init) => {
    const response = await fetch(requireSafe(service, new URL(url)), { ...init, signal }).catch(() => {
      throw failureOf(service, 'cannot be reached');
    });
    if (!response.body || (response.status >= 300 && response.status < 400)) return response;
    let bytes = 0;
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, stream) {
        if ((bytes += chunk.length) > REPLY_BYTES) giveUp(`sent more than ${describeBytes(REPLY_BYTES)}`);
        else stream.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(counter, { signal }), response);
  };

  try {
    return await work(fetchFn, signal);
  } catch (error) {
    if (signal.aborted) throw signal.reason;
    throw error instanceof ProblemError ? error : failureOf(service, describe(error));
  } finally {
    clearTimeout(timer);
    controller.abort();
  }
}

function describe(error: unknown): string {
  const { errorCode, code, message } = error as { errorCode?: string; code?: unknown; message?: string };
  if (errorCode) return `refused the sign-in (${errorCode})`;
  if (typeof code === 'number' && code >= 300) return `answered with HTTP ${code}`;
  if (message?.includes('dynamic client registration')) return 'registers no clients. Ask the operator for a clientId';
  if (message?.includes('is bound to authorization server')) return 'names another issuer than the operator did';
  return 'gave a reply that does not follow MCP or its rules for OAuth';
}
