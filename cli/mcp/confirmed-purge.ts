import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { CallToolResult } from '@modelcontextprotocol/sdk/types.js';
import type { Connection } from '../connection/connect.ts';
import { eraseLocalCopies } from '../purge/local-files.ts';
import { renderPurge } from '../purge/render.ts';
import { memories, oneLine } from '../render/terminal.ts';

const ANSWER_MS = 10 * 60_000;

export interface PurgeArguments {
  id?: string;
  tag?: string;
  match?: string;
  project?: string;
  dryRun?: unknown;
}

/**
 * Shows the person what would be erased, and erases exactly that if they agree. No agent's token can purge, so this is
 * the one call that `memory mcp run` makes with the person's token.
 */
export async function confirmedPurge(
  server: Server,
  agent: Connection,
  person: Connection,
  given: PurgeArguments,
  boundProject: string,
): Promise<CallToolResult> {
  const selector = { project: given.project || boundProject, id: given.id, tag: given.tag, match: given.match };
  const { memoryIds, proposalIds, sample } = await agent.client.purgeMemories({ ...selector, dryRun: true });
  const outcome = (text: string, purged: boolean): CallToolResult => ({
    content: [{ type: 'text', text }],
    structuredContent: { purged, memoryIds },
  });
  // A `match` goes on even without memories, since the text may be only in transcripts, workspaces or runs.
  if (memoryIds.length + proposalIds.length === 0 && !given.match)
    return outcome('Nothing matches, so nothing was purged.', false);

  const { project } = await agent.client.projectStatus({ project: selector.project });
  const answer = await server.elicitInput(
    {
      message: [
        `Erase ${memories(memoryIds.length)} of ${project} for good? This cannot be undone.`,
        ...sample.map(({ id, summary }) => oneLine(`- ${id}: ${summary}`)),
        oneLine(
          `${given.match ? `"${given.match}"` : 'Their text'} is also erased from transcripts, workspaces and runs, and kept out from now on.`,
        ),
      ].join('\n'),
      requestedSchema: {
        type: 'object',
        properties: { confirm: { type: 'boolean', title: 'Erase for good', default: false } },
        required: ['confirm'],
      },
    },
    { timeout: ANSWER_MS },
  );
  if (answer.action !== 'accept' || answer.content?.confirm !== true)
    return outcome('The person did not confirm, so nothing was purged.', false);
  const purged = await person.client.purgeMemories({ ...selector, expectedIds: memoryIds });
  eraseLocalCopies(selector);
  return outcome(renderPurge(purged), true);
}
