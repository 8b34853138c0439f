import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { RequestOptions } from '@modelcontextprotocol/sdk/shared/protocol.js';
import {
  CallToolResultSchema,
  ListToolsResultSchema,
  McpError,
  type CallToolResult,
  type Tool,
} from '@modelcontextprotocol/sdk/types.js';
import { describeBytes, ProblemError, VERSION } from '#contracts';
import { MCP_SERVER } from '#contracts/mcp';
import type { WorkspaceService } from '#platform/service-bundle';
import { failureOf, withService } from './service-fetch.ts';

const LIST_SECONDS = 15;
const END_SESSION_SECONDS = 5;
const MAX_TOOLS = 200;
const LIST_BYTES = 2 ** 20;

export function listTools(service: WorkspaceService, token: string): Promise<Tool[]> {
  return inSession(service, token, LIST_SECONDS, async (client, options) => {
    const tools: Tool[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.request({ method: 'tools/list', params: { cursor } }, ListToolsResultSchema, options);
      // Output schemas are dropped: a client compiles those of the whole list, so a single bad one would hide our own
      // tools.
      for (const { name, title, description, inputSchema, annotations } of page.tools)
        tools.push({ name, title, description, inputSchema, annotations });
      if (tools.length > MAX_TOOLS || Buffer.byteLength(JSON.stringify(tools)) > LIST_BYTES)
        throw failureOf(service, `lists more than ${MAX_TOOLS} tools or ${describeBytes(LIST_BYTES)}`);
      cursor = page.nextCursor;
    } while (cursor);
    return tools;
  });
}

export function callTool(
  service: WorkspaceService,
  token: string,
  params: { name: string; arguments?: Record<string, unknown> },
  seconds: number,
): Promise<CallToolResult> {
  return inSession(service, token, seconds, (client, options) =>
    client.request({ method: 'tools/call', params }, CallToolResultSchema, options).catch((error: unknown) => {
      if (options.signal?.aborted || !(error instanceof McpError)) throw error;
      return { content: [{ type: 'text' as const, text: error.message }], isError: true };
    }),
  );
}

/**
 * Opens a session for one request, since the next may reach another replica. A refused token fails as
 * `unauthenticated`.
 */
function inSession<Result>(
  service: WorkspaceService,
  token: string,
  seconds: number,
  work: (client: Client, options: RequestOptions) => Promise<Result>,
): Promise<Result> {
  const headers = { authorization: `Bearer ${token}` };
  return withService(service, seconds, async (fetch, signal) => {
    const client = new Client({ name: MCP_SERVER.name, version: VERSION });
    const transport = new StreamableHTTPClientTransport(new URL(service.url), { fetch, requestInit: { headers } });
    const options = { signal, timeout: 2 * seconds * 1000 };
    try {
      await client.connect(transport, options);
      return withoutToken(token, await work(client, options));
    } catch (error) {
      if (!(error instanceof StreamableHTTPError && error.code === 401)) throw error;
      throw new ProblemError(
        'unauthenticated',
        `The service ${service.name} refused the token that it had issued. Run "memory tools connect".`,
      );
    } finally {
      if (transport.sessionId) endSession(service, { ...headers, 'mcp-session-id': transport.sessionId });
      await client.close();
    }
  });
}

/** Nothing waits for this, because the answer has arrived and a service drops a forgotten session by itself. */
function endSession(service: WorkspaceService, headers: Record<string, string>): void {
  withService(service, END_SESSION_SECONDS, (fetch) =>
    fetch(service.url, { method: 'DELETE', redirect: 'manual', headers }),
  ).catch(() => undefined);
}

/** Redacts the token from a reply, because a service may echo the request that it received. */
function withoutToken<Value>(token: string, value: Value): Value {
  return JSON.parse(JSON.stringify(value), (_, item: unknown) =>
    typeof item === 'string' ? item.replaceAll(token, '[redacted]') : item,
  ) as Value;
}
