import type { Fields } from '../transcripts/values.ts';

export interface InstalledHook {
  event: string;
  matcher?: string;
  /** The longest timeout that the agent allows, in seconds. */
  longest?: number;
}

export interface McpFormat {
  file: string;
  key: string;
  args?: string[];
  fields?: Record<string, unknown>;
  /** If true, the program and its arguments form one list, and the variables are under `environment`. */
  hasCommandList?: boolean;
}

export interface HookFormat {
  file: string;
  /** Where the agent keeps one person's settings for a repository, if it has such a place. */
  localFile?: string;
  events: InstalledHook[];
  /** If true, an event lists its commands directly, and not in groups with a matcher. */
  isFlat?: boolean;
  /** The fields that the file must have besides its hooks. */
  fields?: Record<string, unknown>;
  unitsPerSecond?: number;
  /** The tools that the same file allows without asking. */
  allowedTools?: string[];
  /**
   * Returns the user-level settings file, for an agent that loads a repository's hooks only when started at its root.
   */
  userFile?(): string;
}

/** A hook's answer: `context` is text for the model, and `denial` is the reason for blocking a tool call. */
export interface Reply {
  context: string;
  denial?: string;
}

/** An adapter holds all that is particular to one coding agent, except its transcript format. */
export interface Adapter {
  title: string;
  /** The agent counts as installed if any of these is on the PATH. */
  programs: string[];
  /** Matches the paths of the instruction files that the agent loads by itself. */
  loads: RegExp;
  mcp: McpFormat;
  hooks?: HookFormat;
  /** An agent without hooks gets a plugin. `source` returns its code, given the command that starts `memory hook`. */
  plugin?: { file: string; source(launch: { command: string[]; home?: string; timeoutMs: number }): string };
  nextStep: string;
  /** Returns true if this agent sent the event. An agent may also run the hooks in another agent's settings. */
  recognises?(event: Fields): boolean;
  /** Renames the event's fields, its name and its tool to those that Claude Code uses. */
  translate?(event: Fields): Fields;
  /** The agent ignores a hook's text at these events, which go by its own names. */
  silentAt?: string[];
  /** Formats the reply for the agent. The default is Claude Code's format. */
  answer?(reply: Reply, eventName: string): object;
}

export function answerAsClaude({ context, denial }: Reply, hookEventName: string): object {
  const decision = denial && { permissionDecision: 'deny', permissionDecisionReason: denial };
  return { hookSpecificOutput: { hookEventName, ...(context && { additionalContext: context }), ...decision } };
}
