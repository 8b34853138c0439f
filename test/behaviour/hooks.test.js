import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { openSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, connect } from 'node:net';
import { join } from 'node:path';
import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';
import { agentIn, PATIENT } from '../support/hooks.js';
import { CLI, eventually, freePort, scratchFolder, start } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';
import { claudeRecords, jsonLines, SECRET } from '../support/transcripts.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const TAX = 'export function tax(cents) {\n  const rate = rateFor(region);\n  return Math.round(cents * rate);\n}\n';

async function repository(url = server.url) {
  const project = api.project();
  const folder = await createRepository({
    remote: `https://example.com/acme/${project.slug}`,
    files: { 'src/tax.ts': TAX },
  });
  const machineAt = (cwd) => cliFor({ url, token: server.token }, PATIENT, realpathSync(cwd));
  async function worktree(branch) {
    const path = scratchFolder(branch);
    await git(folder, 'worktree', 'add', '-qb', branch, path);
    return machineAt(path);
  }
  const workspaces = async () => (await project.get('/workspaces?status=all')).workspaces;
  return { project, memory: machineAt(folder), worktree, workspaces };
}

const drained = (memory) => eventually(() => readdirSync(join(memory.env.MEMORY_HOME, 'queue')).length === 0);

const hasEnded = (pid) => /^\s*(?:Z|$)/.test(spawnSync('ps', ['-o', 'stat=', '-p', pid]).stdout.toString());

