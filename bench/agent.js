import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLI, mustRun, scratchFolder } from '../test/support/processes.js';
import { claudeRecords, jsonLines } from '../test/support/transcripts.js';

export async function cloneOf(origin) {
  const clone = join(scratchFolder(), 'boltons');
  await mustRun('git', ['clone', '-q', '-b', 'main', origin, clone]);
  return clone;
}

/** Stands in for a person's machine, with its own home and clone, where commands and hooks run. */
export function machineAt(cwd, { url, token }) {
  const env = {
    MEMORY_HOME: scratchFolder('home'),
    CLAUDE_CONFIG_DIR: scratchFolder('claude'),
    CODEX_HOME: scratchFolder('codex'),
    MEMORY_URL: url,
    MEMORY_TOKEN: token,
    MEMORY_HOOK_TIMEOUT_MS: process.env.MEMORY_HOOK_TIMEOUT_MS,
    NODE_EXTRA_CA_CERTS: undefined,
  };
  const memory = async (args, input) => {
    const { stdout, stderr } = await mustRun(process.execPath, [CLI, ...args, '--json'], { cwd, env, input });
    if (args[0] === 'hook' && stderr) process.stderr.write(stderr);
    return JSON.parse(stdout);
  };

  /** Fires an event only if the hooks that set-up installed would, and returns what the agent is told. */
  async function hook(session_id, hook_event_name, fields) {
    const { hooks } = JSON.parse(readFileSync(join(cwd, '.claude/settings.json'), 'utf8'));
    const fires = ({ matcher }) => !matcher || new RegExp(`^(?:${matcher})$`).test(fields.tool_name);
    if (!hooks[hook_event_name]?.some(fires)) return '';
    const reply = await memory(['hook'], JSON.stringify({ session_id, hook_event_name, cwd, ...fields }));
    return reply.hookSpecificOutput?.additionalContext ?? '';
  }

  return {
    memory,
    hook,

    /** Ends a session in which these turns were said, and nothing was run or edited. */
    async play(turns, start) {
      const { sessionId, user, reply } = claudeRecords({ cwd, start });
      const transcript_path = join(env.CLAUDE_CONFIG_DIR, `${sessionId}.jsonl`);
      writeFileSync(
        transcript_path,
        jsonLines(turns.map(({ role, text }) => (role === 'user' ? user(text) : reply(text)))),
      );
      await hook(sessionId, 'SessionEnd', { transcript_path, reason: 'other' });
    },

    /** Returns what a new session is told at its start, at the prompt, and on reading the file. */
    async work(prompt, path) {
      const { sessionId } = claudeRecords();
      const briefing = await hook(sessionId, 'SessionStart', { source: 'startup' });
      const atPrompt = await hook(sessionId, 'UserPromptSubmit', { prompt });
      const read = path && { tool_name: 'Read', tool_input: { file_path: join(cwd, path) } };
      const onReading = read ? await hook(sessionId, 'PreToolUse', read) : '';
      await hook(sessionId, 'SessionEnd', { reason: 'other' });
      return { briefing, atPrompt, onReading };
    },

    settled: () => memory(['status', '--wait']),
  };
}
