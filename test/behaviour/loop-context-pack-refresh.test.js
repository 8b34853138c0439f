import { apiOf, behaviour } from '../support/api.js';
import { connected } from '../support/connected.js';
import { loopOf, routedRun } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { git, writeFiles } from '../support/shell.js';

const api = apiOf();
const manifest = (test) =>
  String.fromCharCode(0xfeff) + JSON.stringify({ scripts: { test } }, null, 2).replaceAll('\n', '\r\n');

behaviour('context_pack_refresh', () => {
  describe('in a repository whose files change', () => {
    const seen = {};
    let loop, first, ids, npmId, styleId, second;

    beforeAll(async () => {
      const { github, project, memory, send } = await connected(undefined, {
        'package.json': manifest('jest'),
        'Cargo.toml': '[package',
        Makefile: 'lint:\n\teslint .\n',
        '.editorconfig': 'root = true\n',
        'src/cart/cart.js': 'export const cart = [];\n',
      });
      const commit = async (files) => {
        writeFiles(github.folder, files);
        await git(github.folder, 'add', '-A');
        await git(github.folder, 'commit', '-qm', 'Change');
      };
      loop = loopOf(project, 'context_pack_refresh');
      await eventually(async () => (await project.get('/repositories')).repositories[0].head);
      await loop.enable();
      await commit({ 'AGENTS.md': '- Never use `var`.\n' });
      await send('push', {
        ref: 'refs/heads/main',
        repository: { full_name: github.remote.split('/').slice(1).join('/'), default_branch: 'main' },
      });
      first = await routedRun(api, loop);
      await loop.post('disable');
      ids = Object.fromEntries(first.output.proposals.map(({ key, id }) => [key, id]));

      seen.repeatedProposals = (await loop.run()).output.proposals;

      await memory.json(['proposals', 'edit', ids['commands:Makefile'], '--text', 'Lint with make']);
      const approve = (key) => project.post(`/proposals/${ids[key]}/approve`, {});
      [[npmId], [styleId]] = [(await approve('commands:package.json')).memoryIds, (await approve('style')).memoryIds];
      const [makeId] = (await approve('commands:Makefile')).memoryIds;
      seen.editedSummary = (await project.get(`/memories/${makeId}`)).summary;
      await project.post(`/proposals/${ids.modules}/reject`, {});
      seen.sources = (await project.get(`/memories/${npmId}`)).sources;
      await commit({ 'src/cart/more.js': 'export const more = 1;\n' });
      await project.indexed();
      second = await loop.run();

      await git(github.folder, 'rm', '-q', '.editorconfig');
      await commit({ 'package.json': manifest('vitest') });
    });

    test('is started by a pushed document', () => {
      expect(first).toMatchObject({
        triggerType: 'repo_docs_changed',
        output: { unreadable: [{ path: 'Cargo.toml' }] },
      });
    });

    test('proposes a fact for each source that it can read', () => {
      // The rules are proposed only if this run was quicker than the ingest of their document.
      expect(
        Object.keys(ids)
          .filter((key) => key !== 'rules:AGENTS.md')
          .sort(),
      ).toEqual(['commands:Makefile', 'commands:package.json', 'modules', 'style']);
    });

    test('does not propose a pending fact again', () => {
      expect(seen.repeatedProposals).toEqual([]);
    });

    test('lets a person reword a fact before approving it', () => {
      expect(seen.editedSummary).toBe('Lint with make');
    });

    test('anchors a fact to its lines', () => {
      expect(seen.sources).toMatchObject([{ path: 'package.json', startLine: 2, fingerprint: expect.any(String) }]);
    });

    test('does not propose a decided fact again', () => {
      expect(second.output).toMatchObject({
        proposals: [],
        packDiff: { addedMemoryIds: expect.arrayContaining([npmId]) },
      });
    });

    test('proposes to update or deprecate a fact whose file has changed', async () => {
      expect((await loop.run()).output).toMatchObject({
        proposals: [
          { action: { type: 'update', memoryId: npmId, changes: { text: expect.stringContaining('vitest') } } },
          { action: { type: 'deprecate', memoryId: styleId } },
        ],
        staleWarnings: [{ memoryId: styleId }],
      });
    });
  });

  test('without a repository it says how to connect one', async () => {
    const project = api.project();
    await project.addAll(['Deploys go out on Tuesdays']);
    expect((await loopOf(project, 'context_pack_refresh').run()).output.report).toContain('memory repos connect');
  });
});
