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
  test("runs the manual's commands as typed, and records the checkout", async () => {
    const { main, first } = await twoWorktrees();
    const head = (await git(main, 'rev-parse', 'HEAD')).stdout.trim();
    const typed = async (line) => {
      const words = line.match(/"[^"]*"|\S+/g).map((word) => word.replaceAll('"', ''));
      const result = await first(words.slice(1), { cwd: join(first.cwd, 'src') });
      expect(result).toMatchObject({ code: 0, stderr: '' });
      return result.stdout;
    };
    await typed('memory agent start --project memory --task "Graph UI follow-up"');
    writeFiles(first.cwd, { 'src/tax.ts': source({ 1: 'a' }) });
    expect(await typed('memory agent status --project memory')).toMatch(/dirty_workspace: .*Graph UI.* src\/tax.ts/);
    expect(await typed('memory agent finish --project memory --summary "Pushed graph UI follow-up"')).toContain(
      'completed',
    );
    await typed('memory agent finish --project memory --abandoned --summary "Superseded by main"');
    const listing = JSON.parse(await typed('memory agent status --project memory --include-finished --json'));
    const workspaces = listing.workspaces.filter(({ worktreePath }) => worktreePath === first.cwd);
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

  test('warns at the start, and tells the same lines from the same file and from another base', async () => {
    const { main, first, second } = await twoWorktrees();
    writeFiles(first.cwd, { 'src/tax.ts': source({ 5: 'a' }), 'src/cart.ts': source({ 5: 'a' }) });
    await git(first.cwd, 'commit', '-qam', 'Round');
    expect(await first.json(['agent', 'start'], { env: { CLAUDE_CODE_SESSION_ID: 'one' } })).toMatchObject({
      agentCli: 'claude',
      agentSessionId: 'one',
      warnings: [],
    });
    writeFiles(second.cwd, { 'src/tax.ts': source({ 5: 'b' }), 'src/cart.ts': source({ 20: 'b' }) });
    const { warnings } = await second.json(['agent', 'start']);
    expect(codesOf({ warnings })).toEqual(['dirty_file_overlap', 'dirty_workspace']);
    expect(warnings[0].message).toContain(
      'src/tax.ts (same lines: line 5 against line 5), src/cart.ts (different lines: line 5 against line 20)',
    );

    writeFiles(main, { 'src/cart.ts': `header\n${source()}` });
    await git(main, 'commit', '-qam', 'Add a header');
    await git(second.cwd, 'rebase', '--autostash', 'main');
    expect((await second.json(['agent', 'heartbeat'])).warnings[0].overlaps).toMatchObject([
      { path: 'src/tax.ts', lines: 'same' },
      { path: 'src/cart.ts', lines: 'unknown', detail: expect.stringContaining('different versions') },
    ]);

    await git(main, 'merge', '-q', '--no-edit', 'first');
    expect(codesOf(await first.json(['agent', 'status']))).toEqual(['dirty_workspace']);
  });

  test("in one worktree, a shell finishes its own workspace and never an agent's that was there before", async () => {
    const { first } = await twoWorktrees();
    expect((await first(['agent', 'finish'])).code).toBe(3);
    const agent = await first.json(['agent', 'start', '--agent-session-id', 'one']);
    const own = await first.json(['agent', 'start', '--task', 'By hand']);
    expect(codesOf(own)).toEqual(['same_worktree', 'same_branch']);
    for (const more of [
      ['--merged-commit', 'ABCDEF1'],
      ['--pushed', 'true'],
    ])
      expect(await first.json(['agent', 'finish', ...more])).toMatchObject({ id: own.id, mergedCommit: 'abcdef1' });
    await first.json(['agent', 'start', '--branch', 'next']);
    expect(await first.json(['agent', 'finish'])).toMatchObject({ branch: 'next' });
    expect(await first.json(['agent', 'finish', '--workspace-id', agent.id])).toMatchObject({ status: 'completed' });
    expect(await first(['agent', 'start'], { cwd: scratchFolder() })).toMatchObject({ code: 2 });
  });
});

