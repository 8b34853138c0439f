import { createHash } from 'node:crypto';
import { hostname } from 'node:os';
import type { Role } from '#contracts';
import { readReply } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { mcpPathFor } from '#contracts/mcp';
import { connectionTo, type Connection } from '../connection/connect.ts';
import { readHomeFile, writeHomeFile } from '../connection/home.ts';
import { send } from '../connection/http.ts';

const AGENT_TOKEN_FILE = 'agent-token.json';

export type JsonRpcReply =
  { result: Record<string, unknown> } | { error: { code: number; message: string; data?: unknown } };

/** The same server with an agent's token: derived from the person's once, with at most the writer role. */
export async function asAgent(own: Connection): Promise<Connection> {
  const caller = await own.client.whoAmI({});
  if (caller.kind === 'agent') return own;
  const derivedFrom = createHash('sha256').update(own.token).digest('hex');
  const saved = readHomeFile<{ derivedFrom: string; token: string }>(AGENT_TOKEN_FILE);
  if (saved?.derivedFrom === derivedFrom && (await isValid(connectionTo({ ...own, token: saved.token }))))
    return connectionTo({ ...own, token: saved.token });

  const capped = (role: Role): Role => (role === 'reader' ? role : 'writer');
  const { token } = await own.client.createToken({
    name: `mcp on ${hostname()}`.slice(0, 100),
    kind: 'agent',
    userModel: true,
    globalRole: caller.globalRole && capped(caller.globalRole),
    grants: caller.grants.map(({ project, role }) => ({ project, role: capped(role) })),
  });
  writeHomeFile(AGENT_TOKEN_FILE, { derivedFrom, token });
  return connectionTo({ ...own, token });
}

/** Sends one request to the gateway's MCP endpoint, which is stateless and needs no handshake. */
export async function askGateway(
  { url, token }: Connection,
  project: string,
  method: string,
  params?: unknown,
): Promise<JsonRpcReply> {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
  return readReply(await send(url, { method: 'POST', path: mcpPathFor(project), body }, token)) as JsonRpcReply;
}

async function isValid({ client }: Connection): Promise<boolean> {
  try {
    await client.whoAmI({});
    return true;
  } catch (error) {
    if (hasCode(error, 'unauthenticated')) return false;
    throw error;
  }
}
