import { isProblem, ProblemError } from './errors.ts';
import type { Output, ProjectOperationName, PublicOperationName, RawInput } from './operations/index.ts';
import type { Method } from './operations/operation.ts';
import { routes } from '#contracts/routes';

export interface HttpRequest {
  method: Method;
  /** The path includes the query string. */
  path: string;
  body?: string;
}

/** Carries a request to the gateway with the caller's token. */
export type Transport = (request: HttpRequest) => Promise<{ status: number; body: string }>;

export type ClientInput<Name extends PublicOperationName> = Name extends ProjectOperationName
  ? Pick<RawInput<Name>, Named<keyof RawInput<Name>>> & { project: string }
  : RawInput<Name>;

/** Leaves out the index signature of an input with no fields. */
type Named<Key> = string extends Key ? never : Key;

export type Client = { [Name in PublicOperationName]: (input: ClientInput<Name>) => Promise<Output<Name>> };

export function createClient(transport: Transport): Client {
  const methods = Object.entries(routes).map(([name, route]) => [
    name,
    async (input: Record<string, unknown>) => readReply(await transport(toRequest(route, input))),
  ]);
  return Object.fromEntries(methods) as Client;
}

export function takesBody(method: Method): boolean {
  return method === 'POST' || method === 'PATCH';
}

function toRequest(route: { method: Method; path: string }, input: Record<string, unknown>): HttpRequest {
  const { method } = route;
  const inPath = new Set<string>();
  const path = route.path.replace(/\{(\w+)\}/g, (_, name: string) => {
    inPath.add(name);
    const value = String(input[name]).toWellFormed();
    if (!value.trim()) throw new ProblemError('invalid_input', `${name}: must not be empty`);
    return encodeURIComponent(value);
  });
  const fields = Object.entries(input).filter(([name]) => !inPath.has(name));
  if (takesBody(method)) return { method, path, body: JSON.stringify(Object.fromEntries(fields)) };
  const given = fields.filter(([, value]) => value !== undefined && value !== null);
  const query = new URLSearchParams(given.map(([name, value]): [string, string] => [name, String(value)]));
  return { method, path: query.size ? `${path}?${query.toString()}` : path };
}

/** Returns a reply's JSON, or throws the problem that it holds. */
export function readReply({ status, body }: { status: number; body: string }): unknown {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    // A reply that is not JSON, such as a proxy's error page, is reported below.
  }
  if (status < 300 && value !== undefined) return value;
  if (isProblem(value)) throw new ProblemError(value.code, value.detail);
  throw new ProblemError(
    'unavailable',
    `The reply (HTTP ${status}) did not come from a memory server. Check the server's address.`,
  );
}

/** Follows `nextCursor` to the last page. */
export async function* pages<Page extends { nextCursor: string | null }>(
  fetchPage: (cursor: string | undefined) => Promise<Page>,
): AsyncGenerator<Page> {
  let cursor: string | undefined;
  do {
    const page = await fetchPage(cursor);
    yield page;
    cursor = page.nextCursor ?? undefined;
  } while (cursor);
}
