import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { connectionTo } from '../../cli/connection/connect.ts';
import { FollowedSessions } from '../../cli/watcher/followed.ts';
import { handOverTranscript } from '../../cli/watcher/hand-over.ts';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { CLI, eventually, freePort, scratchFolder, start, stop, untilPrinted } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';
import { claudeRecords, claudeTurn, codexRecords, jsonLines, SECRET } from '../support/transcripts.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const children = [];
afterEach(() => Promise.all(children.splice(0).map((child) => stop(child, 'SIGKILL'))));

/** A person with a machine of their own, and a repository on it. */
async function machine() {
  const project = api.project();
  const person = await api.issue({ person: uniqueName(), globalRole: 'writer' });
  const cwd = await createRepository({ remote: `git@example.com:acme/${project.slug}.git` });
  const home = scratchFolder();
  const env = {
    MEMORY_PROJECT: project.slug,
    HOME: home,
    XDG_CONFIG_HOME: home,
    CLAUDE_CONFIG_DIR: join(home, 'claude'),
    CODEX_HOME: join(home, 'codex'),
  };
  const memory = cliFor({ url: server.url, token: person.issued.token }, env, cwd);
  const own = person.project(project.slug);
  return {
    project,
    own,
    cwd,
    memory,
    person,
    write: (path, records) => (writeFiles(home, { [path]: jsonLines(records) }), join(home, path)),
    entries: async (id) => (await own.try('GET', `/sessions/${id}/entries`)).body.entries ?? [],
    launch(args, more) {
      children.push(start(process.execPath, [CLI, ...args], { cwd, env: { ...memory.env, ...more } }));
      return children.at(-1);
    },
    handOver(sessionId, file, finished = false) {
      process.env.MEMORY_HOME = memory.env.MEMORY_HOME;
      const { client } = connectionTo({ url: server.url, token: person.issued.token });
      return handOverTranscript(client, project.slug, { sessionId, file, folder: cwd, finished });
    },
  };
}

