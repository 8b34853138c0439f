import { randomUUID } from 'node:crypto';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import type { JSONRPCRequest, ServerResult, Tool } from '@modelcontextprotocol/sdk/types.js';
import { hasCode, messageOf } from '#contracts/errors';
import { MCP_COWORKERS_TOOL, MCP_NAMESPACE_MARK, MCP_PURGE_TOOL, MCP_SERVER, MCP_SESSION_KEY } from '#contracts/mcp';
import { tidyArguments } from '#contracts/tool-arguments';
import { VERSION } from '#contracts/version';
import { placeOf, sessionInEnvironment } from '../agents/place.ts';
import { asAgent } from '../connection/agent-connection.ts';
import { connect, type Connection } from '../connection/connect.ts';
import { takeCall } from '../hook/tool-calls.ts';
import { warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import { askGateway } from './ask-gateway.ts';
import { withAnchors } from './anchoring.ts';
import { confirmedPurge, type PurgeArguments } from './confirmed-purge.ts';
import { announceToolChanges } from './tool-changes.ts';

/** Requests that were sent before the input closed get this long to be answered. */
const LAST_ANSWERS_MS = 30_000;

/** This key of a request's `_meta` holds the id that Claude Code's hooks use for the same call. */
const CLAUDE_CALL_KEY = 'claudecode/toolUseId';

/** The agent's current folder and session. */
interface AgentLocation {
  folder: string;
  sessionId?: string;
}

interface Connections {
  own: Connection;
  agent: Connection;
}

/**
 * Forwards stdio to the gateway's MCP endpoint, so that both offer the same tools. The handshake is answered locally,
 * so it never waits for the server.
 */
export async function serveStdio(project: string): Promise<void> {
  const { name, capabilities, instructions } = MCP_SERVER;
  const server = new Server({ name, version: VERSION }, { capabilities, instructions });
  const forwarding = new Set<Promise<unknown>>();
  let latest: Promise<Connections | undefined> = Promise.resolve(undefined);
  let announcing: Promise<void> | undefined;
  let lastUsed: Connection;
  // An agent starts one bridge for each session, so a random id can stand for a session that has none.
  const unnamed = `mcp-${randomUUID()}`;
  let here: AgentLocation = { folder: process.cwd(), sessionId: sessionInEnvironment()?.sessionId };

  /** Calls are serialised, so that concurrent requests derive only one token. */
  function connections(): Promise<Connections> {
    const next = latest.then(reconnectIfNeeded);
    latest = next.catch(() => undefined);
    return next;
  }

  async function forward(request: JSONRPCRequest): Promise<ServerResult> {
    const isOwnCall = request.method === 'tools/call' && !String(request.params?.name).includes(MCP_NAMESPACE_MARK);
    if (isOwnCall && request.params) request.params.arguments = tidyArguments(request.params?.arguments);
    const callId = request.params?._meta?.[CLAUDE_CALL_KEY];
    here = (typeof callId === 'string' && takeCall(callId)) || here;
    const params = await withAnchors(request, here.folder);
    const agent = (lastUsed = (await connections()).agent);
    const reply = await askGateway(
      agent,
      project,
      request.method,
      inSession(here.sessionId ?? unnamed, await withAsker(params, here)),
    );
    if ('error' in reply) throw Object.assign(new Error(reply.error.message), reply.error);
    // Polling reuses the last connection, since a new one would start a server that the user has stopped.
    if (request.method === 'tools/list')
      announcing ??= announceToolChanges(server, reply.result.tools as Tool[], () =>
        lastUsed.client.workspaceServices({}),
      );
    return reply.result;
  }

  async function answer(request: JSONRPCRequest): Promise<ServerResult> {
    const given = tidyArguments(request.params?.arguments) as PurgeArguments;
    const isPurge = request.method === 'tools/call' && request.params?.name === MCP_PURGE_TOOL && !given.dryRun;
    if (isPurge && server.getClientCapabilities()?.elicitation) {
      const { own, agent } = await connections();
      return confirmedPurge(server, agent, own, given, project);
    }
    const forwarded = forward(request);
    forwarding.add(forwarded);
    return forwarded.finally(() => forwarding.delete(forwarded));
  }

  server.fallbackRequestHandler = (request) =>
    answer(request).catch((error: unknown) => {
      if (request.method !== 'tools/call') throw error;
      return { content: [{ type: 'text', text: messageOf(error) }], isError: true };
    });
  server.onerror = (error) => warn(oneLine(error.message).slice(0, 300));

  const inputClosed = new Promise((resolve) => process.stdin.once('end', resolve).once('close', resolve));
  await server.connect(new StdioServerTransport());
  await inputClosed;
  setTimeout(() => process.exit(0), LAST_ANSWERS_MS).unref();
  await new Promise(setImmediate);
  await Promise.allSettled(forwarding);
  await new Promise(setImmediate);
  await server.close();
}

/** Only calls of our own tools carry the session id. Calls to a workspace service are passed on unchanged. */
function inSession(session: string, params: JSONRPCRequest['params']): JSONRPCRequest['params'] {
  if (!params || String(params.name).includes(MCP_NAMESPACE_MARK)) return params;
  return { ...params, _meta: { [MCP_SESSION_KEY]: session, ...params._meta } };
}

/** Adds the caller's worktree to `who_is_working`, since the gateway cannot see it. */
async function withAsker(
  params: JSONRPCRequest['params'],
  { folder, sessionId }: AgentLocation,
): Promise<JSONRPCRequest['params']> {
  if (params?.name !== MCP_COWORKERS_TOOL) return params;
  const asker = await placeOf(folder, sessionId);
  if (!asker) return params;
  const given = (params.arguments ?? {}) as { project?: string };
  // A question about another project is not about this repository's files.
  return { ...params, arguments: { ...given, asker: given.project ? { ...asker, repository: undefined } : asker } };
}

/** Reconnects if the connection has failed, since an agent's session may outlast a restart of the server. */
async function reconnectIfNeeded(known: Connections | undefined): Promise<Connections> {
  const isStillThere = await known?.agent.client.whoAmI({}).then(
    () => true,
    (error: unknown) => !hasCode(error, 'unavailable'),
  );
  if (known && isStillThere) return known;
  const own = await connect();
  return { own, agent: await asAgent(own) };
}
