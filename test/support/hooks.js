import { join } from 'node:path';
import { uniqueName } from './api.js';

/** This timeout keeps a busy machine from cutting a hook short. A hook's speed is measured in bench/. */
export const PATIENT = { MEMORY_HOOK_TIMEOUT_MS: '60000' };

/** Acts as one session of a coding agent. Each call sends an event, and gives the context that came back. */
export function agentIn(memory, session_id = uniqueName('session')) {
  async function hook(hook_event_name, fields) {
    const input = JSON.stringify({ hook_event_name, session_id, cwd: memory.cwd, ...fields });
    const { code, stdout, stderr } = await memory(['hook'], { input });
    expect(code).toBe(0);
    hook.complaint = stderr;
    if (!stdout) return '';
    const { hookSpecificOutput } = JSON.parse(stdout);
    expect(hookSpecificOutput).toEqual({ hookEventName: hook_event_name, additionalContext: expect.any(String) });
    return hookSpecificOutput.additionalContext;
  }
  return Object.assign(hook, {
    session_id,
    prompt: (prompt, fields) => hook('UserPromptSubmit', { prompt, ...fields }),
    read: (path) => hook('PreToolUse', { tool_name: 'Read', tool_input: { file_path: join(memory.cwd, path) } }),
    edit: (path) => hook('PreToolUse', { tool_name: 'Edit', tool_input: { file_path: join(memory.cwd, path) } }),
  });
}
