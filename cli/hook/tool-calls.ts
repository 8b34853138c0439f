import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { sessionFile } from './session-state.ts';

const SUFFIX = '.call';

export interface CallPlace {
  sessionId: string;
  folder: string;
}

/** A hook records the session and folder of an MCP tool call, since the agent's MCP process cannot know them. */
export function noteCall(callId: string, place: CallPlace): void {
  writeFileSync(sessionFile(callId, SUFFIX), JSON.stringify(place), { mode: 0o600 });
}

export function takeCall(callId: string): CallPlace | undefined {
  try {
    const place = JSON.parse(readFileSync(sessionFile(callId, SUFFIX), 'utf8')) as CallPlace;
    rmSync(sessionFile(callId, SUFFIX));
    return place;
  } catch {
    // No hook has fired for this call.
    return undefined;
  }
}
