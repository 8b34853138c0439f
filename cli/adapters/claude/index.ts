import { homedir } from 'node:os';
import { join } from 'node:path';
import { MCP_SERVER } from '#contracts/mcp';
import { pathSetting } from '#contracts/path-setting';
import type { Adapter } from '../adapter.ts';

const EDITS = 'Edit|Write|MultiEdit|NotebookEdit';

export const claudeHome = (): string => pathSetting('CLAUDE_CONFIG_DIR') ?? join(homedir(), '.claude');
export const claudeToolName = (tool: string): string => `mcp__${MCP_SERVER.name}__${tool}`;

/**
 * The MCP process keeps the folder and session that it started with, so a hook passes the current ones to these tools.
 */
const PLACED_TOOLS = ['memory_write', 'memory_update', 'who_is_working'].map(claudeToolName).join('|');

export const claude: Adapter = {
  title: 'Claude Code',
  programs: ['claude'],
  loads: /(?:^|\/)(?:claude\.md$|\.claude\/rules\/)/i,
  mcp: { file: '.mcp.json', key: 'mcpServers' },
  hooks: {
    file: '.claude/settings.json',
    localFile: '.claude/settings.local.json',
    userFile: () => join(claudeHome(), 'settings.json'),
    allowedTools: ['memory_search', 'inject_context', 'memory_compress', 'memory_get', 'who_is_working'].map(
      claudeToolName,
    ),
    events: [
      { event: 'SessionStart' },
      { event: 'SubagentStart' },
      { event: 'UserPromptSubmit' },
      { event: 'PreToolUse', matcher: `Read|Grep|Bash|${EDITS}|${PLACED_TOOLS}` },
      { event: 'PostToolUse', matcher: `Bash|${EDITS}` },
      { event: 'PostToolUseFailure', matcher: 'Bash' },
      { event: 'Stop' },
      { event: 'SessionEnd' },
    ],
  },
  nextStep: 'Start a new Claude Code session here, and approve the MCP server when it asks.',
};