behaviour('workspaces', () => {
  test('collide across machines by branch and file, and never across repositories', async () => {
    const project = api.project();
    const same = { worktreePath: '/work/shop', branch: 'main', dirtyFiles: ['a, b.ts'] };
    await project.post('/workspaces', place('one', { ...same, observedAt: ago(31) }));
    const repository = 'git@Example.com:acme/shop.git';
    const elsewhere = await project.post('/workspaces', place('two', { ...same, hostname: 'desktop', repository }));
    expect(codesOf(elsewhere)).toEqual(['dirty_file_overlap', 'same_branch', 'stale_heartbeat', 'dirty_workspace']);
    expect(elsewhere.warnings[0].message).toContain('"a, b.ts" (which lines is not known)');
    const other = { ...same, worktreePath: '/work/api', repository: 'example.com/acme/api' };
    expect(codesOf(await project.post('/workspaces', place('three', other)))).toEqual(['dirty_workspace']);

    const slowClock = { observedAt: ago(600), sentAt: ago(600) };
    expect(codesOf(await project.post('/workspaces', place('four', slowClock)))).toEqual([]);
  });

  test('take reports late, twice or at once, and keep the newest state', async () => {
    const project = api.project();
    const send = (path, minutes, fields) =>
      project.post(`/workspaces${path}`, place('one', { observedAt: ago(minutes), branch: `b${minutes}`, ...fields }));
    const racing = await Promise.all([9, 7, 8, 7].map((minutes) => send('', minutes)));
    expect(new Set(racing.map(({ id }) => id)).size).toBe(1);
    expect(await send('/finish', 8)).toMatchObject({ status: 'active', branch: 'b7' });
    await send('/finish', 5, { status: 'abandoned', summary: 'Gave up' });
    expect(await send('/finish', 4)).toMatchObject({ status: 'abandoned', finishSummary: 'Gave up' });
    expect(await send('', 6)).toMatchObject({ id: racing[0].id, status: 'abandoned', branch: 'b5' });
    expect((await send('', 3)).id).not.toBe(racing[0].id);

    await send('/finish', 1, place('two'));
    expect(await send('', 2, place('two', { task: 'Late' }))).toMatchObject({ status: 'completed', task: 'Late' });
    const page = await project.get('/workspaces?status=all&limit=2');
    expect((await project.get(`/workspaces?status=all&cursor=${page.nextCursor}`)).workspaces).toHaveLength(1);
  });

  test('are closed after a day of silence, come back when heard from, and are dropped after a month', async () => {
    const project = api.project();
    await project.post('/workspaces', place('old', { observedAt: ago(32 * 24 * 60) }));
    const { id } = await project.post('/workspaces', place('silent', { observedAt: ago(25 * 60) }));
    const [left] = await eventually(async () => {
      const { workspaces } = await project.get('/workspaces?status=all');
      return workspaces.length === 1 && workspaces[0].expired && workspaces;
    });
    expect(left).toMatchObject({ id, status: 'abandoned' });
    expect(await project.post('/workspaces', place('silent'))).toMatchObject({ id, status: 'active', expired: false });
  });

  test('are changed by their owner or an admin alone, hold no secret, and are told of by id', async () => {
    const project = api.project();
    const holder = (role) => api.issue({ person: uniqueName(), grants: [{ project: project.slug, role }] });
    const [owner, other, admin, reader] = await Promise.all(['writer', 'writer', 'admin', 'reader'].map(holder));
    const stream = await fetch(`${server.url}/v1/projects/${project.slug}/events`, {
      headers: { authorization: `Bearer ${server.token}` },
    });
    const secret = 'Set DB_PASSWORD=hunter2hunter2';
    const report = (fields) =>
      owner.project(project.slug).post('/workspaces', place('one', { task: secret, ...fields }));
    const { id, task } = await report();
    await report();
    await report({ dirtyFiles: ['a'] });
    expect(task).toBe('Set DB_PASSWORD=[REDACTED]');

    expect((await other.project(project.slug).try('POST', `/workspaces/${id}/finish`, {})).status).toBe(403);
    expect((await other.project(project.slug).post('/workspaces/finish', place('one'))).id).not.toBe(id);
    const asReader = cliFor({ ...server, token: reader.issued.token }, {}, await createRepository());
    expect((await asReader.json(['agent', 'status', '--project', project.slug])).workspaces).toMatchObject([{ id }]);
    expect(await admin.project(project.slug).post(`/workspaces/${id}/finish`, { summary: secret })).toMatchObject({
      status: 'completed',
      finishSummary: task,
    });

    let text = '';
    for await (const chunk of stream.body.pipeThrough(new TextDecoderStream()))
      if ((text += chunk).match(/event: workspace.finished/g)?.length === 2) break;
    const events = text.match(/(?<=^data: ).*/gm).map((line) => JSON.parse(line));
    expect(events.filter(({ workspaceId }) => workspaceId === id).map(({ type }) => type)).toEqual([
      'workspace.started',
      'workspace.updated',
      'workspace.finished',
    ]);
    expect(text).not.toContain('DB_PASSWORD');
  });

  test('before an edit, name who else changes the file, and tell the others', async () => {
    const { slug, first, second } = await twoWorktrees();
    const { issued } = await api.issue({ kind: 'agent', grants: [{ project: slug, role: 'writer' }] });
    const { client } = connectionTo({ url: server.url, token: issued.token });
    writeFiles(first.cwd, { 'src/tax.ts': source({ 5: 'a', 6: 'a' }) });
    const [one, two, three] = await Promise.all(
      [first, second, second].map(({ cwd }, index) => observe(cwd, { sessionId: `s${index}`, agentCli: 'codex' })),
    );
    const { id } = await reportWorkspace(client, slug, one);
    const othersOf = async ({ repository, hostname, worktreePath, agentSessionId }, ...paths) =>
      (await announceEdit(client, slug, { repository, hostname, worktreePath, agentSessionId }, paths)).coworkers;
    expect(await othersOf(two, 'src/tax.ts')).toMatchObject([{ id }]);

    const own = await reportWorkspace(client, slug, two);
    expect(await othersOf(two, 'src/tax.ts', 'src/cart.ts')).toMatchObject([
      { id, files: [{ path: 'src/tax.ts', ranges: [{ from: 5, to: 6 }], sameBase: true }] },
    ]);
    await reportWorkspace(client, slug, two);
    expect(await othersOf(one, 'src/cart.ts')).toMatchObject([{ id: own.id, files: [{ ranges: null }] }]);

    await othersOf(two, 'new.ts');
    writeFiles(second.cwd, { 'new.ts': '' });
    await reportWorkspace(client, slug, await observe(second.cwd, { sessionId: three.agentSessionId }));
    expect(await othersOf(two, 'new.ts')).toEqual([]);
    expect(await othersOf(three, 'new.ts')).toMatchObject([{ id: own.id, sameWorktree: true }]);

    await finishWorkspace(client, slug, await observe(first.cwd, { sessionId: one.agentSessionId }));
    expect(await othersOf(two, 'src/tax.ts')).toEqual([]);
  });

  test('answer over MCP who else is working on what', async () => {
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
