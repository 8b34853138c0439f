import { Logger } from '@nestjs/common';
import { Id, isPrivate, messageOf, type Memory, type ToldMemory } from '#contracts';
import { MCP_SESSION_KEY } from '#contracts/mcp';
import { newId } from '#platform/ids';
import type { Call } from './session.ts';

/** This is what the SDK knows of a request besides its arguments. */
export interface RequestExtra {
  _meta?: Record<string, unknown>;
}

/** The endpoint is stateless, so it knows a session only if the request names it, as `memory mcp run` does. */
export const sessionIn = ({ _meta }: RequestExtra): string | undefined => Id.safeParse(_meta?.[MCP_SESSION_KEY]).data;

export function toldMemory(
  memory: Pick<Memory, 'id' | 'version' | 'project' | 'private'>,
  entry: string,
  form: ToldMemory['form'],
): ToldMemory {
  return { id: memory.id, version: memory.version, private: isPrivate(memory), characters: entry.length, form };
}

/**
 * Each memory in a pack starts a line with its id. In a text that a language model condensed, each memory counts zero
 * characters.
 */
export function toldInPack({ text, memoryIds }: { text: string; memoryIds: string[] }): ToldMemory[] {
  const entries = text.split(/\n(?=\s*- \()/).map((entry) => entry.trimStart());
  return memoryIds.map((id) => ({
    id,
    characters: entries.find((entry) => entry.startsWith(`- (${id})`))?.length ?? 0,
  }));
}

/** Records which memories an agent was told. The agent gets its answer even if that fails. */
export async function recordTold(
  call: Call,
  extra: RequestExtra,
  { via, text, told, project }: { via: string; text: string; told: ToldMemory[]; project?: string },
): Promise<void> {
  const telling = { id: newId('t'), agentSessionId: sessionIn(extra), via, characters: text.length, memories: told };
  await call('recordTelling', { telling }, project).catch((error: unknown) =>
    Logger.warn(`What ${via} told was not recorded: ${messageOf(error)}`, 'MCP'),
  );
}
