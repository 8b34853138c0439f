import { fieldsOf, stringOf } from '../../transcripts/values.ts';
import { answerAsClaude, type Adapter } from '../adapter.ts';

const EVENTS: Record<string, string> = {
  BeforeAgent: 'UserPromptSubmit',
  BeforeTool: 'PreToolUse',
  AfterTool: 'PostToolUse',
  AfterAgent: 'Stop',
};
const TOOLS: Record<string, string> = {
  read_file: 'Read',
  replace: 'Edit',
  write_file: 'Write',
  run_shell_command: 'Bash',
};

/** A command's result is labelled text, which has an exit code only if that is not 0. */
export function shellResultOf(text: string): { exit_code: number; output: string } {
  const code = /^Exit Code: (-?\d{1,10})$/m.exec(text)?.[1];
  const output = text.replace(/^(?:<\/?untrusted_context>|(?:Exit Code|Process Group PGID): .*)$\n?/gm, '');
  return { exit_code: Number(code ?? 0), output: output.replace(/^Output: /, '') };
}

export const gemini: Adapter = {
  title: 'Gemini CLI',
  programs: ['gemini'],
  loads: /(?:^|\/)gemini\.md$/i,
  mcp: {
    file: '.gemini/settings.json',
    key: 'mcpServers',
    // Gemini CLI hides variables that look like secrets from an MCP server, unless they are listed.
    fields: { env: { MEMORY_TOKEN: '${MEMORY_TOKEN:-}' } },
  },
  hooks: {
    file: '.gemini/settings.json',
    unitsPerSecond: 1000,
    events: [
      { event: 'SessionStart' },
      { event: 'BeforeAgent' },
      { event: 'BeforeTool', matcher: 'replace|write_file' },
      { event: 'AfterTool', matcher: Object.keys(TOOLS).join('|') },
      { event: 'AfterAgent' },
      { event: 'SessionEnd' },
    ],
  },
  nextStep: 'Start Gemini CLI here, and trust the folder when it asks.',
  recognises: ({ hook_event_name: name, transcript_path: path }) =>
    Object.hasOwn(EVENTS, stringOf(name)) || /[\\/]chats[\\/]session-[^\\/]*$/.test(stringOf(path)),
  translate(event) {
    const [name, tool, input] = [
      stringOf(event.hook_event_name),
      stringOf(event.tool_name),
      fieldsOf(event.tool_input),
    ];
    const result = stringOf(fieldsOf(event.tool_response).llmContent);
    return {
      ...event,
      hook_event_name: EVENTS[name] ?? name,
      tool_name: TOOLS[tool] ?? tool,
      tool_input: { ...input, workdir: input.dir_path },
      tool_response: TOOLS[tool] === 'Bash' ? shellResultOf(result) : undefined,
    };
  },
  silentAt: ['BeforeTool'],
  answer: (reply, name) => (reply.denial ? { decision: 'deny', reason: reply.denial } : answerAsClaude(reply, name)),
};
