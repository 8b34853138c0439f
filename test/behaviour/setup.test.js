import { existsSync, lstatSync, readFileSync, statSync, symlinkSync, chmodSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { parse as parseToml } from 'smol-toml';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { cleanEnvironment, CLI, scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const server = shared[globalThis.MODE];

async function checkout(files, env) {
  const name = uniqueName();
  const root = await createRepository({ remote: `git@example.com:acme/${name}.git`, files });
  const memory = cliFor(server, env, root);
  const text = (file) => readFileSync(join(root, file), 'utf8');
  return {
    name,
    root,
    memory,
    text,
    json: (file) => JSON.parse(text(file).replace(/^\ufeff/, '')),
    saved: (file) => JSON.parse(readFileSync(join(memory.env.MEMORY_HOME, file))),
    changed: async () => (await git(root, 'status', '--porcelain', '--ignored')).stdout,
  };
}

behaviour('memory setup', () => {
  test('with no name connects the agents that are installed', async () => {
    const bin = scratchFolder('bin');
    for (const program of ['gemini', 'cursor']) writeFileSync(join(bin, program), '', { mode: 0o755 });
    const { memory, changed } = await checkout(undefined, { PATH: [bin, '/usr/bin', '/bin'].join(delimiter) });
    await memory.json(['setup']);
    expect(await changed()).toBe('?? .cursor/\n?? .gemini/\n');
  });

  test('gives hooks more time than MEMORY_HOOK_TIMEOUT_MS', async () => {
    const { memory, json } = await checkout(undefined, { MEMORY_HOOK_TIMEOUT_MS: '20000' });
    await memory.json(['setup', 'claude']);
    expect(json('.claude/settings.json').hooks.SessionStart[0].hooks[0].timeout).toBeGreaterThan(20);
  });

  test('--local is found broken by doctor once the Node that it names has gone', async () => {
    const { root, memory, text } = await checkout();
    await memory.json(['setup', 'claude', '--local']);
    const file = '.claude/settings.local.json';
    writeFiles(root, { [file]: text(file).replaceAll(process.execPath, '/opt/node-18/bin/node') });
    const { code, stdout } = await memory(['doctor']);
    expect(code).toBe(1);
    expect(stdout).toContain('/opt/node-18/bin/node is no longer there');
  });

  describe("beside another tool's settings", () => {
    const seen = {};
    let theirs, name, root, memory, text, json, saved, changed, before, hooks;

    beforeAll(async () => {
      theirs = { hooks: { Stop: [{ hooks: [{ type: 'command', command: 'other-tool' }] }], SessionEnd: [] } };
      ({ name, root, memory, text, json, saved, changed } = await checkout({
        '.claude/settings.json': `\ufeff${JSON.stringify(theirs, null, '\t').replaceAll('\n', '\r\n')}`,
        'shared.json': '{ "mcpServers": {} }',
      }));
      symlinkSync('shared.json', join(root, '.mcp.json'));
      chmodSync(join(root, '.claude/settings.json'), 0o640);
      before = await changed();

      seen.dryRun = (await memory(['setup', 'claude', '--dry-run'])).stdout;
      seen.changedByDryRun = await changed();
      seen.dryRunSaved = existsSync(join(memory.env.MEMORY_HOME, 'repositories.json'));

      seen.firstRun = (await memory(['setup', 'claude', '--project', 'shop'])).stdout;
      seen.secondRun = await memory.json(['setup', 'claude']);
      seen.codexDryRun = (await memory(['setup', 'codex', '--dry-run'])).stdout;
      hooks = [{ type: 'command', command: 'memory hook --agent claude --project shop', timeout: 5 }];
      seen.hooks = json('.claude/settings.json').hooks;
      seen.settingsText = text('.claude/settings.json');
      seen.mode = statSync(join(root, '.claude/settings.json')).mode & 0o777;
      seen.isStillLink = lstatSync(join(root, '.mcp.json')).isSymbolicLink();
      seen.mcpServers = json('shared.json').mcpServers;
      seen.repositories = saved('repositories.json');
      seen.agent = await apiOf().as(saved('agent-token.json').token).get('/v1/me');

      await memory.json(['watcher', 'disable']);
      seen.runWithoutWatcher = (await memory(['setup', 'claude'])).stdout;
      seen.repositoriesWithoutWatcher = Object.values(saved('repositories.json'));

      await memory.json(['setup', 'claude', '--remove']);
    });

    test('changes nothing in a dry run', () => {
      expect(seen.dryRun).toMatch(/Would update .mcp.json[^]*memory hook/);
      expect(seen.changedByDryRun).toEqual(before);
      expect(seen.dryRunSaved).toBe(false);
    });

    test('says that transcripts are uploaded with secrets redacted', () => {
      expect(seen.firstRun).toMatch(/Transcripts .* redacted/);
    });

    test('changes nothing the second time', () => {
      expect(seen.secondRun).toMatchObject({ changes: [], project: 'shop' });
    });

    test('remembers the project for another agent', () => {
      expect(seen.codexDryRun).toContain('hook --agent codex --project shop');
    });

    test("adds its hooks after the other tool's", () => {
      expect(seen.hooks).toEqual({
        SessionStart: [{ hooks }],
        UserPromptSubmit: [{ hooks }],
        SubagentStart: [{ hooks }],
        PreToolUse: [
          { matcher: expect.stringMatching(/^Read\|Grep\|Bash\|Edit\|Write\|MultiEdit\|NotebookEdit\|/), hooks },
        ],
        PostToolUse: [{ matcher: 'Bash|Edit|Write|MultiEdit|NotebookEdit', hooks }],
        PostToolUseFailure: [{ matcher: 'Bash', hooks }],
        Stop: [...theirs.hooks.Stop, { hooks }],
        SessionEnd: [{ hooks }],
      });
    });

    test("keeps the file's line ends, indentation and mode", () => {
      expect(seen.settingsText).not.toMatch(/[^\r]\n|\n /);
      expect(seen.mode).toBe(0o640);
    });

    test('writes through a symbolic link', () => {
      expect(seen.isStillLink).toBe(true);
      expect(seen.mcpServers).toEqual({
        'team-memory': { command: 'memory', args: ['mcp', 'run', '--project', 'shop'] },
      });
    });

    test('records the repository on this machine', () => {
      expect(seen.repositories).toEqual({
        [`example.com/acme/${name}`]: {
          project: 'shop',
          agents: ['claude'],
          folder: expect.any(String),
          history: true,
          watched: true,
          watchedSince: expect.any(String),
        },
      });
    });

    test('issues a token for the agent', () => {
      expect(seen.agent).toMatchObject({
        kind: 'agent',
        globalRole: 'writer',
      });
    });

    test('leaves a disabled watcher disabled', () => {
      expect(seen.runWithoutWatcher).not.toContain('Transcripts');
      expect(seen.repositoriesWithoutWatcher).toMatchObject([{ watched: false }]);
    });

    test('restores every file byte for byte with --remove', async () => {
      expect(await changed()).toEqual(before);
      expect(saved('repositories.json')).toEqual({});
    });
  });

  describe('for Codex, Cursor and VS Code', () => {
    const seen = {};
    let root, memory, text, json, changed, nextSteps, warnings;

    beforeAll(async () => {
      const bin = scratchFolder();
      symlinkSync(CLI, join(bin, 'memory'));
      const HOME = scratchFolder();
      const env = { HOME, MEMORY_HOME: join(HOME, '.team-memory'), PATH: bin + delimiter + process.env.PATH };
      ({ root, memory, text, json, changed } = await checkout({ '.codex/config.toml': '# Ours\nmodel = "x"\n' }, env));
      ({ nextSteps, warnings } = await memory.json(['setup', 'codex']));
      for (const agent of ['cursor', 'vscode']) await memory.json(['setup', agent]);

      seen.codexServer = parseToml(text('.codex/config.toml')).mcp_servers['team-memory'];
      seen.codexHooks = json('.codex/hooks.json').hooks;
      seen.cursorCommand = json('.cursor/mcp.json').mcpServers['team-memory'].command;
      seen.vscodeType = json('.vscode/mcp.json').servers['team-memory'].type;

      for (const agent of ['codex', 'cursor', 'vscode']) await memory.json(['setup', agent, '--remove']);
    });

    test('tells a Codex user to trust the hooks', () => {
      expect(nextSteps[0]).toContain('/hooks');
      expect(warnings).toEqual([]);
    });

    test("writes Codex's MCP server and hooks", () => {
      expect(seen.codexServer).toMatchObject({
        args: ['mcp', 'run'],
        env_vars: expect.arrayContaining(['MEMORY_HOME']),
      });
      expect(seen.codexHooks).toMatchObject({
        PreToolUse: [{ matcher: 'apply_patch|Bash', hooks: [{ command: 'memory hook --agent codex' }] }],
        PostToolUse: [{ matcher: 'apply_patch|Bash' }],
      });
    });

    test("writes Cursor's MCP server", () => {
      expect(seen.cursorCommand).toBe('memory');
    });

    test("writes VS Code's MCP server", () => {
      expect(seen.vscodeType).toBe('stdio');
    });

    test('leaves no file behind with --remove', async () => {
      expect(await changed()).toBe('');
      expect(existsSync(join(root, '.cursor'))).toBe(false);
    });
  });

  describe('--local', () => {
    const seen = {};
    let name, root, memory, text, json, changed, excluded;

    beforeAll(async () => {
      ({ name, root, memory, text, json, changed } = await checkout({ '.mcp.json': '{}\n', 'tools/rules': '' }));
      symlinkSync('tools', join(root, '.cursor'));
      excluded = text('.git/info/exclude');
      seen.warnings = (await memory.json(['setup', 'claude', '--local'])).warnings;
      await memory.json(['setup', 'cursor', '--local']);
      seen.changed = await changed();
      seen.trackedServer = json('.mcp.json').mcpServers['team-memory'];
      seen.hookCommand = json('.claude/settings.local.json').hooks.Stop[0].hooks[0].command;

      const { command, args, env } = json('.cursor/mcp.json').mcpServers['team-memory'];
      const client = new Client({ name: 'test', version: '1' });
      await client.connect(
        new StdioClientTransport({
          command,
          args: args.map((arg) => arg.replace('${workspaceFolder}', root)),
          env: cleanEnvironment({ MEMORY_URL: server.url, MEMORY_TOKEN: server.token, ...env }),
          cwd: scratchFolder(),
        }),
      );
      await client.callTool({ name: 'memory_write', arguments: { text: 'Connected' } }).finally(() => client.close());
      seen.memories = (await apiOf().project(name).get('/memories')).memories;

      for (const agent of ['claude', 'cursor']) await memory.json(['setup', agent, '--remove']);
    });

    test('writes no path of this machine into a file that git tracks', () => {
      expect(seen.warnings).toContainEqual({
        code: 'own_home',
        message: expect.stringContaining('Git tracks .mcp.json'),
      });
      expect(seen.trackedServer).toEqual({ command: 'memory', args: ['mcp', 'run'] });
    });

    test('has git ignore the files that it makes', () => {
      expect(seen.changed).toBe(' M .mcp.json\n?? .cursor\n!! .claude/\n!! tools/hooks.json\n!! tools/mcp.json\n');
    });

    test("names this machine's home in the hooks", () => {
      expect(seen.hookCommand).toContain(memory.env.MEMORY_HOME);
    });

    test('writes an MCP command that works from any folder', () => {
      expect(seen.memories).toHaveLength(1);
    });

    test('takes its ignore rules back with --remove', async () => {
      expect(await changed()).toBe('?? .cursor\n');
      expect(text('.git/info/exclude')).toEqual(excluded);
    });
  });

  test('refuses a settings file that it cannot read, and changes nothing', async () => {
    const { root, memory } = await checkout();
    for (const [content, cause] of [
      ['{\n"hooks": {', 'not valid JSON (close brace expected in line 2)'],
      ['{"hooks": []}', 'hooks is not an object'],
      [Buffer.from('\ufeff{}', 'utf16le'), 'not saved as UTF-8'],
    ]) {
      writeFiles(root, { '.claude/settings.json': content });
      expect(await memory(['setup', 'claude'])).toMatchObject({ code: 2, stderr: expect.stringContaining(cause) });
      expect(readFileSync(join(root, '.claude/settings.json'))).toEqual(Buffer.from(content));
      expect(existsSync(join(root, '.mcp.json'))).toBe(false);
    }
  });
});
