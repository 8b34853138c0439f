import { readReply } from '#contracts/client';
import { mcpPathFor } from '#contracts/mcp';
import type { Connection } from '../connection/connect.ts';
import { send } from '../connection/http.ts';

export type JsonRpcReply =
  { result: Record<string, unknown> } | { error: { code: number; message: string; data?: unknown } };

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