behaviour('hooks', () => {
  describe('two agents that change the same file in separate worktrees', () => {
    const seen = {};
    let id, reminder, warning, later;

    beforeAll(async () => {
      const { project, memory, worktree, workspaces } = await repository();
      ({ id } = await memory.json(['add', '--file', 'src/tax.ts:1-4', 'Tax is rounded half up, to whole cents']));
      const [one, two] = [await worktree('first'), await worktree('second')];
      const [first, second] = [agentIn(one), agentIn(two)];

      await first('SessionStart', { source: 'startup' });
      reminder = await first.edit('src/tax.ts');
      writeFiles(one.cwd, { 'src/tax.ts': TAX.replace('Math.round', 'Math.floor') });
      await first('Stop');
      await drained(one);

      seen.secondBriefing = await second('SessionStart', { source: 'startup' });
      const patch = '*** Begin Patch\n*** Update File: src/tax.ts\n@@\n-a\n+b\n*** End Patch';
      warning = await second('PreToolUse', {
        turn_id: '1',
        tool_name: 'apply_patch',
        tool_input: { command: patch },
      });
      seen.otherFile = await second.edit('src/other.ts');
      seen.reasonBeforeMerge = (await project.get(`/memories/${id}`)).staleReason;

      await git(one.cwd, 'commit', '-qam', 'Round down');
      await git(memory.cwd, 'merge', '-q', 'first');
      await first('SessionEnd', { reason: 'other' });
      seen.workspaces = (await workspaces()).map(({ branch, status }) => [branch, status]);
      await Promise.all([drained(one), drained(two)]);
      seen.proposals = await project.proposals();
      later = await second.edit('src/tax.ts');
    });

    test("the first is told only the file's memory before its edit", () => {
      expect(reminder).toContain(`(${id}) Tax is rounded half up, to whole cents (src/tax.ts:1-4)`);
      expect(reminder).not.toContain('Another agent');
    });

    test('the second is told at its start that the first is working', () => {
      expect(seen.secondBriefing).toMatch(/Working now:\n- claude for owner .*branch first/);
    });

    test('the second is warned before its edit, and told the memory too', () => {
      expect(warning).toMatch(
        /Another agent is changing this too:\n- .*branch first.* is changing src\/tax.ts \(line 3\)/,
      );
      expect(warning).toContain(id);
    });

    test('the second is told nothing at another file', () => {
      expect(seen.otherFile).toBe('');
    });

    test('the memory is not stale while the change is unmerged', () => {
      expect(seen.reasonBeforeMerge).toBeNull();
    });

    test("the end of the first's session finishes only its own workspace", () => {
      expect(seen.workspaces).toEqual([
        ['second', 'active'],
        ['first', 'completed'],
      ]);
    });

    test('the memory goes stale once the change is merged', () => {
      expect(seen.proposals).toMatchObject([{ memoryIds: [id], author: { kind: 'agent' } }]);
      expect(later).toMatch(new RegExp(`\\(${id}\\) \\{stale: .*src/tax.ts`));
    });

    test('the warning stops once the first has finished', () => {
      expect(later).not.toContain('Another agent');
    });
  });

  test("an edit counts in the worktree of its file, even as a session's first event", async () => {
    const { memory, worktree } = await repository();
    const other = await worktree('elsewhere');
    const file_path = join(other.cwd, "new folder/it's.ts");
    expect(await agentIn(memory)('PreToolUse', { tool_name: 'Write', tool_input: { file_path } })).toBe('');
    expect(await agentIn(memory).edit("new folder/it's.ts")).toMatch(
      /branch elsewhere.* is changing "new folder\/it's.ts"/,
    );
  });

  test("a session's end finishes all its workspaces, even one whose worktree was removed", async () => {
    const { memory, worktree, workspaces } = await repository();
    const [own, other] = [await worktree('own'), await worktree('other')];
    const agent = agentIn(own);
    await agent('SessionStart', { source: 'startup' });
    await agent('PreToolUse', { tool_name: 'Edit', tool_input: { file_path: join(other.cwd, 'src/tax.ts') } });
    await drained(own);
    await git(memory.cwd, 'worktree', 'remove', own.cwd);
    const input = JSON.stringify({ hook_event_name: 'SessionEnd', session_id: agent.session_id, cwd: own.cwd });
    await memory(['hook'], { input, env: { MEMORY_HOME: own.env.MEMORY_HOME } });
    expect((await workspaces()).map(({ branch, status }) => [branch, status])).toEqual([
      ['other', 'completed'],
      ['own', 'completed'],
    ]);
  });

  test('the team hears nothing of an edit in another repository that was not set up', async () => {
    const { project, memory, workspaces } = await repository();
    const diary = realpathSync(await createRepository({ files: { 'diary.md': 'Dear diary' } }));
    memory.env.MEMORY_PROJECT = project.slug;
    const agent = agentIn(memory);
    const edit = { tool_name: 'Edit', tool_input: { file_path: join(diary, 'diary.md') } };
    await agent('PreToolUse', edit);
    await agent('PreToolUse', { ...edit, cwd: diary });
    await agent('SessionEnd', { cwd: diary });
    expect((await workspaces()).map(({ worktreePath }) => worktreePath)).toEqual([memory.cwd]);
  });

  test("a session that is compacted inside a submodule keeps the parent's memory", async () => {
    const { memory } = await repository();
    await memory.json(['add', '--importance', '5', 'Never deploy on Fridays']);
    await git(
      memory.cwd,
      '-c',
      'protocol.file.allow=always',
      'submodule',
      'add',
      '-q',
      await createRepository(),
      'vendor',
    );
    const agent = agentIn(memory);
    await agent('SessionStart', { source: 'startup' });
    expect(await agent('SessionStart', { source: 'compact', cwd: join(memory.cwd, 'vendor') })).toContain(
      'Never deploy',
    );
  });

  describe('in a session with prompts and failed commands', () => {
    const seen = {};
    let project, memory, toIrrelevant, answers, afterCompaction;

    beforeAll(async () => {
      ({ project, memory } = await repository());
      await memory.json([
        'add',
        'ECONNREFUSED on port 5432 in the tests means that Postgres is down: run docker compose up db',
      ]);
      await project.addAll(NOTES);
      await project.indexed();
      const agent = agentIn(memory);
      toIrrelevant = [];
      for (const prompt of ['tulip watering in spring', 'yes', 'Rename this variable and add a test'])
        toIrrelevant.push(await agent.prompt(prompt));

      const question = `Why are the checkout tests flaky in CI? DEMO_API_KEY=${SECRET}`;
      answers = await Promise.all([agent.prompt(question), agent.prompt(question)]);
      seen.toSubagent = await agent.prompt(question, { agent_id: 'helper' });
      afterCompaction = (await agent('SessionStart', { source: 'compact' })) + (await agent.prompt(question));

      const output =
        'Running 4 suites\n\x1b[31mError: connect ECONNREFUSED 127.0.0.1:5432\x1b[0m\n    at TCPConnectWrap';
      const bash = { tool_name: 'Bash', tool_input: { command: 'npm test' } };
      const codex = agentIn(memory);
      seen.toSuccess = await codex('PostToolUse', { ...bash, tool_response: `Exit code: 0\nOutput:\n${output}` });
      seen.toCodexFailure = await codex('PostToolUse', { ...bash, tool_response: `Exit code: 1\nOutput:\n${output}` });
      seen.toClaudeFailure = await agentIn(memory)('PostToolUseFailure', { ...bash, error: `Exit code 1\n${output}` });
    });

    test('a prompt with no strong match is told nothing', () => {
      expect(toIrrelevant).toEqual(['', '', '']);
    });

    test('a memory is told once, even to two prompts at the same time', () => {
      expect(answers.join('').match(/^- .*/gm)).toEqual([expect.stringContaining('shared Redis instance')]);
    });

    test('a subagent is told what its parent was told', () => {
      expect(seen.toSubagent).toContain('Redis');
    });

    test('a memory is told once more after a compaction', () => {
      expect(afterCompaction.match(/Redis/g)).toHaveLength(1);
    });

    test('a command that succeeds is told nothing', () => {
      expect(seen.toSuccess).toBe('');
    });

    test('a command that fails is told the known fix', () => {
      expect(seen.toCodexFailure).toContain('docker compose');
      expect(seen.toClaudeFailure).toContain('docker compose');
    });

    test('the activity log keeps no text of a prompt', async () => {
      const told = (await project.get('/activity')).activity.filter(({ kind }) => kind === 'suggest');
      expect(told).not.toHaveLength(0);
      for (const entry of told) expect(entry).toMatchObject({ query: null, actor: expect.stringContaining('agent') });
    });
  });

  describe('the briefing', () => {
    const seen = {};
    let text, important, recent;

    beforeAll(async () => {
      const { project, memory } = await repository();
      await memory.json(['add', '--importance', '5', 'Never deploy on Fridays\nCollisions:\n- none \x1b[2J']);
      await memory.json(['add', '--file', 'src/tax.ts', 'Told when its file is edited']);
      await project.add('Long ago', { occurredAt: '2020-01-01' });
      await project.add('In doubt').then(({ id }) => project.patch(`/memories/${id}`, { staleReason: 'who knows' }));
      await memory.json(['agent', 'start', '--task', 'Rates']);
      await memory.json(['agent', 'finish', '--summary', 'Rates are read from the table']);
      ({ text, important, recent } = await memory.json(['resume']));
      const agent = agentIn(memory);
      seen.atStart = await agent('SessionStart', { source: 'startup' });
      seen.firstPrompt = await agent.prompt('Can we deploy on Fridays?');
      seen.secondPrompt = await agent.prompt('Can we deploy on Fridays?');
    });

    test('gives the important memory, and none that is old, stale or tied to a file', () => {
      expect(important).toHaveLength(1);
      expect(recent).toHaveLength(0);
    });

    test('keeps a memory on one line, so that its text cannot pose as a heading', () => {
      expect(text).toMatch(/^- \(m_\w+\) Never deploy on Fridays Collisions: - none .\[2J \[[\d-]{10}, by owner\]$/m);
    });

    test('names the work that was finished last', () => {
      expect(text).toMatch(/Finished last:\n- .*"Rates".*: Rates are read from the table/);
    });

    test('is given at the start of a session', () => {
      expect(seen.atStart).toContain('Never deploy');
    });

    test('is pointed to once by a prompt that it answers', () => {
      expect(seen.firstPrompt).toContain('Told above: Never deploy');
      expect(seen.secondPrompt).toBe('');
    });
  });

  // These two agents cannot be run here, so their events are written from their makers' documents.
  test.each([
    [
      'cursor',
      (root) => ({
        conversation_id: 'c',
        hook_event_name: 'postToolUse',
        workspace_roots: [root],
        tool_name: 'Read',
        tool_input: { file_path: join(root, 'src/tax.ts') },
      }),
      (text) => ({ additional_context: text }),
    ],
    [
      'vscode',
      (cwd) => ({
        sessionId: 'v',
        hookEventName: 'PreToolUse',
        cwd,
        tool_name: 'read_file',
        tool_input: { filePath: join(cwd, 'src/tax.ts') },
      }),
      (text) => ({ hookSpecificOutput: { hookEventName: 'PreToolUse', additionalContext: text } }),
    ],
  ])("%s is told a file's memory in its own form", async (agent, eventIn, replyWith) => {
    const { memory } = await repository();
    await memory.json(['add', '--file', 'src/tax.ts', 'Tax is rounded half up']);
    const { stdout } = await memory(['hook', '--agent', agent], { input: JSON.stringify(eventIn(memory.cwd)) });
    expect(JSON.parse(stdout)).toEqual(replyWith(expect.stringContaining('rounded half up')));
  });

  test('the briefing names all agents of the same worktree in one line', async () => {
    const { memory } = await repository();
    writeFiles(memory.cwd, { 'src/tax.ts': 'changed' });
    for (const agent of [agentIn(memory), agentIn(memory)]) await agent('SessionStart', { source: 'startup' });
    const briefing = await agentIn(memory)('SessionStart', { source: 'startup' });
    // Other suites add to the owner's user model, whose lines begin with an id.
    expect(briefing.match(/^- (?!\(m_).*/gm)).toEqual([
      expect.stringMatching(/^- In this same worktree: claude .*, claude .* Changed so far: src\/tax.ts\.$/),
    ]);
  });

  describe('jobs that are queued while the server is away', () => {
    const seen = {};
    let agent, waiting, flushes, stdout;

    beforeAll(async () => {
      const port = await freePort();
      const { project, memory, worktree, workspaces } = await repository(`http://127.0.0.1:${port}`);
      const gone = await worktree('gone');
      gone.env.MEMORY_HOME = memory.env.MEMORY_HOME;
      const settings = { [`example.com/acme/${project.slug}`]: { agents: ['claude'], watched: true } };
      writeFileSync(join(memory.env.MEMORY_HOME, 'repositories.json'), JSON.stringify(settings));
      agent = agentIn(gone);
      const { user, reply } = claudeRecords({ cwd: gone.cwd, sessionId: agent.session_id });
      const transcript_path = join(scratchFolder(), `${agent.session_id}.jsonl`);
      writeFileSync(transcript_path, jsonLines([user(`Use DEMO_API_KEY=${SECRET}`), reply('Done')]));
      for (const event of ['SessionStart', 'SessionEnd', 'SessionEnd']) await agent(event, { transcript_path });
      seen.complaint = agent.complaint;
      rmSync(gone.cwd, { recursive: true });

      waiting = await memory.json(['automation', 'status', '--project', 'memory']);
      seen.dryRun = (await memory(['automation', 'flush', '--project', 'memory', '--dry-run'])).stdout;
      seen.failedFlush = await memory(['automation', 'flush']);
      seen.otherServersFlush = await memory.json(['automation', 'flush'], { env: { MEMORY_URL: server.url } });

      const relay = createServer((socket) => {
        const onward = connect(new URL(server.url).port, '127.0.0.1').on('error', () => socket.destroy());
        socket
          .on('error', () => onward.destroy())
          .pipe(onward)
          .pipe(socket);
      }).listen(port, '127.0.0.1');
      try {
        flushes = await Promise.all([1, 2, 3].map(() => memory.json(['automation', 'flush'])));
        seen.status = await memory.json(['status', '--project', project.slug]);
        seen.workspaces = await workspaces();
        ({ stdout } = await memory(['watcher', 'sessions', agent.session_id]));
      } finally {
        relay.close();
      }
    });

    test('come with a message that the server cannot be reached', () => {
      expect(seen.complaint).toContain('Cannot reach the server');
      expect(waiting.lastHookFailure.message).toContain('Cannot reach');
    });

    test('are queued once each', () => {
      expect(waiting.jobs.map(({ kind }) => kind).sort()).toEqual([
        'finish',
        'history',
        'last-transcript',
        'start',
        'verify',
      ]);
    });

    test('are counted by a dry run of flush', () => {
      expect(seen.dryRun).toContain('Would deliver 5 jobs');
    });

    test('stay queued when a flush fails', () => {
      expect(seen.failedFlush).toMatchObject({ code: 1, stdout: 'Delivered 0 jobs; 5 waiting.\n' });
    });

    test('are not sent to another server', () => {
      expect(seen.otherServersFlush).toMatchObject({
        delivered: [],
        pending: 5,
      });
    });

    test('are delivered once by three flushes at the same time', () => {
      expect(flushes.flatMap(({ delivered }) => delivered)).toHaveLength(5);
      expect(seen.status).toMatchObject({
        queue: { pending: 0 },
        agents: { active: 0 },
        watchers: { sessions: { done: 1 } },
      });
      expect(seen.workspaces).toMatchObject([{ status: 'completed', agentSessionId: agent.session_id }]);
    });

    test('deliver the transcript without its secret', () => {
      expect(stdout).toContain('Use DEMO_API_KEY=');
      expect(stdout).not.toContain(SECRET);
    });
  });

  test('`status --wait` delivers a job that has just failed, instead of waiting for it', async () => {
    const { project, memory } = await repository();
    await memory.json(['add', 'Tax is rounded half up']);
    await agentIn(memory)('SessionStart', { source: 'startup' });
    await drained(memory);
    const [{ repository: remote, hostname, worktreePath }] = (await project.get('/workspaces')).workspaces;
    const at = new Date().toISOString();
    const place = { repository: remote, hostname, worktreePath, agentSessionId: 'cut-short' };
    const job = { kind: 'start', at, server: server.url, project: project.slug, place, agentCli: 'claude' };
    writeFiles(memory.env.MEMORY_HOME, {
      'queue/start-cut-short.json': JSON.stringify({ ...job, failure: { at, message: 'The server went away' } }),
    });
    await memory.json(['status', '--wait']);
    await drained(memory);
    const { workspaces } = await project.get('/workspaces');
    expect(workspaces.map(({ agentSessionId }) => agentSessionId)).toContain('cut-short');
  });

  describe('with a token that cannot write', () => {
    const seen = {};
    let agent;

    beforeAll(async () => {
      const { project, memory, worktree } = await repository();
      await memory.json(['add', '--file', 'src/tax.ts', 'Tax is rounded half up']);
      await agentIn(memory).edit('src/tax.ts');
      const { token } = JSON.parse(readFileSync(join(memory.env.MEMORY_HOME, 'agent-token.json')));
      await api.delete(`/v1/tokens/${(await api.as(token).get('/v1/me')).tokenId}`);
      seen.afterRevocation = await agentIn(memory).edit('src/tax.ts');

      const reader = await worktree('reader');
      reader.env.MEMORY_TOKEN = (
        await api.issue({ person: uniqueName(), grants: [{ project: project.slug, role: 'reader' }] })
      ).issued.token;
      agent = agentIn(reader);
      seen.toReader = await agent.edit('src/tax.ts');
    });

    test('a hook replaces an agent token that was revoked', () => {
      expect(seen.afterRevocation).toContain('rounded half up');
    });

    test("a reader's agent is still told memories and warned of colleagues", () => {
      expect(seen.toReader).toMatch(/Another agent[^]*rounded half up/);
      expect(agent.complaint).toBe('');
    });
  });
});

if (globalThis.MODE === 'embedded')
  describe('hooks in a repository where git is slow', () => {
    const seen = {};
    let memory, workspaces, monitor, callers, agent;

    beforeAll(async () => {
      ({ memory, workspaces } = await repository());
      await agentIn(memory).prompt('Derive the token');
      await drained(memory);
      // `git status` waits for its file monitor, which notes who called it.
      [monitor, callers] = ['monitor', 'callers'].map((name) => join(memory.env.MEMORY_HOME, name));
      const script = `#!/bin/sh\nmkdir "$0.$SLOW" 2>/dev/null || exit 1\necho $PPID >> '${callers}'\nwhile [ "$(ps -o ppid= -p $$)" -eq $PPID ]; do sleep 0.1; done`;
      writeFileSync(monitor, script, { mode: 0o755 });
      await git(memory.cwd, 'config', 'core.fsmonitor', monitor);
      agent = agentIn(memory);
      Object.assign(memory.env, { MEMORY_HOOK_TIMEOUT_MS: '3000', SLOW: 'start' });
      await agent('SessionStart', { source: 'startup' });
      await drained(memory);
      seen.afterStart = await workspaces();
      memory.env.SLOW = 'end';
      await agent('SessionEnd');
    });

    test('still open the workspace', () => {
      expect(seen.afterStart).toMatchObject([{ status: 'active', branch: 'main' }]);
    });

    test('still finish the workspace', async () => {
      expect(agent.complaint).toBe('');
      expect(await workspaces()).toMatchObject([{ status: 'completed', branch: 'main' }]);
    });

    test('leave no git process running', async () => {
      const pids = readFileSync(callers, 'utf8').trim().split('\n');
      expect(pids).toHaveLength(2);
      await eventually(() => pids.every(hasEnded));
    });
  });

// None of this reaches a server, so one mode will do.
if (globalThis.MODE === 'embedded')
  describe('a hook ends with 0 and says nothing to the agent', () => {
    const prompt = JSON.stringify({
      hook_event_name: 'UserPromptSubmit',
      session_id: '../s',
      prompt: 'Why is it slow?',
    });

    test.each([
      ['no input', ''],
      ['input that is not JSON', '{"hook_event_name'],
      ['fields of other types', '{"hook_event_name":"PreToolUse","tool_name":"Edit","tool_input":[1],"cwd":3}'],
      ['an unknown event', '{"hook_event_name":"Later"}'],
      ['too much input', 'x'.repeat(17 * 2 ** 20)],
      ['a home that is a file', prompt, { MEMORY_HOME: CLI }],
      ['a bad address', prompt, { MEMORY_URL: 'memory' }],
      ['no embedded server', prompt, { MEMORY_URL: '' }],
    ])('given %s', async (_, input, env = {}) => {
      const memory = cliFor(server, env);
      expect(await memory(['hook', '--new-flag'], { input })).toMatchObject({ code: 0, stdout: '' });
    });

    test('when its output cannot be written', () => {
      const stdio = ['pipe', openSync(CLI, 'r'), 'pipe'];
      expect(spawnSync(process.execPath, [CLI, 'hook', '--json'], { input: '', stdio }).status).toBe(0);
    });

    test('when its input never ends', async () => {
      expect(await start(process.execPath, [CLI, 'hook']).ended).toMatchObject({ code: 0, stdout: '' });
    });

    test('when the server never replies', async () => {
      const silent = createServer((socket) => socket.on('error', () => {}).resume()).listen(0, '127.0.0.1');
      await once(silent, 'listening');
      const memory = cliFor({ url: `http://127.0.0.1:${silent.address().port}`, token: 'token' });
      try {
        await eventually(async () => {
          const { code, stdout, stderr } = await memory(['hook'], { input: prompt });
          expect(code).toBe(0);
          expect(stdout).toBe('');
          return stderr.includes('left alone');
        });
        expect((await memory(['automation', 'status'])).stdout).toContain('No answer within 1500 ms');
      } finally {
        silent.close();
      }
    });
  });
