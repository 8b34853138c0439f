import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { writeFiles } from '../shell.js';

const KEY = 'made-up-key';
const exec = (call) => ({ item: { type: 'custom_tool_call', name: 'exec', input: `text(await tools.${call})` } });
export const patchOf = (path, before, after) =>
  `*** Begin Patch\n*** Update File: ${path}\n@@\n-${before}\n+${after}\n*** End Patch`;

/** Codex skips a hook until its hash is trusted, which a person does in /hooks. */
async function trustedHooks(program, cwd, env) {
  const child = spawn(program, ['app-server'], { cwd, env, stdio: ['pipe', 'pipe', 'ignore'] });
  const send = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } });
  for await (const line of createInterface(child.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: 'hooks/list', params: { cwds: [cwd] } });
    if (id !== 2) continue;
    child.stdin.end();
    return result.data[0].hooks
      .map(({ key, currentHash }) => `[hooks.state.${JSON.stringify(key)}]\ntrusted_hash = "${currentHash}"\n`)
      .join('');
  }
}

/** Claude Code ignores a repository's allow rules until a person has accepted its dialog of trust. */
function trustInClaude(home, root) {
  writeFiles(home, { '.claude.json': JSON.stringify({ projects: { [root]: { hasTrustDialogAccepted: true } } }) });
}

/** A driver knows the tool calls of an agent's model, and how to run the agent headless against that model. */
export const DRIVERS = {
  claude: {
    calls: (root) => ({
      read: (path) => ({ name: 'Read', input: { file_path: join(root, path) } }),
      edit: (path, old_string, new_string) => ({
        name: 'Edit',
        input: { file_path: join(root, path), old_string, new_string },
      }),
      shell: (command) => ({ name: 'Bash', input: { command } }),
      mcp: (tool, input) => ({ name: `mcp__team-memory__${tool}`, input }),
    }),
    prepare: ({ url, prompt, root, env }) => (
      trustInClaude(env.HOME, root),
      {
        args: [
          '-p',
          prompt,
          '--permission-mode',
          'acceptEdits',
          '--allowedTools',
          'Read Edit Write Bash Agent EnterWorktree mcp__team-memory__memory_write',
        ],
        env: {
          ANTHROPIC_API_KEY: KEY,
          ANTHROPIC_BASE_URL: url,
          DISABLE_TELEMETRY: '1',
          DISABLE_AUTOUPDATER: '1',
          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
        },
      }
    ),
  },
  codex: {
    calls: () => ({
      read: (path) => exec(`exec_command(${JSON.stringify({ cmd: `cat ${path}` })})`),
      edit: (path, before, after) => exec(`apply_patch(${JSON.stringify(patchOf(path, before, after))})`),
      shell: (cmd) => exec(`exec_command(${JSON.stringify({ cmd })})`),
      mcp: (tool, input) => exec(`mcp__team_memory__${tool}(${JSON.stringify(input)})`),
    }),
    async prepare({ url, prompt, program, root, cwd, env, sandbox = 'danger-full-access', trustsHooks = true }) {
      const config = `model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features = { plugins = false, apps = false }
[model_providers.scripted]
name = "scripted"
base_url = "${url}/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
[projects.${JSON.stringify(root)}]
trust_level = "trusted"
`;
      writeFiles(env.HOME, { '.codex/config.toml': config });
      if (trustsHooks) writeFiles(env.HOME, { '.codex/config.toml': config + (await trustedHooks(program, cwd, env)) });
      return { args: ['exec', '--sandbox', sandbox, prompt], env: { SCRIPTED_KEY: KEY } };
    },
  },
  gemini: {
    calls: (root) => ({
      read: (path) => ({ name: 'read_file', input: { file_path: join(root, path) } }),
      edit: (path, old_string, new_string) => ({
        name: 'replace',
        input: { file_path: join(root, path), instruction: 'Edit it', old_string, new_string },
      }),
      shell: (command) => ({ name: 'run_shell_command', input: { command } }),
      mcp: (tool, input) => ({ name: `mcp_team-memory_${tool}`, input }),
    }),
    prepare({ url, prompt, root, env }) {
      writeFiles(env.HOME, {
        '.gemini/settings.json': JSON.stringify({
          security: { auth: { selectedType: 'gemini-api-key' } },
          privacy: { usageStatisticsEnabled: false },
          general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
        }),
        '.gemini/trustedFolders.json': JSON.stringify({ [root]: 'TRUST_FOLDER' }),
      });
      return {
        args: ['-m', 'gemini-2.5-pro', '--approval-mode', 'yolo', '-p', prompt],
        env: { GEMINI_API_KEY: KEY, GOOGLE_GEMINI_BASE_URL: url },
      };
    },
  },
  opencode: {
    calls: (root) => ({
      read: (path) => ({ name: 'read', input: { filePath: join(root, path) } }),
      edit: (path, oldString, newString) => ({
        name: 'edit',
        input: { filePath: join(root, path), oldString, newString },
      }),
      shell: (command) => ({ name: 'bash', input: { command, description: 'Run it' } }),
      mcp: (tool, input) => ({ name: `team-memory_${tool}`, input }),
    }),
    prepare({ url, prompt, env }) {
      const scripted = {
        npm: '@ai-sdk/openai-compatible',
        options: { baseURL: `${url}/v1`, apiKey: KEY },
        models: { model: {} },
      };
      writeFiles(env.HOME, {
        '.config/opencode/opencode.json': JSON.stringify({ provider: { scripted }, model: 'scripted/model' }),
      });
      const off = ['AUTOUPDATE', 'MODELS_FETCH', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map((name) => [
        `OPENCODE_DISABLE_${name}`,
        '1',
      ]);
      return { args: ['run', prompt], env: { ...Object.fromEntries(off), npm_config_offline: 'true' } };
    },
  },
};
