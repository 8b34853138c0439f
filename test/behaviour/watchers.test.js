import { appendFileSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { connectionTo } from '../../cli/connection/connect.ts';
import { FollowedSessions } from '../../cli/watcher/followed.ts';
import { uploadTranscript } from '../../cli/watcher/upload-transcript.ts';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { CLI, eventually, freePort, scratchFolder, start, stop, untilPrinted } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';
import { claudeRecords, claudeTurn, codexRecords, jsonLines, SECRET } from '../support/transcripts.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const children = [];
afterEach(() => Promise.all(children.splice(0).map((child) => stop(child, 'SIGKILL'))));

/** Makes a person with a machine of their own, and a repository on it. */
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
      return uploadTranscript(client, project.slug, { sessionId, file, folder: cwd, finished });
    },
  };
}

behaviour('watchers', () => {
  describe("with the manual's commands as typed", () => {
    const seen = {};
    let memory, launch, write, cwd, person, managerReplies, watcher;

    beforeAll(async () => {
      ({ memory, launch, write, cwd, person } = await machine());
      managerReplies = [];
      for (const line of ['watcher manager enable --dry-run', 'watcher manager status'])
        managerReplies.push(await memory(line.split(' ')));
      watcher = launch('watcher run --project memory'.split(' '));
      await untilPrinted(watcher, 'stderr', /Watching for/);
      const claude = claudeRecords({ cwd });
      write(`claude/projects/x/${claude.sessionId}.jsonl`, claudeTurn(claude, cwd));
      await eventually(
        async () => (await api.project('memory').try('GET', `/sessions/${claude.sessionId}`)).status === 200,
      );
      seen.status = (await memory('watcher status --project memory'.split(' '))).stdout;
      seen.statusCode = (await memory('status --project memory'.split(' '))).code;
      seen.transcript = (await memory(['watcher', 'sessions', claude.sessionId, '--project', 'memory'])).stdout;
      seen.ending = await stop(watcher, 'SIGINT');
      seen.watchersLeft = (await api.project('memory').get('/watchers')).watchers;
    });

    test("the manager's dry run and status succeed", () => {
      for (const reply of managerReplies)
        expect(reply).toMatchObject({ code: 0, stdout: expect.stringContaining('manager') });
    });

    test('a running watcher is shown as healthy', () => {
      expect(seen.status).toMatch(`foreground\t${watcher.pid}\thealthy`);
      expect(seen.statusCode).toBe(0);
    });

    test('a transcript is shown with its secret redacted', () => {
      expect(seen.transcript).toMatch('line 2 command failed (exit 1)\n  $ DEMO_API_KEY=[REDACTED] npm test');
    });

    test('Ctrl-C ends the watcher cleanly', () => {
      expect(seen.ending).toMatchObject({ code: 0, stdout: 'Uploaded 5 entries.\n' });
      expect(seen.watchersLeft).toEqual([]);
    });

    test('the watcher uses an agent token of its own', async () => {
      expect((await person.get('/v1/tokens')).tokens.map(({ kind }) => kind)).toEqual(['person', 'agent']);
    });
  });

  describe('the manager, through an outage and a crash', () => {
    const seen = {};
    let crashing, sent;

    beforeAll(async () => {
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
      crashing = launch(['watcher', 'manager', 'run'], throughRelay);
      await untilPrinted(crashing, 'stderr', /Nothing is lost/);
      seen.statusInOutage = await memory.json(['watcher', 'manager', 'status']);
      seen.secondManager = await memory(['watcher', 'manager', 'run']);
      await stop(crashing, 'SIGKILL');
      rmSync(worktree, { recursive: true });
      const manager = launch(['watcher', 'manager', 'run'], throughRelay);
      await untilPrinted(manager, 'stderr', /Nothing is lost/);

      sent = '';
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
        seen.rewrittenTexts = (await entries(codex.sessionId)).map(({ text }) => text);
        seen.resumedLines = (await entries(resumed.sessionId)).map(({ line }) => line);

        await memory.json(['watcher', 'disable']);
        await eventually(async () => (await project.get('/watchers')).watchers.length === 0);
        seen.exitCode = (await stop(manager)).code;
        seen.isRunning = (await memory.json(['watcher', 'manager', 'status'])).running;
      } finally {
        relay.close().closeAllConnections();
      }
    });

    test('reports what waits while the server is away', () => {
      expect(seen.statusInOutage).toMatchObject({
        pid: crashing.pid,
        waiting: 2,
        problem: expect.stringContaining('Cannot reach'),
      });
    });

    test('refuses to run twice', () => {
      expect(seen.secondManager).toMatchObject({
        code: 5,
        stderr: expect.stringContaining(`${crashing.pid}`),
      });
    });

    test('sends each entry once from a transcript that is rewritten', () => {
      expect(seen.rewrittenTexts).toEqual(['First', 'Second', 'Third']);
    });

    test('sends only the part of a session that followed set-up', () => {
      expect(seen.resumedLines).toEqual([2, 3, 5, 7, 9]);
    });

    test('sends no secret and no session that is not watched', () => {
      expect(sent).toContain('[REDACTED]');
      expect(sent).not.toMatch(new RegExp(`Private|${SECRET}`));
    });

    test('ends cleanly when it is stopped', () => {
      expect(seen.exitCode).toBe(0);
      expect(seen.isRunning).toBe(false);
    });
  });

  describe('a transcript that hooks and watchers all deliver', () => {
    const seen = {};
    let memory, write, cwd, project, own, handOver, sessionId, file, id, again, announced;

    beforeAll(async () => {
      ({ memory, write, cwd, project, own, handOver } = await machine());
      const claude = claudeRecords({ cwd });
      ({ sessionId } = claude);
      seen.beforeWatching = (await handOver(sessionId, 'none.jsonl')).status;
      await memory.json(['watcher', 'enable']);
      seen.withoutFile = (await handOver(sessionId, 'none.jsonl')).status;
      const outside = claude.call('Write', { file_path: '/elsewhere/notes', content: 'x' }, 'Done');
      file = write(`claude/projects/x/${sessionId}.jsonl`, [
        ...Array.from({ length: 45 }, () => claudeTurn(claude, cwd)),
        outside,
      ]);
      const subagent = claudeRecords({ cwd, sessionId, isSidechain: true, agentId: 'a1' });
      write(`claude/projects/x/${sessionId}/subagents/agent-a1.jsonl`, [
        subagent.user('Look'),
        subagent.reply('Found'),
      ]);

      const stream = await fetch(`${server.url}/v1/projects/${project.slug}/events`, {
        headers: { authorization: `Bearer ${server.token}` },
      });
      await Promise.all([
        memory.json(['watcher', 'run', '--once']),
        handOver(sessionId, file, true),
        handOver(sessionId, file, true),
      ]);
      rmSync(join(memory.env.MEMORY_HOME, 'transcripts'), { recursive: true });
      ({ id, ...again } = await handOver(sessionId, file));
      seen.sessions = (await project.get('/sessions')).sessions;
      seen.entries = (await memory.json(['watcher', 'sessions', id])).entries;

      appendFileSync(file, jsonLines([claudeRecords({ cwd, sessionId }).user('One more thing')]));
      await handOver(sessionId, file);
      seen.resumedState = (await own.get(`/sessions/${id}`)).state;
      await memory.json(['watcher', 'run', '--agent-pid', String(2 ** 30)]);
      announced = new Set();
      for await (const text of stream.body.pipeThrough(new TextDecoderStream())) {
        for (const [, event] of text.matchAll(/^data: (.*"session.finished".*)$/gm)) announced.add(event);
        if (announced.size >= 2) break;
      }
      await project.delete(`?confirm=${project.slug}`);
    });

    test('is not taken before its repository is watched', () => {
      expect(seen.beforeWatching).toBe('not_watched');
    });

    test('is reported as missing if it has no file', () => {
      expect(seen.withoutFile).toBe('missing');
    });

    test('is stored once', () => {
      expect(again).toEqual({ status: 'stored', added: 0 });
      expect(seen.entries).toHaveLength(227);
    });

    test('gives a session with its counts and tokens', () => {
      expect(seen.sessions).toMatchObject([
        {
          id,
          state: 'done',
          model: 'claude-test',
          files: ['src/tax.js'],
          counts: { entries: 227, prompts: 45, commands: 90, edits: 46, failures: 45, subagents: 1 },
          tokens: { output: 182 * 5, total: 182 * 135 },
        },
      ]);
    });

    test('puts its session back to work when it grows', () => {
      expect(seen.resumedState).toBe('working');
    });

    test('has each end of its session announced', () => {
      expect([...announced].map((event) => JSON.parse(event).sessionId)).toEqual([id, id]);
    });

    test('is sent whole to a server that lacks its start', async () => {
      // The server has lost the transcript's start with the project, so it asks for all of it again.
      expect(await handOver(sessionId, file)).toMatchObject({ status: 'stored', added: 228 });
    });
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

  describe('a stored transcript', () => {
    const seen = {};
    let project, own, person, entries, first, second, id, attempts;

    beforeAll(async () => {
      ({ project, own, person, entries } = await machine());
      [first, second] = await project.addAll(['The old vault is in Oslo', 'The new vault is in Bergen']);
      const entry = (id, output) => ({ id, kind: 'command', line: 1, at: null, text: 'memory list', output });
      const upload = (...list) =>
        own.post('/sessions', {
          upload: { agentCli: 'codex', agentSessionId: 'x', hostname: 'h', from: 0, to: 9, entries: list },
        });
      ({ id } = await upload(entry('a', `${first.id} ${first.text}`), entry('b', `${second.id} password=${SECRET}`)));

      const sharedToken = await person.issue({ kind: 'agent', globalRole: 'writer' });
      attempts = [];
      for (const other of [project, sharedToken.project(project.slug)])
        attempts.push({
          listing: JSON.stringify(await other.get('/sessions')),
          read: await other.try('GET', `/sessions/${id}/entries`),
          deletion: await other.try('DELETE', `/sessions/${id}`),
        });
      seen.otherProjectStatus = (await person.project().try('GET', `/sessions/${id}/entries`)).status;

      await project.post('/purge', { id: first.id });
      await eventually(async () => (await entries(id))[0].text === '[PURGED]');
      await upload(entry('a', first.text), entry('c', `${first.id} ${first.text}`));
      seen.outputs = (await entries(id)).map(({ output }) => output);

      seen.deletion = await own.delete(`/sessions/${id}`);
      seen.lateUpload = (await upload(entry('d', 'more'))).status;
    });

    test('can be read or deleted only by its owner', () => {
      for (const { listing, read, deletion } of attempts) {
        expect(listing).not.toMatch(/vault|memory list/);
        expect(read.status).toBe(403);
        expect(deletion.status).toBe(403);
      }
    });

    test('is not found through another project', () => {
      expect(seen.otherProjectStatus).toBe(404);
    });

    test('keeps no secret and no purged text, even from a later upload', () => {
      expect(seen.outputs).toEqual([undefined, `${second.id} password=[REDACTED]`, undefined]);
    });

    test('stays deleted once its owner deletes it', async () => {
      expect(seen.deletion).toEqual({ id, erasedEntries: 3 });
      expect(seen.lateUpload).toBe('deleted');
      expect((await own.get('/sessions')).sessions).toEqual([]);
    });
  });

  describe.each([
    [
      'linux',
      'systemctl',
      ['--user show-environment', '--user daemon-reload', '--user enable --now', '--user disable --now'],
    ],
    ['darwin', 'launchctl', ['print gui/', 'bootstrap gui/', 'bootout gui/']],
  ])("the manager's service on %s, with a stand-in for %s", (platform, program, calls) => {
    const seen = {};
    let home, file, content;

    beforeAll(async () => {
      home = join(scratchFolder(), 'a "b" 100% & $c');
      writeFiles(home, { 'platform.cjs': `Object.defineProperty(process, 'platform', { value: '${platform}' });` });
      const preload = JSON.stringify(join(home, 'platform.cjs'));
      const memory = cliFor(server, {
        HOME: home,
        XDG_CONFIG_HOME: home,
        MEMORY_HOME: home,
        PATH: home,
        NODE_OPTIONS: `-r ${preload}`,
      });
      seen.withoutProgram = await memory(['watcher', 'manager', 'enable']);

      writeFileSync(join(home, program), '#!/bin/sh\necho "$*" >> "$HOME/calls"\n', { mode: 0o755 });
      ({ file } = await memory.json(['watcher', 'manager', 'enable']));
      content = readFileSync(file, 'utf8');
      await memory.json(['watcher', 'manager', 'disable']);
    });

    test('cannot be enabled if that program is missing', () => {
      expect(seen.withoutProgram).toMatchObject({
        code: 6,
        stderr: expect.stringContaining('no user service manager'),
      });
    });

    test('has its paths escaped in its file', () => {
      expect(content).toContain(platform === 'linux' ? 'a \\"b\\" 100%% & $c"\n' : 'a "b" 100% &#38; $c</string>');
    });

    test('has no token in its file', () => {
      expect(content).not.toContain(server.token);
    });

    test('is installed and removed through that program', () => {
      expect(existsSync(file)).toBe(false);
      expect(readFileSync(join(home, 'calls'), 'utf8').trim().split('\n')).toEqual(
        calls.map((call) => expect.stringContaining(call)),
      );
    });
  });
});
