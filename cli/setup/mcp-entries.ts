import { isDeepStrictEqual } from 'node:util';
import { MCP_SERVER } from '#contracts/mcp';
import type { McpFormat } from '../adapters/adapter.ts';
import type { JsonDocument } from './json-document.ts';
import type { Launcher } from './launcher.ts';
import type { TomlDocument } from './toml-document.ts';

type Document = JsonDocument | TomlDocument;

interface Server {
  command?: unknown;
  args?: unknown;
  env?: Record<string, unknown>;
  environment?: Record<string, unknown>;
  env_vars?: unknown;
}

/** The name is not `memory`, since another common MCP server has that name. */
const SERVER_NAME = MCP_SERVER.name;

const serversIn = (document: Document, { key }: McpFormat) =>
  (document.get([key]) ?? {}) as Record<string, Server | null | undefined>;

const wordsOf = (server?: Server | null): string[] =>
  server ? [server.command, server.args ?? []].flat().map(String) : [];

/** Returns the program and arguments of our entry, or an empty list if there is none. */
export const commandOfServer = (document: Document, format: McpFormat): string[] =>
  wordsOf(serversIn(document, format)[SERVER_NAME]);

/** Returns the project that an earlier set-up named, which may have been a colleague's. */
export function projectIn(document: Document, format: McpFormat): string | undefined {
  const args = commandOfServer(document, format);
  return args.includes('--project') ? args[args.indexOf('--project') + 1] : undefined;
}

/** Returns the name of an entry that somebody wrote by hand for the same server. */
export function handwrittenServer(document: Document, format: McpFormat): string | undefined {
  const servers = serversIn(document, format);
  if (servers[SERVER_NAME]) return undefined;
  return Object.keys(servers).find((name) => wordsOf(servers[name]).slice(0, 3).join(' ') === 'memory mcp run');
}

/** Keeps what the user has added to the entry. */
export function addServer(document: Document, format: McpFormat, { words, home }: Launcher, args: string[]): void {
  const existing = serversIn(document, format)[SERVER_NAME];
  const line = [...words, 'mcp', 'run', ...(format.args ?? []), ...args];
  const envKey = format.hasCommandList ? 'environment' : 'env';
  const env: Record<string, unknown> = {
    ...(format.fields?.[envKey] as object),
    ...existing?.[envKey],
    MEMORY_HOME: home,
  };
  if (!home) delete env.MEMORY_HOME;
  const launch = format.hasCommandList ? { command: line } : { command: line[0], args: line.slice(1) };
  const wanted: Server = { ...format.fields, ...existing, ...launch, [envKey]: env };
  if (Object.keys(env).length === 0) delete wanted[envKey];
  if (!isDeepStrictEqual(existing, wanted)) document.set([format.key, SERVER_NAME], wanted);
}

export function removeServer(document: Document, format: McpFormat): void {
  if (SERVER_NAME in Object(serversIn(document, format))) document.remove([format.key, SERVER_NAME]);
}
