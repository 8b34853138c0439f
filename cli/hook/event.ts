import { resolve } from 'node:path';
import type { SessionCli } from '#contracts';
import { filesOfPatch } from '../transcripts/patch.ts';
import { redactByPatterns } from '#contracts/secret-patterns';
import { shortened } from '../transcripts/shortened.ts';
import { fieldsOf, labelOf, parseFields, stringOf, type Fields } from '../transcripts/values.ts';
import { edgesOf, failureQuery } from './failure.ts';

/** What a hook's event means here, whichever agent sent it. */
export type Occasion =
  | { kind: 'start'; hasForgotten: boolean }
  | { kind: 'prompt' | 'failure'; query: string }
  | { kind: 'edit' | 'edited'; files: string[] }
  | { kind: 'command' | 'stop' | 'end' };

export type HookEvent = Occasion & {
  name: string;
  sessionId: string;
  /** A subagent has a context of its own. */
  subagent?: string;
  agentCli: SessionCli;
  folder: string;
  transcript?: string;
};

const EDIT_TOOLS = /^(?:Edit|Write|MultiEdit|NotebookEdit|apply_patch)$/;
const SHELL_TOOLS = /^(?:Bash|PowerShell|shell|shell_command|exec_command)$/;
const MOST_FILES = 100;
const LONGEST_PATH = 4096;
/** What is asked stands at the start or the end of a long paste. More is read than sent, to see a secret whole. */
const PROMPT = { read: 10_000, sent: 3000 };

/** Nothing for no input, or for an event that asks for nothing. */
export function readEvent(input: string, agentCli?: SessionCli): HookEvent | undefined {
  if (!input.trim()) return undefined;
  const fields = parseFields(input);
  if (!fields) throw new Error('The event on standard input is not a JSON object.');
  const name = stringOf(fields.hook_event_name);
  const folder = resolve(stringOf(fields.cwd));
  const occasion = occasionOf(name, fields, folder);
  const transcript = stringOf(fields.transcript_path) || undefined;
  const isCodex = 'turn_id' in fields || /rollout-[^\\/]*$/.test(transcript ?? '');
  return (
    occasion && {
      ...occasion,
      name,
      folder,
      transcript,
      sessionId: labelOf(fields.session_id, 200) ?? 'unnamed',
      subagent: labelOf(fields.agent_id, 200),
      agentCli: agentCli ?? (isCodex ? 'codex' : 'claude'),
    }
  );
}

function occasionOf(name: string, fields: Fields, folder: string): Occasion | undefined {
  switch (name) {
    case 'SessionStart':
      return { kind: 'start', hasForgotten: fields.source === 'clear' || fields.source === 'compact' };
    case 'UserPromptSubmit':
      return {
        kind: 'prompt',
        query: shortened(edgesOf(stringOf(fields.prompt), PROMPT.read), PROMPT.sent, redactByPatterns),
      };
    case 'PreToolUse':
    case 'PostToolUse':
    case 'PostToolUseFailure':
      return toolOccasion(name, fields, folder);
    case 'Stop':
      return { kind: 'stop' };
    case 'SessionEnd':
      return { kind: 'end' };
  }
}

function toolOccasion(name: string, fields: Fields, folder: string): Occasion | undefined {
  const [tool, input] = [stringOf(fields.tool_name), fieldsOf(fields.tool_input)];
  const command = [input.command ?? input.cmd ?? input.input ?? fields.tool_input].flat().map(stringOf).join(' ');
  const isShell = SHELL_TOOLS.test(tool);
  if (isShell && name !== 'PreToolUse') {
    const query = failureQuery(command, fields);
    return query ? { kind: 'failure', query } : { kind: 'command' };
  }
  if (name === 'PostToolUseFailure' || !(isShell || EDIT_TOOLS.test(tool))) return undefined;
  const named = stringOf(input.file_path ?? input.notebook_path);
  const files = (named ? [named] : filesOfPatch(command))
    .filter((file) => file.length <= LONGEST_PATH)
    .slice(0, MOST_FILES)
    .map((file) => resolve(folder, file));
  return files.length > 0 ? { kind: name === 'PreToolUse' ? 'edit' : 'edited', files } : undefined;
}
