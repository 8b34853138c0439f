import { realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { announceEdit, finishWorkspace, observe, reportWorkspace } from '../../cli/agents/workspace.ts';
import { connectionTo } from '../../cli/connection/connect.ts';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { cleanEnvironment, CLI, eventually, scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const codesOf = ({ warnings }) => warnings.map(({ code }) => code);
const ago = (minutes) => new Date(Date.now() - minutes * 60_000).toISOString();
const place = (agentSessionId, fields) => ({
  repository: 'example.com/acme/shop',
  hostname: 'laptop',
  worktreePath: `/work/${agentSessionId}`,
  agentSessionId,
  ...fields,
});
const source = (edits = {}) => Array.from({ length: 30 }, (_, index) => `${edits[index + 1] ?? index}\n`).join('');

async function twoWorktrees() {
  const slug = uniqueName();
  const files = { 'src/tax.ts': source(), 'src/cart.ts': source() };
  const main = await createRepository({ remote: `https://example.com/acme/${slug}`, files });
  const worktrees = [];
  for (const branch of ['first', 'second']) {
    const folder = realpathSync(scratchFolder(branch));
    await git(main, 'worktree', 'add', '-qb', branch, folder);
    worktrees.push(cliFor(server, {}, folder));
  }
  return { slug, main, first: worktrees[0], second: worktrees[1] };
}

behaviour('memory agent', () => {
  describe("with the manual's commands as typed", () => {
    const seen = {};
    let main, first, head, results, listing, workspaces;

    beforeAll(async () => {
      ({ main, first } = await twoWorktrees());
      head = (await git(main, 'rev-parse', 'HEAD')).stdout.trim();
      results = [];
      const typed = async (line) => {
        const words = line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
        const result = await first(words.slice(1), { cwd: join(first.cwd, 'src') });
        results.push(result);
        return result.stdout;
      };
      await typed('memory agent start --project memory --task "Graph UI follow-up"');
      writeFiles(first.cwd, { 'src/tax.ts': source({ 1: 'a' }) });
      seen.status = await typed('memory agent status --project memory');
      seen.finish = await typed('memory agent finish --project memory --summary "Pushed graph UI follow-up"');
      await typed('memory agent finish --project memory --abandoned --summary "Superseded by main"');
      listing = JSON.parse(await typed('memory agent status --project memory --include-finished --json'));
      workspaces = listing.workspaces.filter(({ worktreePath }) => worktreePath === first.cwd);
    });

    test('runs each without a warning', () => {
      for (const result of results) expect(result).toMatchObject({ code: 0, stderr: '' });
    });

    test("shows a workspace's uncommitted files", () => {
      expect(seen.status).toMatch(/dirty_workspace: .*Graph UI.* src\/tax.ts/);
    });

    test('finishes a workspace', () => {
      expect(seen.finish).toContain('completed');
    });

    test('records the checkout and the last summary', () => {
      expect({ ...listing, workspaces }).toMatchObject({
        project: 'memory',
        warnings: expect.any(Array),
        workspaces: [
          {
            status: 'abandoned',
            task: 'Graph UI follow-up',
            finishSummary: 'Superseded by main',
            repoRoot: realpathSync(main),
            worktreePath: first.cwd,
            hostname: hostname(),
            branch: 'first',
            headCommit: head,
            baseCommit: head,
            dirtyFiles: ['src/tax.ts'],
            pushed: false,
            writerId: 'owner',
            serviceEndpoint: server.url,
          },
        ],
      });
    });
  });

  describe('in two worktrees that change the same files', () => {
    const seen = {};
    let main, first, second, warnings;

    beforeAll(async () => {
      ({ main, first, second } = await twoWorktrees());
      writeFiles(first.cwd, { 'src/tax.ts': source({ 5: 'a' }), 'src/cart.ts': source({ 5: 'a' }) });
      await git(first.cwd, 'commit', '-qam', 'Round');
      seen.firstStart = await first.json(['agent', 'start'], { env: { CLAUDE_CODE_SESSION_ID: 'one' } });
      writeFiles(second.cwd, { 'src/tax.ts': source({ 5: 'b' }), 'src/cart.ts': source({ 20: 'b' }) });
      ({ warnings } = await second.json(['agent', 'start']));

      writeFiles(main, { 'src/cart.ts': `header\n${source()}` });
      await git(main, 'commit', '-qam', 'Add a header');
      await git(second.cwd, 'rebase', '--autostash', 'main');
      seen.overlapsAfterRebase = (await second.json(['agent', 'heartbeat'])).warnings[0].overlaps;

      await git(main, 'merge', '-q', '--no-edit', 'first');
    });

    test("takes the session from the agent's environment", () => {
      expect(seen.firstStart).toMatchObject({
        agentCli: 'claude',
        agentSessionId: 'one',
        warnings: [],
      });
    });

    test('warns the second at its start', () => {
      expect(codesOf({ warnings })).toEqual(['dirty_file_overlap', 'dirty_workspace']);
    });

    test('tells the same lines from different lines', () => {
      expect(warnings[0].message).toContain(
        'src/tax.ts (same lines: line 5 against line 5), src/cart.ts (different lines: line 5 against line 20)',
      );
    });

    test('does not compare lines of different versions of a file', () => {
      expect(seen.overlapsAfterRebase).toMatchObject([
        { path: 'src/tax.ts', lines: 'same' },
        { path: 'src/cart.ts', lines: 'unknown', detail: expect.stringContaining('different versions') },
      ]);
    });

    test('stops warning of the overlap once the work is merged', async () => {
      expect(codesOf(await first.json(['agent', 'status']))).toEqual(['dirty_workspace']);
    });
  });

  describe('in a shell that shares a worktree with an agent', () => {
    const seen = {};
    let first, own, finishes;

    beforeAll(async () => {
      ({ first } = await twoWorktrees());
      seen.earlyFinishCode = (await first(['agent', 'finish'])).code;
      const agent = await first.json(['agent', 'start', '--agent-session-id', 'one']);
      own = await first.json(['agent', 'start', '--task', 'By hand']);
      finishes = [
        await first.json(['agent', 'finish', '--merged-commit', 'ABCDEF1']),
        await first.json(['agent', 'finish', '--pushed', 'true']),
      ];
      await first.json(['agent', 'start', '--branch', 'next']);
      seen.nextFinish = await first.json(['agent', 'finish']);
      seen.finishById = await first.json(['agent', 'finish', '--workspace-id', agent.id]);
    });

    test('has nothing to finish before a start', () => {
      expect(seen.earlyFinishCode).toBe(3);
    });

    test('warns of the shared worktree and branch', () => {
      expect(codesOf(own)).toEqual(['same_worktree', 'same_branch']);
    });

    test("finishes the shell's own workspace, and not the agent's", () => {
      for (const finish of finishes) expect(finish).toMatchObject({ id: own.id, mergedCommit: 'abcdef1' });
      expect(seen.nextFinish).toMatchObject({ branch: 'next' });
    });

    test("finishes the agent's workspace if given its id", () => {
      expect(seen.finishById).toMatchObject({ status: 'completed' });
    });

    test('refuses to start outside a repository', async () => {
      expect(await first(['agent', 'start'], { cwd: scratchFolder() })).toMatchObject({ code: 2 });
    });
  });
});

behaviour('workspaces', () => {
  describe('on several machines', () => {
    const seen = {};
    let elsewhere;

    beforeAll(async () => {
      const project = api.project();
      const same = { worktreePath: '/work/shop', branch: 'main', dirtyFiles: ['a, b.ts'] };
      await project.post('/workspaces', place('one', { ...same, observedAt: ago(31) }));
      const repository = 'git@Example.com:acme/shop.git';
      elsewhere = await project.post('/workspaces', place('two', { ...same, hostname: 'desktop', repository }));
      const other = { ...same, worktreePath: '/work/api', repository: 'example.com/acme/api' };
      seen.otherRepository = codesOf(await project.post('/workspaces', place('three', other)));

      const slowClock = { observedAt: ago(600), sentAt: ago(600) };
      seen.slowClock = codesOf(await project.post('/workspaces', place('four', slowClock)));
    });

    test('collide by branch and by file', () => {
      expect(codesOf(elsewhere)).toEqual(['dirty_file_overlap', 'same_branch', 'stale_heartbeat', 'dirty_workspace']);
      expect(elsewhere.warnings[0].message).toContain('"a, b.ts" (which lines is not known)');
    });

    test('do not collide across repositories', () => {
      expect(seen.otherRepository).toEqual(['dirty_workspace']);
    });

    test("are not taken for stale because a machine's clock is slow", () => {
      expect(seen.slowClock).toEqual([]);
    });
  });

  describe('whose reports come out of order', () => {
    const seen = {};
    let project, racing;

    beforeAll(async () => {
      project = api.project();
      const send = (path, minutes, fields) =>
        project.post(
          `/workspaces${path}`,
          place('one', { observedAt: ago(minutes), branch: `b${minutes}`, ...fields }),
        );
      racing = await Promise.all([9, 7, 8, 7].map((minutes) => send('', minutes)));
      seen.earlyFinish = await send('/finish', 8);
      await send('/finish', 5, { status: 'abandoned', summary: 'Gave up' });
      seen.secondFinish = await send('/finish', 4);
      seen.lateReport = await send('', 6);
      seen.newerReportsId = (await send('', 3)).id;

      await send('/finish', 1, place('two'));
      seen.startAfterFinish = await send('', 2, place('two', { task: 'Late' }));
    });

    test('are made once by reports at the same time', () => {
      expect(new Set(racing.map(({ id }) => id)).size).toBe(1);
    });

    test('are not finished by a report that is older than their state', () => {
      expect(seen.earlyFinish).toMatchObject({ status: 'active', branch: 'b7' });
    });

    test('keep their outcome through a second finish', () => {
      expect(seen.secondFinish).toMatchObject({ status: 'abandoned', finishSummary: 'Gave up' });
    });

    test('start again only on a report that is newer than their finish', () => {
      expect(seen.lateReport).toMatchObject({ id: racing[0].id, status: 'abandoned', branch: 'b5' });
      expect(seen.newerReportsId).not.toBe(racing[0].id);
    });

    test('take their task from a start that arrives after the finish', () => {
      expect(seen.startAfterFinish).toMatchObject({ status: 'completed', task: 'Late' });
    });

    test('are listed in pages', async () => {
      const page = await project.get('/workspaces?status=all&limit=2');
      expect((await project.get(`/workspaces?status=all&cursor=${page.nextCursor}`)).workspaces).toHaveLength(1);
    });
  });

  describe('that have gone silent', () => {
    let project, id, left;

    beforeAll(async () => {
      project = api.project();
      await project.post('/workspaces', place('old', { observedAt: ago(32 * 24 * 60) }));
      ({ id } = await project.post('/workspaces', place('silent', { observedAt: ago(25 * 60) })));
      [left] = await eventually(async () => {
        const { workspaces } = await project.get('/workspaces?status=all');
        return workspaces.length === 1 && workspaces[0].expired && workspaces;
      });
    });

    test('are closed after a day, and dropped after a month', () => {
      expect(left).toMatchObject({ id, status: 'abandoned' });
    });

    test('are opened again by a new report', async () => {
      expect(await project.post('/workspaces', place('silent'))).toMatchObject({
        id,
        status: 'active',
        expired: false,
      });
    });
  });

  describe('in a team', () => {
    const seen = {};
    let id, task, text, events;

    beforeAll(async () => {
      const project = api.project();
      const holder = (role) => api.issue({ person: uniqueName(), grants: [{ project: project.slug, role }] });
      const [owner, other, admin, reader] = await Promise.all(['writer', 'writer', 'admin', 'reader'].map(holder));
      const stream = await fetch(`${server.url}/v1/projects/${project.slug}/events`, {
        headers: { authorization: `Bearer ${server.token}` },
      });
      const secret = 'Set DB_PASSWORD=hunter2hunter2';
      const report = (fields) =>
        owner.project(project.slug).post('/workspaces', place('one', { task: secret, ...fields }));
      ({ id, task } = await report());
      await report();
      await report({ dirtyFiles: ['a'] });

      seen.othersFinishStatus = (await other.project(project.slug).try('POST', `/workspaces/${id}/finish`, {})).status;
      seen.othersFinishId = (await other.project(project.slug).post('/workspaces/finish', place('one'))).id;
      const asReader = cliFor({ ...server, token: reader.issued.token }, {}, await createRepository());
      seen.listedToReader = (await asReader.json(['agent', 'status', '--project', project.slug])).workspaces;
      seen.adminsFinish = await admin.project(project.slug).post(`/workspaces/${id}/finish`, { summary: secret });

      text = '';
      for await (const chunk of stream.body.pipeThrough(new TextDecoderStream()))
        if ((text += chunk).match(/event: workspace.finished/g)?.length === 2) break;
      events = text.match(/(?<=^data: ).*/gm).map((line) => JSON.parse(line));
    });

    test('hold no secret', () => {
      expect(task).toBe('Set DB_PASSWORD=[REDACTED]');
    });

    test('cannot be finished by another writer', () => {
      expect(seen.othersFinishStatus).toBe(403);
      expect(seen.othersFinishId).not.toBe(id);
    });

    test('are listed to a reader', () => {
      expect(seen.listedToReader).toMatchObject([{ id }]);
    });

    test('can be finished by an admin', () => {
      expect(seen.adminsFinish).toMatchObject({
        status: 'completed',
        finishSummary: task,
      });
    });

    test('give one event for each change', () => {
      expect(events.filter(({ workspaceId }) => workspaceId === id).map(({ type }) => type)).toEqual([
        'workspace.started',
        'workspace.updated',
        'workspace.finished',
      ]);
    });

    test('give events without their text', () => {
      expect(text).not.toContain('DB_PASSWORD');
    });
  });

  describe('when an edit is announced', () => {
    const seen = {};
    let one, two, three, id, othersOf, own;

    beforeAll(async () => {
      const { slug, first, second } = await twoWorktrees();
      const { issued } = await api.issue({ kind: 'agent', grants: [{ project: slug, role: 'writer' }] });
      const { client } = connectionTo({ url: server.url, token: issued.token });
      writeFiles(first.cwd, { 'src/tax.ts': source({ 5: 'a', 6: 'a' }) });
      [one, two, three] = await Promise.all(
        [first, second, second].map(({ cwd }, index) => observe(cwd, { sessionId: `s${index}`, agentCli: 'codex' })),
      );
      ({ id } = await reportWorkspace(client, slug, one));
      othersOf = async ({ repository, hostname, worktreePath, agentSessionId }, ...paths) =>
        (await announceEdit(client, slug, { repository, hostname, worktreePath, agentSessionId }, paths)).coworkers;
      seen.beforeOwnReport = await othersOf(two, 'src/tax.ts');

      own = await reportWorkspace(client, slug, two);
      seen.afterOwnReport = await othersOf(two, 'src/tax.ts', 'src/cart.ts');
      await reportWorkspace(client, slug, two);
      seen.announced = await othersOf(one, 'src/cart.ts');

      await othersOf(two, 'new.ts');
      writeFiles(second.cwd, { 'new.ts': '' });
      await reportWorkspace(client, slug, await observe(second.cwd, { sessionId: three.agentSessionId }));
      seen.toAnnouncer = await othersOf(two, 'new.ts');
      seen.toNeighbour = await othersOf(three, 'new.ts');

      await finishWorkspace(client, slug, await observe(first.cwd, { sessionId: one.agentSessionId }));
    });

    test('name who else is changing the file', () => {
      expect(seen.beforeOwnReport).toMatchObject([{ id }]);
      expect(seen.afterOwnReport).toMatchObject([
        { id, files: [{ path: 'src/tax.ts', ranges: [{ from: 5, to: 6 }], sameBase: true }] },
      ]);
    });

    test('tell others of that edit before it is made', () => {
      expect(seen.announced).toMatchObject([{ id: own.id, files: [{ ranges: null }] }]);
    });

    test('credit a change in a shared worktree to the session that announced it', () => {
      expect(seen.toAnnouncer).toEqual([]);
      expect(seen.toNeighbour).toMatchObject([{ id: own.id, sameWorktree: true }]);
    });

    test('are left out once they are finished', async () => {
      expect(await othersOf(two, 'src/tax.ts')).toEqual([]);
    });
  });

  test('tell an agent over MCP who else is changing a file', async () => {
    const { slug, first, second } = await twoWorktrees();
    const project = api.project(`git:example.com/acme/${slug}`);
    for (const [{ cwd }, sessionId] of [
      [first, 'one'],
      [second, 'two'],
    ]) {
      writeFiles(cwd, { 'src/tax.ts': source({ 5: sessionId }) });
      await project.post('/workspaces', { ...(await observe(cwd, { sessionId })), task: `Task ${sessionId}` });
    }
    const client = new Client({ name: 'test', version: '1' });
    const env = cleanEnvironment({ ...second.env, CODEX_THREAD_ID: 'two' });
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp', 'run'], env, cwd: second.cwd }),
    );
    try {
      await client.listTools();
      const ask = async (args) => (await client.callTool({ name: 'who_is_working', arguments: args })).content[0].text;
      for (const args of [{}, { files: [join(second.cwd, 'src')] }])
        expect(await ask(args)).toMatch(/^- owner on .*"Task one"\) is changing src\/tax.ts \(line 5\)\.$/);
      expect(await ask({ files: ['src/cart.ts'] })).toContain('Nobody else');
    } finally {
      await client.close();
    }
    const { coworkers } = await project.post('/workspaces/search', { asker: { worktreePath: second.cwd } });
    expect(coworkers.map(({ maybeYou }) => maybeYou)).toEqual([false, true]);
  });
});
