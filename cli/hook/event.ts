import { resolve } from 'node:path';
import { redactByPatterns } from '#contracts/secret-patterns';
import { claudeToolName } from '../adapters/claude/index.ts';
import { ADAPTERS, AGENT_NAMES, type AgentName } from '../adapters/index.ts';
import { humanText } from '../transcripts/human-text.ts';
import { filesOfPatch } from '../transcripts/patch.ts';
import { shortened } from '../transcripts/shortened.ts';
import { fieldsOf, integerOf, labelOf, parseFields, stringOf, type Fields } from '../transcripts/values.ts';
import { replacementsOfEdit, replacementsOfPatch, type Replacement } from './edited-lines.ts';
import { edgesOf, failureQuery } from './failure.ts';
import { filesEditedBy, filesReadBy, isFile, type FileRead } from './shell-files.ts';

export interface FileUse extends FileRead {
  /** The text that an edit replaces, if it is known. */
  replacements?: Replacement[] | 'all';
}

/** The kind of a hook's event and its details, in a form that is the same for all agents. */
export type EventDetails =
  | { kind: 'start'; hasForgotten: boolean }
  | { kind: 'prompt' | 'failure'; query: string }
  | { kind: 'read' | 'edit' | 'edited'; files: FileUse[] }
  | { kind: 'subagent' | 'command' | 'mcp' | 'stop' | 'end' };

export type HookEvent = EventDetails & {
  /** The agent's own name for the event. */
  name: string;
  sessionId: string;
  /** A subagent has its own context window, so what it was told is tracked separately. */
  subagent?: string;
  agentCli: AgentName;
  folder: string;
  transcript?: string;
  callId?: string;
  /** False if no text of a hook reaches the model at this event. */
  canTell: boolean;
};

const EDIT_TOOLS = /^(?:Edit|Write|MultiEdit|NotebookEdit|apply_patch)$/;
const READ_TOOLS = /^(?:Read|Grep)$/;
const SHELL_TOOLS = /^(?:Bash|PowerShell|shell|shell_command|exec_command)$/;
const MAX_FILES = 100;
const LONGEST_PATH = 4096;
/**
 * The question is at the start or the end of a long paste. More is read than sent, so that redaction sees a secret
 * whole.
 */
const PROMPT = { read: 10_000, sent: 3000 };

/** Returns undefined for empty input, and for an event that needs no action. */
export function readEvent(input: string, named?: AgentName): HookEvent | undefined {
  if (!input.trim()) return undefined;
  const given = parseFields(input);
  if (!given) throw new Error('The event on standard input is not a JSON object.');
  // Cursor and VS Code also run the hooks that were set up for Claude Code.
  const agentCli =
    (named !== 'claude' && named) || (AGENT_NAMES.find((name) => ADAPTERS[name].recognises?.(given)) ?? 'claude');
  const adapter = ADAPTERS[agentCli];
  const fields = adapter.translate?.(given) ?? given;
  const name = stringOf(given.hook_event_name ?? fields.hook_event_name);
  const folder = resolve(stringOf(fields.cwd));
  const details = detailsOf(stringOf(fields.hook_event_name), fields, folder);
  return (
    details && {
      ...details,
      name,
      folder,
      agentCli,
      transcript: stringOf(fields.transcript_path) || undefined,
      sessionId: labelOf(fields.session_id, 200) ?? 'unnamed',
      subagent: labelOf(fields.agent_id, 200),
      callId: labelOf(fields.tool_use_id, 200),
      canTell: !['stop', 'end', 'mcp'].includes(details.kind) && !adapter.silentAt?.includes(name),
    }
  );
}

function detailsOf(name: string, fields: Fields, folder: string): EventDetails | undefined {
  switch (name) {
    case 'SessionStart':
      return { kind: 'start', hasForgotten: fields.source === 'clear' || fields.source === 'compact' };
    case 'SubagentStart':
      return { kind: 'subagent' };
    case 'UserPromptSubmit': {
      // An agent also sends its own notices as prompts.
      const typed = humanText([stringOf(fields.prompt)]);
      return { kind: 'prompt', query: shortened(edgesOf(typed, PROMPT.read), PROMPT.sent, redactByPatterns) };
    }
    case 'PreToolUse':
    case 'PostToolUse':
    case 'PostToolUseFailure':
      return toolDetails(name, fields, folder);
    case 'Stop':
      return { kind: 'stop' };
    case 'SessionEnd':
      return { kind: 'end' };
  }
}

function toolDetails(name: string, fields: Fields, folder: string): EventDetails | undefined {
  const [tool, input] = [stringOf(fields.tool_name), fieldsOf(fields.tool_input)];
  const isBefore = name === 'PreToolUse';
  if (tool.startsWith(claudeToolName(''))) return isBefore ? { kind: 'mcp' } : undefined;
  const command = [input.command ?? input.cmd ?? input.input ?? fields.tool_input].flat().map(stringOf).join(' ');
  const isShell = SHELL_TOOLS.test(tool);
  const workdir = resolve(folder, stringOf(input.workdir));
  const named = stringOf(input.file_path ?? input.notebook_path ?? input.path);
  const reads = isShell
    ? filesReadBy(command, workdir)
    : READ_TOOLS.test(tool) && isFile(resolve(folder, named))
      ? [{ file: resolve(folder, named), lines: linesOf(input) }]
      : [];
  const query = isShell && !isBefore ? failureQuery(command, fields, reads.length > 0) : undefined;
  if (query) return { kind: 'failure', query };
  if (name === 'PostToolUseFailure') return isShell ? { kind: 'command' } : undefined;

  const edits: FileUse[] =
    EDIT_TOOLS.test(tool) && named
      ? [{ file: resolve(folder, named), replacements: tool === 'Write' ? 'all' : replacementsOfEdit(input) }]
      : [
          ...(EDIT_TOOLS.test(tool) || isShell ? patched(command, workdir) : []),
          ...(isShell ? filesEditedBy(command, workdir).map((file) => ({ file })) : []),
        ];
  const files = edits.filter(({ file }) => file.length <= LONGEST_PATH).slice(0, MAX_FILES);
  if (files.length > 0) return { kind: isBefore ? 'edit' : 'edited', files };
  if (reads.length > 0) return { kind: 'read', files: reads.slice(0, MAX_FILES) };
  return isShell && !isBefore ? { kind: 'command' } : undefined;
}

function patched(patch: string, folder: string): FileUse[] {
  return filesOfPatch(patch)
    .slice(0, MAX_FILES)
    .map((path) => ({ file: resolve(folder, path), replacements: replacementsOfPatch(patch, path) }));
}

function linesOf({ offset, limit }: Fields): FileRead['lines'] {
  const [from = 1, count] = [integerOf(offset), integerOf(limit)];
  return count === undefined ? undefined : { from, to: from + count - 1 };
}
