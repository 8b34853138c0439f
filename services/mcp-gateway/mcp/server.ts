import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import type { ReadResourceResult } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { VERSION } from '#contracts';
import { MCP_SERVER } from '#contracts/mcp';
import { coworkersTool } from './coworkers-tool.ts';
import { markTool } from './mark-tool.ts';
import { registerPrompts } from './prompts.ts';
import { readingTools } from './reading-tools.ts';
import type { Call } from './session.ts';
import { recordTold, sessionIn, toldMemory } from './tellings.ts';
import { writingTools } from './writing-tools.ts';

const RECENT = 10;
/**
 * Claude Code shows its model only the structured data. So a write's data repeats its text, and a read's data repeats
 * its warnings.
 */
const Message = z.string().optional().describe('What happened, or what to beware of');

/** Creates a server for one request. Nothing is kept between requests, so any replica can answer any of them. */
export function createMcpServer(call: Call): McpServer {
  const server = new McpServer({ name: MCP_SERVER.name, version: VERSION }, { instructions: MCP_SERVER.instructions });
  for (const tool of [...readingTools, ...writingTools, markTool, coworkersTool]) {
    const { name, title, description, annotations, input: inputSchema, output } = tool;
    server.registerTool(
      name,
      { title, description, annotations, inputSchema, outputSchema: output.extend({ message: Message }) },
      async (input, extra) => {
        const {
          text,
          data,
          isError,
          told,
          message = annotations.readOnlyHint ? undefined : text,
        } = await tool.run(input, call, sessionIn(extra));
        if (told)
          await recordTold(call, extra, { via: name, text, told, project: input.project as string | undefined });
        return {
          content: [{ type: 'text', text }],
          structuredContent: { ...data, ...(message && { message }) },
          isError,
        };
      },
    );
  }
  registerResources(server, call);
  registerPrompts(server, call);
  return server;
}

function registerResources(server: McpServer, call: Call): void {
  const mimeType = 'application/json';
  const asJson = (uri: URL, value: unknown): ReadResourceResult => ({
    contents: [{ uri: uri.href, mimeType, text: JSON.stringify(value) }],
  });
  server.registerResource(
    'stats',
    'memory://stats',
    { title: 'Memory statistics', description: 'Counts by status, tag and type', mimeType },
    async (uri) => asJson(uri, await call('projectStats', {})),
  );
  server.registerResource(
    'recent',
    'memory://recent',
    { title: 'Recent memories', description: `The ${RECENT} newest memories, in brief`, mimeType },
    async (uri, extra) => {
      const { memories } = await call('listMemories', { limit: RECENT });
      const briefs = memories.map(({ id, summary, tags, createdAt }) => ({ id, summary, tags, createdAt }));
      const told = memories.map((memory, index) => toldMemory(memory, JSON.stringify(briefs[index]), 'pointer'));
      await recordTold(call, extra, { via: uri.href, text: JSON.stringify(briefs), told });
      return asJson(uri, briefs);
    },
  );
}
