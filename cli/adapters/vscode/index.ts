import { fieldsOf, stringOf } from '../../transcripts/values.ts';
import type { Adapter } from '../adapter.ts';

/** VS Code spells its tool names in two ways, so they are compared without case or underscores. */
const TOOLS: [names: RegExp, usual: string][] = [
  [/^readfile$/, 'Read'],
  [/^run(?:in)?terminal/, 'Bash'],
  [/^applypatch$/, 'apply_patch'],
  [/^(?:editfiles|createfile|replacestringinfile|inserteditintofile)$/, 'Edit'],
];

export const vscode: Adapter = {
  title: 'VS Code',
  programs: ['code', 'code-insiders'],
  loads: /^(?:agents\.md$|\.github\/(?:copilot-instructions\.md$|instructions\/))/i,
  mcp: {
    file: '.vscode/mcp.json',
    key: 'servers',
    args: ['--folder', '${workspaceFolder}'],
    fields: { type: 'stdio' },
  },
  hooks: {
    file: '.github/hooks/team-memory.json',
    isFlat: true,
    events: ['SessionStart', 'SubagentStart', 'UserPromptSubmit', 'PreToolUse', 'PostToolUse', 'Stop'].map((event) => ({
      event,
    })),
  },
  nextStep: 'Start the server with "MCP: List Servers" in VS Code, and trust it when asked.',
  recognises: (event) => 'hookEventName' in event,
  translate(event) {
    const [tool, input] = [stringOf(event.tool_name).replaceAll('_', '').toLowerCase(), fieldsOf(event.tool_input)];
    return {
      ...event,
      hook_event_name: event.hookEventName ?? event.hook_event_name,
      session_id: event.sessionId ?? event.session_id,
      transcript_path: undefined,
      tool_name: TOOLS.find(([names]) => names.test(tool))?.[1],
      tool_input: { ...input, file_path: input.filePath ?? [input.files].flat()[0], old_string: input.oldString },
    };
  },
  silentAt: ['UserPromptSubmit'],
};