behaviour('watchers', () => {
  test("the manual's commands run as typed", async () => {
    const { memory, launch, write, cwd, person } = await machine();
    for (const line of ['watcher manager enable --dry-run', 'watcher manager status'])
      expect(await memory(line.split(' '))).toMatchObject({ code: 0, stdout: expect.stringContaining('manager') });
    const watcher = launch('watcher run --project memory'.split(' '));
    await untilPrinted(watcher, 'stderr', /Watching for/);
    const claude = claudeRecords({ cwd });
    write(`claude/projects/x/${claude.sessionId}.jsonl`, claudeTurn(claude, cwd));
    await eventually(
      async () => (await api.project('memory').try('GET', `/sessions/${claude.sessionId}`)).status === 200,
    );
    expect((await memory('watcher status --project memory'.split(' '))).stdout).toMatch(
      `foreground\t${watcher.pid}\thealthy`,
    );
    expect((await memory('status --project memory'.split(' '))).code).toBe(0);
    expect((await memory(['watcher', 'sessions', claude.sessionId, '--project', 'memory'])).stdout).toMatch(
      'line 2 command failed (exit 1)\n  $ DEMO_API_KEY=[REDACTED] npm test',
    );
    expect(await stop(watcher, 'SIGINT')).toMatchObject({ code: 0, stdout: 'Uploaded 5 entries.\n' });
    expect((await api.project('memory').get('/watchers')).watchers).toEqual([]);
    expect((await person.get('/v1/tokens')).tokens.map(({ kind }) => kind)).toEqual(['person', 'agent']);
  });

  test('the manager outlasts an outage and a crash, and sends only what was set up, without secrets', async () => {
    const { memory, launch, write, cwd, project, entries } = await machine();
    const resumed = claudeRecords({ cwd });
    const resumedFile = write(`claude/projects/x/${resumed.sessionId}.jsonl`, [resumed.user('Private: before')]);
    write('claude/projects/x/old.jsonl', [claudeRecords({ cwd }).user('Private: old')]);
    await memory.json(['watcher', 'enable']);
    write('claude/projects/y/other.jsonl', [
      claudeRecords({ cwd: await createRepository() }).user('Private: elsewhere'),
    ]);
    appendFileSync(resumedFile, jsonLines(claudeTurn(resumed, cwd)));
    const worktree = join(scratchFolder(), 'tree');
    await git(cwd, 'worktree', 'add', '-q', worktree);
    const codex = codexRecords({ cwd: worktree });
    const rollout = write('codex/sessions/2025/01/02/rollout-1.jsonl', [codex.head, codex.message('user', 'First')]);

    const port = await freePort();
    const throughRelay = { MEMORY_URL: `http://127.0.0.1:${port}` };
    const crashing = launch(['watcher', 'manager', 'run'], throughRelay);
    await untilPrinted(crashing, 'stderr', /Nothing is lost/);
    expect(await memory.json(['watcher', 'manager', 'status'])).toMatchObject({
      pid: crashing.pid,
      waiting: 2,
      problem: expect.stringContaining('Cannot reach'),
    });
    expect(await memory(['watcher', 'manager', 'run'])).toMatchObject({
      code: 5,
      stderr: expect.stringContaining(`${crashing.pid}`),
    });
    await stop(crashing, 'SIGKILL');
    rmSync(worktree, { recursive: true });
    const manager = launch(['watcher', 'manager', 'run'], throughRelay);
    await untilPrinted(manager, 'stderr', /Nothing is lost/);

    let sent = '';
    const relay = createServer((incoming, outgoing) => {
      const { method, headers } = incoming.on('data', (chunk) => (sent += chunk));
      incoming.pipe(
        request(server.url + incoming.url, { method, headers }, (reply) =>
          reply.pipe(outgoing.writeHead(reply.statusCode)),
        ),
      );
    }).listen(port, '127.0.0.1');
    try {
      await eventually(async () => (await project.get('/watchers')).watchers.length === 1);
      const next = jsonLines([codex.message('user', 'Second')]);
      appendFileSync(rollout, next);
      await eventually(async () => (await entries(codex.sessionId)).length === 2);
      writeFileSync(rollout, jsonLines([codex.head]) + next + jsonLines([codex.message('user', 'Third')]));
      await eventually(async () => (await entries(codex.sessionId)).length > 2);
      expect((await entries(codex.sessionId)).map(({ text }) => text)).toEqual(['First', 'Second', 'Third']);
      expect((await entries(resumed.sessionId)).map(({ line }) => line)).toEqual([2, 3, 5, 7, 9]);

      await memory.json(['watcher', 'disable']);
      await eventually(async () => (await project.get('/watchers')).watchers.length === 0);
      expect((await stop(manager)).code).toBe(0);
      expect(sent).toContain('[REDACTED]');
      expect(sent).not.toMatch(new RegExp(`Private|${SECRET}`));
      expect((await memory.json(['watcher', 'manager', 'status'])).running).toBe(false);
    } finally {
      relay.close().closeAllConnections();
    }
  });

  test('a transcript that hooks and watchers all deliver is stored once, and each end is announced', async () => {
    const { memory, write, cwd, project, own, handOver } = await machine();
    const claude = claudeRecords({ cwd });
    const { sessionId } = claude;
    expect((await handOver(sessionId, 'none.jsonl')).status).toBe('not_watched');
    await memory.json(['watcher', 'enable']);
    expect((await handOver(sessionId, 'none.jsonl')).status).toBe('missing');
    const outside = claude.call('Write', { file_path: '/elsewhere/notes', content: 'x' }, 'Done');
    const file = write(`claude/projects/x/${sessionId}.jsonl`, [
      ...Array.from({ length: 45 }, () => claudeTurn(claude, cwd)),
      outside,
    ]);
    const subagent = claudeRecords({ cwd, sessionId, isSidechain: true, agentId: 'a1' });
    write(`claude/projects/x/${sessionId}/subagents/agent-a1.jsonl`, [subagent.user('Look'), subagent.reply('Found')]);

    const stream = await fetch(`${server.url}/v1/projects/${project.slug}/events`, {
      headers: { authorization: `Bearer ${server.token}` },
    });
    await Promise.all([
      memory.json(['watcher', 'run', '--once']),
      handOver(sessionId, file, true),
      handOver(sessionId, file, true),
    ]);
    rmSync(join(memory.env.MEMORY_HOME, 'transcripts'), { recursive: true });
    const { id, ...again } = await handOver(sessionId, file);
    expect(again).toEqual({ status: 'stored', added: 0 });
    expect((await project.get('/sessions')).sessions).toMatchObject([
      {
        id,
        state: 'done',
        model: 'claude-test',
        files: ['src/tax.js'],
        counts: { entries: 227, prompts: 45, commands: 90, edits: 46, failures: 45, subagents: 1 },
        tokens: { output: 182 * 5, total: 182 * 135 },
      },
    ]);
    expect((await memory.json(['watcher', 'sessions', id])).entries).toHaveLength(227);

    appendFileSync(file, jsonLines([claudeRecords({ cwd, sessionId }).user('One more thing')]));
    await handOver(sessionId, file);
    expect((await own.get(`/sessions/${id}`)).state).toBe('working');
    await memory.json(['watcher', 'run', '--agent-pid', String(2 ** 30)]);
    const announced = new Set();
    for await (const text of stream.body.pipeThrough(new TextDecoderStream())) {
      for (const [, event] of text.matchAll(/^data: (.*"session.finished".*)$/gm)) announced.add(event);
      if (announced.size >= 2) break;
    }
    expect([...announced].map((event) => JSON.parse(event).sessionId)).toEqual([id, id]);
    await project.delete(`?confirm=${project.slug}`);

    // A server that lacks the start asks for it.
    expect(await handOver(sessionId, file)).toMatchObject({ status: 'stored', added: 228 });
  });

  test('a session stays with the repository in which it began, wherever its agent walks', async () => {
    const { memory, write, project, person, handOver } = await machine();
    await memory.json(['watcher', 'enable']);
    const [elsewhere, other] = [await createRepository(), api.project()];
    const { sessionId, user } = claudeRecords({ cwd: elsewhere });
    const file = write(`claude/projects/y/${sessionId}.jsonl`, [user('Private: elsewhere')]);
    expect((await handOver(sessionId, file)).status).toBe('not_watched');

    const there = cliFor({ url: server.url, token: person.issued.token }, memory.env, elsewhere);
    await there.json(['watcher', 'enable', '--project', other.slug]);
    appendFileSync(file, jsonLines([user('Watched now')]));
    expect(await handOver(sessionId, file)).toMatchObject({ status: 'stored', added: 1 });
    expect((await other.get('/sessions')).sessions).toHaveLength(1);
    expect((await project.try('GET', `/sessions/${sessionId}`)).status).toBe(404);
  });

  test('a folder that now holds another repository is no longer followed', async () => {
    const { memory, write, cwd, project } = await machine();
    const { MEMORY_HOME, CLAUDE_CONFIG_DIR, CODEX_HOME } = memory.env;
    Object.assign(process.env, { MEMORY_HOME, CLAUDE_CONFIG_DIR, CODEX_HOME });
    const { repositories } = await memory.json(['watcher', 'enable']);
    const watched = [{ remote: repositories[0], project: project.slug, since: '2020-01-01T00:00:00.000Z' }];
    const followed = new FollowedSessions({}, () => {});
    write('claude/projects/x/watched.jsonl', [claudeRecords({ cwd }).user('First')]);
    await followed.refresh(watched);
    await git(cwd, 'remote', 'set-url', 'origin', 'git@example.com:me/diary.git');
    write('claude/projects/x/private.jsonl', [claudeRecords({ cwd }).user('Private')]);
    await followed.refresh(watched);
    expect(followed.all().map(({ sessionId }) => sessionId)).toEqual(['watched']);
  });

  test("a transcript is its owner's alone, to read and to delete, and forgets what was purged", async () => {
    const { project, own, person, entries } = await machine();
    const [first, second] = await project.addAll(['The old vault is in Oslo', 'The new vault is in Bergen']);
    const entry = (id, output) => ({ id, kind: 'command', line: 1, at: null, text: 'memory list', output });
    const upload = (...list) =>
      own.post('/sessions', {
        upload: { agentCli: 'codex', agentSessionId: 'x', hostname: 'h', from: 0, to: 9, entries: list },
      });
    const { id } = await upload(entry('a', `${first.id} ${first.text}`), entry('b', `${second.id} password=${SECRET}`));

    const sharedToken = await person.issue({ kind: 'agent', globalRole: 'writer' });
    for (const other of [project, sharedToken.project(project.slug)]) {
      expect(JSON.stringify(await other.get('/sessions'))).not.toMatch(/vault|memory list/);
      expect((await other.try('GET', `/sessions/${id}/entries`)).status).toBe(403);
      expect((await other.try('DELETE', `/sessions/${id}`)).status).toBe(403);
    }
    expect((await person.project().try('GET', `/sessions/${id}/entries`)).status).toBe(404);

    await project.post('/purge', { id: first.id });
    await eventually(async () => (await entries(id))[0].text === '[PURGED]');
    await upload(entry('a', first.text), entry('c', `${first.id} ${first.text}`));
    expect((await entries(id)).map(({ output }) => output)).toEqual([
      undefined,
      `${second.id} password=[REDACTED]`,
      undefined,
    ]);

    expect(await own.delete(`/sessions/${id}`)).toEqual({ id, erasedEntries: 3 });
    expect((await upload(entry('d', 'more'))).status).toBe('deleted');
    expect((await own.get('/sessions')).sessions).toEqual([]);
  });

  test.each([
    [
      'linux',
      'systemctl',
      ['--user show-environment', '--user daemon-reload', '--user enable --now', '--user disable --now'],
    ],
    ['darwin', 'launchctl', ['print gui/', 'bootstrap gui/', 'bootout gui/']],
  ])('on %s the service is installed and removed through a stand-in %s', async (platform, program, calls) => {
    const home = join(scratchFolder(), 'a "b" 100% & $c');
    writeFiles(home, { 'platform.cjs': `Object.defineProperty(process, 'platform', { value: '${platform}' });` });
    const preload = JSON.stringify(join(home, 'platform.cjs'));
    const memory = cliFor(server, {
      HOME: home,
      XDG_CONFIG_HOME: home,
      MEMORY_HOME: home,
      PATH: home,
      NODE_OPTIONS: `-r ${preload}`,
    });
    expect(await memory(['watcher', 'manager', 'enable'])).toMatchObject({
      code: 6,
      stderr: expect.stringContaining('no user service manager'),
    });

    writeFileSync(join(home, program), '#!/bin/sh\necho "$*" >> "$HOME/calls"\n', { mode: 0o755 });
    const { file } = await memory.json(['watcher', 'manager', 'enable']);
    const content = readFileSync(file, 'utf8');
    expect(content).toContain(platform === 'linux' ? 'a \\"b\\" 100%% & $c"\n' : 'a "b" 100% &#38; $c</string>');
    expect(content).not.toContain(server.token);
    await memory.json(['watcher', 'manager', 'disable']);
    expect(existsSync(file)).toBe(false);
    expect(readFileSync(join(home, 'calls'), 'utf8').trim().split('\n')).toEqual(
      calls.map((call) => expect.stringContaining(call)),
    );
  });
});
