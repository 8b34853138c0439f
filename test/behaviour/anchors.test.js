import { rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { createClient } from '#contracts/client';
import { reportDefaultBranch } from '../../checkout/anchors/report.ts';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { mustRun, scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];

const HEAD = "import { rates } from './rates.js';\nconst ROUNDING = 'half-even';\n";
const TAX = 'function taxOf(amount, country) {\n  const rate = rates.lookup(country);\n  return amount * rate;\n}\n';
const TAIL = 'export function totalOf(order) {\n  return order.lines.reduce(addLine, 0);\n}\n';
const FILE = HEAD + TAX + TAIL;
const EDITED = FILE.replace('amount * rate', 'Math.ceil(amount * rate)');

const clientWith = (token) =>
  createClient(async ({ method, path, body }) => {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(server.url + path, { method, body, headers });
    return { status: response.status, body: await response.text() };
  });

/** Pairs a checkout with its project. `report` does what a hook does, without starting a process. */
function siteAt(folder, project = api.project()) {
  const memory = cliFor(server, { MEMORY_PROJECT: project.slug }, folder);
  return {
    folder,
    project,
    memory,
    add: (text, ...files) => memory.json(['add', ...files.flatMap((file) => ['--file', file]), text]),
    read: ({ id }) => project.get(`/memories/${id}`),
    states: async () => (await memory.json(['verify'])).results.map(({ state }) => state),
    report: (token = server.token) => reportDefaultBranch(folder, clientWith(token), project.slug),
    async commit(files = {}) {
      writeFiles(folder, files);
      await git(folder, 'add', '-A');
      await git(folder, 'commit', '-qm', 'Change');
    },
    /** Git's times are whole seconds, so a test that depends on their order sets them. */
    redate: (seconds) =>
      mustRun(
        'git',
        ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com', 'commit', '-q', '--amend', '--no-edit'],
        {
          cwd: folder,
          env: { GIT_COMMITTER_DATE: new Date(Date.now() + seconds * 1000).toISOString() },
        },
      ),
    async clone(...options) {
      const clone = scratchFolder();
      await git(clone, 'clone', '-q', ...options, `file://${folder}`, '.');
      return siteAt(clone, project);
    },
  };
}

const newSite = async (files = { 'src/tax.js': FILE }, remote, project) =>
  siteAt(await createRepository({ files, remote }), project);

behaviour('anchors', () => {
  describe('a memory whose code is changed and then reverted', () => {
    const seen = {};
    let project, tax, other, ranking, stdout;

    beforeAll(async () => {
      const site = await newSite();
      ({ project } = site);
      tax = await site.add('Tax is the amount times the rate, never rounded', 'src/tax.js:3-6');
      other = await project.add('The tax amount and the rate are shown on each invoice');
      ranking = async () =>
        (await project.search('tax amount rate rounded', { mode: 'lexical' })).results.map(({ id }) => id);

      writeFiles(site.folder, {
        'src/tax.js': EDITED.replace('const rate', 'const password = "hunter2x9"; const rate'),
      });
      seen.uncommittedStates = await site.states();
      seen.uncommitted = await site.read(tax);

      await site.commit();
      const tokenOf = async (role) =>
        (await api.issue({ kind: 'agent', grants: [{ project: project.slug, role }] })).issued.token;
      await project.patch('', { reviewAgentWrites: true });
      seen.readersReport = await site.report(await tokenOf('reader'));
      seen.agentsReport = await site.report(await tokenOf('writer'));
      seen.firstReport = await site.report();
      seen.secondReport = await site.report();
      seen.thirdReport = await site.report();
      seen.staleReason = (await site.read(tax)).staleReason;
      seen.staleRanking = await ranking();
      ({ stdout } = await site.memory(['proposals']));

      await git(site.folder, 'revert', '--no-edit', 'HEAD');
      seen.afterRevert = await site.memory.json(['verify']);
    });

    test('is not marked stale by a change that is not committed', () => {
      expect(seen.uncommittedStates).toEqual(['changed']);
      expect(seen.uncommitted).toMatchObject({ version: 1, staleReason: null });
    });

    test("is left alone by a reader's report", () => {
      expect(seen.readersReport).toMatchObject({ status: 'read-only' });
    });

    test('gets only a proposal from an agent whose writes are reviewed', () => {
      expect(seen.agentsReport).toMatchObject({ status: 'stored', stale: 0, proposed: 1 });
    });

    test('goes stale once the change is on the default branch', () => {
      expect(seen.firstReport).toMatchObject({ stale: 1 });
      expect(seen.staleReason).toMatch(/^src\/tax.js:3-6 has changed/);
    });

    test('is not marked again by later reports', () => {
      expect(seen.secondReport).toMatchObject({ stale: 0, proposed: 0 });
      expect(seen.thirdReport).toMatchObject({ status: 'up-to-date' });
    });

    test('ranks lower while it is stale', () => {
      expect(seen.staleRanking).toEqual([other.id, tax.id]);
    });

    test('gets a proposal that shows the diff', () => {
      expect(stdout).toMatch(/- {2}return amount \* rate;\n[^]*\+ {2}return Math.ceil/);
    });

    test('gets no secret of the code in its proposal', () => {
      expect(stdout).not.toContain('hunter2x9');
    });

    test('is fresh again after the revert', async () => {
      expect(seen.afterRevert).toMatchObject({
        results: [{ id: tax.id, state: 'fresh' }],
        team: { cleared: 1, withdrawn: 1 },
      });
      expect(await ranking()).toEqual([tax.id, other.id]);
    });

    test('has its proposal withdrawn by the revert', async () => {
      expect(await project.proposals()).toEqual([]);
    });
  });

  describe('a memory whose code is moved, changed and then removed', () => {
    const seen = {};
    let update, more, deprecation;

    beforeAll(async () => {
      const site = await newSite();
      const { project } = site;
      const tax = await site.add('Tax is by country', 'src/tax.js:3-6');
      const action = { type: 'update', memoryId: tax.id, changes: { importance: 5 } };
      const waiting = await project.post('/proposals', { action, reason: 'It matters' });
      await git(site.folder, 'mv', 'src/tax.js', 'src/vat.js');
      await site.commit({ 'src/vat.js': `// VAT\n${FILE}` });
      seen.movedStates = await site.states();
      seen.movedSources = (await site.read(tax)).sources;
      await project.post(`/proposals/${waiting.id}/approve`, {});

      for (const code of [EDITED.replace('ceil', 'floor'), EDITED]) {
        await site.commit({ 'src/vat.js': code });
        await site.report();
      }
      await project.patch(`/memories/${tax.id}`, { tags: ['tax'] });
      await site.report();
      [update, ...more] = await project.proposals();
      await project.post(`/proposals/${update.id}/approve`, {});
      seen.approved = await site.read(tax);
      seen.approvedStates = await site.states();

      await site.commit({ 'src/vat.js': HEAD + TAIL });
      await site.report();
      [deprecation] = await project.proposals();
      await project.post(`/proposals/${deprecation.id}/reject`, {});
      await site.commit({ 'other.txt': 'More' });
      seen.removedStates = await site.states();
      seen.proposalsAfterRejection = await project.proposals();
      seen.staleReason = (await site.read(tax)).staleReason;
      await project.post('/purge', { id: tax.id });
    });

    test('follows the code to its new place', () => {
      expect(seen.movedStates).toEqual(['moved']);
      expect(seen.movedSources).toMatchObject([{ path: 'src/vat.js', startLine: 4, endLine: 7 }]);
    });

    test('has one proposal however often the code changes', () => {
      expect(more).toEqual([]);
    });

    test('is anchored to the new code when that proposal is approved', () => {
      expect(seen.approved).toMatchObject({ staleReason: null, sources: [{ startLine: 3, endLine: 6 }] });
      expect(seen.approvedStates).toEqual(['fresh']);
    });

    test('is proposed for deprecation when the code is gone', () => {
      expect(deprecation.type).toBe('deprecate');
    });

    test('is not proposed again after a rejection', () => {
      expect(seen.proposalsAfterRejection).toEqual([]);
    });

    test('stays stale after a rejection', () => {
      expect(seen.removedStates).toEqual(['missing']);
      expect(seen.staleReason).toContain('is gone');
    });
  });

  describe('a rejected proposal about changed code', () => {
    const seen = {};
    let project, second;

    beforeAll(async () => {
      const site = await newSite();
      ({ project } = site);
      await site.add('Tax is by country', 'src/tax.js:3-6');
      const proposalsAfter = async (code) => {
        await site.commit({ 'src/tax.js': code });
        await site.report();
        return project.proposals();
      };
      const [first] = await proposalsAfter(EDITED);
      await project.post(`/proposals/${first.id}/reject`, {});
      seen.undoneAtOnce = await project.post(`/proposals/${first.id}/undo`, {});
      await project.post(`/proposals/${first.id}/reject`, {});
      seen.afterRevert = await proposalsAfter(FILE);
      [second] = await proposalsAfter(EDITED.replace('ceil', 'floor'));
      seen.undoneLater = await project.post(`/proposals/${first.id}/undo`, {});
    });

    test('is pending again when the rejection is undone', () => {
      expect(seen.undoneAtOnce).toMatchObject({ status: 'pending' });
    });

    test('does not block a proposal about a change that follows a revert', () => {
      expect(seen.afterRevert).toEqual([]);
      expect(second.evidence[1].diff).toContain('Math.floor');
    });

    test('is not brought back by an undo once its diff is out of date', async () => {
      expect(seen.undoneLater).toMatchObject({ status: 'outdated' });
      expect(await project.proposals()).toMatchObject([{ id: second.id }]);
    });
  });

  describe("a person's edit of an anchored memory", () => {
    const seen = {};
    let site, marked, reworded;

    beforeAll(async () => {
      site = await newSite();
      [marked, reworded] = [await site.add('One', 'src/tax.js:3-6'), await site.add('Two', 'src/tax.js:5')];
      await site.project.patch(`/memories/${marked.id}`, { staleReason: 'The law has changed' });
      await site.commit({ 'src/tax.js': EDITED });
      await site.report();
      await site.project.patch(`/memories/${reworded.id}`, { text: 'Tax is rounded up' });
      await site.report();
      seen.afterRewording = (await site.read(reworded)).staleReason;
      await site.commit({ 'src/tax.js': FILE });
      await site.report();
    });

    test('keeps the stale mark that it set, whatever the code does', async () => {
      expect((await site.read(marked)).staleReason).toBe('The law has changed');
    });

    test('anchors a reworded memory to the code as it then is', async () => {
      expect(seen.afterRewording).toBeNull();
      expect((await site.read(reworded)).staleReason).toContain('has changed');
    });
  });

  describe("a memory about a branch's work", () => {
    const seen = {};
    let site, added, shifted;

    beforeAll(async () => {
      const origin = await newSite();
      await origin.redate(-60);
      site = await origin.clone();
      await git(site.folder, 'checkout', '-qb', 'feature');
      await site.commit({ 'src/tax.js': `// VAT\n${EDITED}` });
      [added, shifted] = [await site.add('Rounded up', 'src/tax.js:4-7'), await site.add('Totals', 'src/tax.js:8-10')];
      await git(site.folder, 'checkout', '-q', '--detach');
      seen.unmergedStates = await site.states();
      await origin.commit({ 'other.txt': 'More' });
      await origin.report();
      seen.addedVersion = (await site.read(added)).version;
      seen.shiftedVersion = (await site.read(shifted)).version;

      // Neither state is reported, and this clone never gets the anchor's commit.
      await origin.commit({ 'src/tax.js': `// VAT\n${EDITED}` });
      await origin.commit({ 'src/tax.js': `// VAT\n${EDITED.replace('ceil', 'floor')}` });
      seen.squashed = await origin.report();
    });

    test('is not stale while the branch is unmerged', () => {
      expect(seen.unmergedStates).toEqual(['fresh', 'fresh']);
      expect(seen.addedVersion).toBe(1);
      expect(seen.shiftedVersion).toBe(1);
    });

    test('can go stale once the branch has been squashed in', async () => {
      expect(seen.squashed).toMatchObject({ stale: 1 });
      expect((await site.read(added)).staleReason).toContain('has changed');
    });
  });

  describe('a report on changed code', () => {
    const seen = {};
    let origin, tax, lost;

    beforeAll(async () => {
      origin = await newSite();
      const old = await origin.clone();
      tax = await origin.add('Tax is not rounded', 'src/tax.js:3-6');
      await old.report();
      await origin.commit({ 'src/tax.js': EDITED });
      await origin.redate(60);
      seen.shallowReport = await (await origin.clone('--depth', '1')).report();
      seen.diff = (await origin.project.proposals())[0].evidence[1].diff;

      seen.oldClone = await old.memory.json(['verify']);
      lost = await origin.project.try('POST', '/anchors/reports', {
        repository: tax.sources[0].repository,
        commit: tax.sources[0].commit,
        committedAt: tax.createdAt,
        memories: [{ id: tax.id, version: 2, anchors: [{ index: 0, state: 'fresh' }] }],
      });
    });

    test('is stored from a shallow clone', () => {
      expect(seen.shallowReport).toMatchObject({ stale: 1, branch: 'origin/main' });
      expect(seen.diff).toContain('Math.ceil');
    });

    test('is not undone by an older clone', async () => {
      expect(seen.oldClone).toMatchObject({
        results: [{ state: 'fresh' }],
        team: { status: 'behind' },
      });
      expect(lost.status).toBe(409);
      expect((await origin.read(tax)).staleReason).toContain('has changed');
    });
  });

  test('a commit that was not pushed makes nothing stale, even if the remote names no default branch', async () => {
    const origin = await newSite();
    await git(origin.folder, 'branch', '-m', 'trunk');
    const site = await origin.clone();
    await git(site.folder, 'remote', 'set-head', 'origin', '--delete');
    await site.add('Tax is by country', 'src/tax.js:3-6');
    await site.commit({ 'src/tax.js': EDITED });
    expect(await site.report()).toMatchObject({ branch: 'origin/trunk', stale: 0 });
  });

  describe('anchors to a folder, a whole file, a binary file, a huge file and an odd name', () => {
    const seen = {};
    let odd, sources, staleReason;

    beforeAll(async () => {
      odd = ' -o"d\n[é]*:1-2';
      const huge = 'a line\n'.repeat(320_000);
      const site = await newSite({ 'src/tax.js': FILE, [odd]: TAIL, 'logo.png': 'PNG\0one', 'huge.txt': huge });
      const files = ['src', 'src/tax.js', 'logo.png', 'huge.txt', `./${odd}`];
      const { id } = await site.add('All of these', ...files);
      const states = async () => (await site.memory.json(['verify'])).results[0].anchors.map(({ state }) => state);
      seen.statesAtFirst = await states();
      seen.binaryWithLines = (await site.memory(['add', '--file', 'logo.png:1', 'x'])).stderr;

      await git(site.folder, 'mv', 'src', 'lib');
      await git(site.folder, 'mv', 'logo.png', 'icon.png');
      await site.commit({ 'huge.txt': `${huge}more`, [odd]: HEAD });
      seen.statesAfterCommit = await states();
      ({ sources, staleReason } = await site.read({ id }));
    });

    test('are fresh at first', () => {
      expect(seen.statesAtFirst).toEqual(Array(5).fill('fresh'));
    });

    test('cannot name lines of the binary file', () => {
      expect(seen.binaryWithLines).toContain('name it without them');
    });

    test('tell a move from a change', () => {
      expect(seen.statesAfterCommit).toEqual(['moved', 'moved', 'moved', 'changed', 'changed']);
    });

    test('follow their files to new paths', () => {
      expect(sources.map(({ path }) => path)).toEqual(['lib', 'lib/tax.js', 'icon.png', 'huge.txt', odd]);
    });

    test('name each changed file in the stale reason', () => {
      expect(staleReason).toContain(`huge.txt has changed; ${odd} has changed`);
    });
  });

  test.each(['outside git', 'in an empty repository'])('%s, verify checks only the working tree', async (where) => {
    const site = siteAt(scratchFolder());
    if (where !== 'outside git') await git(site.folder, 'init', '-q');
    writeFiles(site.folder, { 'tax.js': FILE, 'vat.js': `\n${FILE}` });
    await site.add('Tax is by country', 'tax.js:3-6');
    rmSync(join(site.folder, 'tax.js'));
    symlinkSync('vat.js', join(site.folder, 'tax.js'));
    expect(await site.memory.json(['verify'])).toMatchObject({
      results: [{ state: 'moved', anchors: [{ now: { path: 'vat.js', startLine: 4 } }] }],
      team: { status: 'no-default-branch' },
    });
  });

  describe('a project with anchors in two repositories', () => {
    const seen = {};
    let shop, blog, file, folder, foreign;

    beforeAll(async () => {
      const remote = `example.com/acme/${uniqueName()}`;
      shop = await newSite(undefined, `https://${remote}`);
      const { project } = shop;
      blog = await newSite({ 'src/tax.js': TAIL }, `https://${remote}-blog`, project);
      [file, folder] = [await shop.add('Shop', 'src/tax.js:3-6'), await shop.add('Sources', 'src')];
      foreign = await blog.add('Blog', 'src/tax.js');
      const deleted = await project.add('Gone', { sources: [{ path: 'src/tax.js' }] });
      await project.delete(`/memories/${deleted.id}`);
      const found = async (input) => (await project.post('/anchors/memories', input)).memories.map(({ id }) => id);
      seen.inOneRepository = await found({ paths: ['src/tax.js'], repository: remote });
      seen.inBoth = await found({ paths: ['src/tax.js'], limit: 2 });
      seen.byPartOfPath = await found({ paths: ['tax.js'] });

      await shop.commit({ 'src/tax.js': EDITED });
      await shop.report();
    });

    test('finds memories by the whole path of their file', () => {
      expect(seen.inOneRepository).toEqual([file.id, folder.id]);
      expect(seen.inBoth).toEqual([foreign.id, file.id]);
      expect(seen.byPartOfPath).toEqual([]);
    });

    test('judges only the anchors of the repository that is checked', async () => {
      expect((await blog.memory.json(['verify'])).results).toMatchObject([{ id: foreign.id, state: 'fresh' }]);
      expect((await shop.read(file)).staleReason).toContain('has changed');
    });
  });

  describe('an anchor that is written over MCP', () => {
    const seen = {};
    let site, bare, bridged, sources, results, unchecked;

    beforeAll(async () => {
      site = await newSite();
      const { project } = site;
      const call = (name, args) => ({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: args } });
      const overStdio = async (...args) =>
        JSON.parse((await site.memory(['mcp', 'run'], { input: `${JSON.stringify(call(...args))}\n` })).stdout).result;
      const overHttp = async (...args) => {
        const response = await fetch(`${server.url}/mcp?project=${project.slug}`, {
          method: 'POST',
          headers: {
            authorization: `Bearer ${server.token}`,
            'content-type': 'application/json',
            accept: 'application/json, text/event-stream',
          },
          body: JSON.stringify(call(...args)),
        });
        return (await response.json()).result;
      };
      bare = (await overHttp('memory_write', { text: 'One', files: ['src/tax.js:3-6'] })).structuredContent;
      bridged = (await overStdio('memory_write', { text: 'Two', files: ['src/tax.js:3-6'] })).structuredContent;
      seen.beyondTheEnd = await overStdio('memory_update', { id: bridged.id, files: ['src/tax.js:3-99'] });
      sources = [{ path: 'src/tax.js', startLine: 3, endLine: 6 }];
      await project.post('/import', { memories: [{ text: 'Older than the file', createdAt: '2020-01-01', sources }] });
      await project.add('Outside', { sources: [{ path: '../secret' }] });
      seen.bareSources = (await site.read(bare)).sources;

      ({ results, unchecked } = await site.memory.json(['verify']));
    });

    test('is refused by the stdio bridge if its lines do not exist', () => {
      expect(seen.beyondTheEnd).toMatchObject({
        isError: true,
      });
    });

    test('has no fingerprint if it came over HTTP', () => {
      expect(seen.bareSources).toEqual([{ kind: 'file', ...sources[0] }]);
    });

    test('is left unchecked by verify where a fingerprint would be unsafe', () => {
      expect(unchecked).toHaveLength(2);
    });

    test('gets from verify the fingerprint that the bridge would take', async () => {
      expect(results.map(({ id }) => id)).toEqual([bare.id, bridged.id]);
      expect((await site.read(bare)).sources).toEqual((await site.read(bridged)).sources);
    });
  });

  describe('an ingested section whose document changes', () => {
    const seen = {};
    let site, copy, proposal;

    beforeAll(async () => {
      const guide = (day) => `# Deploys\n\nThey go out on ${day}.\n\n# Logs\n\nThey are kept for thirty days.\n`;
      site = await newSite({ 'guide.md': guide('Tuesday') });
      const ingest = () => site.memory.json(['ingest', '--commits', '0', '--no-wait']);
      await ingest();
      await site.commit({ 'guide.md': guide('Friday') });
      seen.report = await site.report();
      copy = siteAt(site.folder);
      await copy.project.post('/import', { memories: (await site.project.get('/export')).memories });
      [proposal] = await site.project.proposals();
      await site.project.post(`/proposals/${proposal.id}/approve`, {});

      await site.commit({ 'guide.md': guide('Tuesday') });
      seen.secondIngest = await ingest();
    });

    test('is proposed with the new text', () => {
      expect(seen.report).toMatchObject({ stale: 1 });
      expect(proposal.action.changes.text).toBe('# Deploys\n\nThey go out on Friday.');
    });

    test('is still updated by ingest after that proposal is approved', async () => {
      expect(seen.secondIngest).toMatchObject({ updated: 1, unchanged: 1 });
      expect((await site.read({ id: proposal.memoryIds[0] })).text).toContain('Tuesday');
    });

    test('keeps its anchor through an export and an import', async () => {
      expect(await copy.report()).toMatchObject({ cleared: 1 });
    });
  });
});
