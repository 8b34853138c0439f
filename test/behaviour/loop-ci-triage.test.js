import { join } from 'node:path';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { connected } from '../support/connected.js';
import { examplesOf } from '../support/github.js';
import { loopOf, routedRun } from '../support/loops.js';
import { scripted } from '../support/model-endpoint.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const LOOP = 'ci_failure_triage';
const EXIT = '##[error]Process completed with exit code 1.';

behaviour('ci_failure_triage', () => {
  describe('for a test that fails in three runs of CI', () => {
    const seen = {};
    let broken, mended, again, log, note, loop, first, payload, second;

    beforeAll(async () => {
      const name = `acme/${uniqueName()}`;
      const { github, project, send } = await connected(name, { 'src/tax.js': 'round' });
      const commit = async (subject) => {
        writeFiles(github.folder, { 'src/tax.js': subject });
        await git(github.folder, 'commit', '-qam', subject);
        return (await git(github.folder, 'rev-parse', 'HEAD')).stdout.trim();
      };
      [broken, mended, again] = [await commit('Floor'), await commit('Round half up'), await commit('Floor again')];
      const runOf = (id, head_sha, more) => ({
        ...examplesOf('workflow_run')[0].workflow_run,
        id,
        head_sha,
        name: 'CI',
        head_branch: 'main',
        conclusion: 'failure',
        run_attempt: 1,
        ...more,
      });
      log = ['● roundTax › rounds up', '  expect(received).toBe(expected)', '  at /w/src/tax.js:1:1', EXIT].join('\n');
      const passed = [runOf(8, mended), runOf(9, broken, { name: 'Lint' })];
      github.answer = ({ url }) => {
        const { pathname, searchParams } = new URL(url, github.origin);
        const sha = searchParams.get('head_sha');
        const jobs = [{ id: 1, conclusion: 'failure', run_attempt: 1 }];
        if (pathname.endsWith('/runs/7')) return [200, runOf(7, broken)];
        if (pathname.endsWith('/runs/7/jobs')) return [200, { total_count: 1, jobs }];
        if (pathname.endsWith('/runs'))
          return [200, { workflow_runs: passed.filter((run) => !sha || run.head_sha === sha) }];
        if (pathname === '/signed/1') return [200, log];
      };
      [note] = await project.addAll(['When roundTax fails, the rate is in cents', 'A failed test blocks a release']);
      loop = loopOf(project, LOOP);
      await loop.enable({ mode: 'suggest_only' });
      await send('workflow_run', {
        action: 'completed',
        workflow_run: runOf(7, broken),
        repository: { full_name: name },
      });

      first = await routedRun(api, loop);
      payload = { log, ciRun: { id: 10, name: 'CI', commit: again, branch: 'main' } };
      second = (await loop.run({ payload })).output;
      seen.proposals = (await project.get('/proposals')).proposals;

      passed.push(runOf(10, again, { run_attempt: 2 }));
    });

    test("fetches the first run's log and classifies the failure", () => {
      expect(first.output).toMatchObject({
        classification: 'regression',
        confidence: 'high',
        method: 'rules',
        missing: [],
        excerpt: { startLine: 1, endLine: 4, text: log },
        tests: [{ name: 'roundTax › rounds up' }],
        files: [{ path: 'src/tax.js', line: 1 }],
        memories: [{ memoryId: note.id }],
      });
    });

    test('names the commit that fixed the earlier failure', () => {
      expect(second.earlier).toMatchObject([{ runId: first.id, fix: { commits: [{ id: mended }] } }]);
      expect(second.report).toContain('Round half up');
    });

    test('proposes one task for both failures', () => {
      expect(seen.proposals).toMatchObject([
        {
          id: second.proposals[0].id,
          action: { memory: { type: 'task', text: expect.stringContaining('src/tax.js:1') } },
        },
      ]);
    });

    test('calls the failure flaky once the same commit has passed', async () => {
      expect((await loop.run({ payload })).output).toMatchObject({ classification: 'flaky', proposals: [] });
    });
  });

  describe('for a log of many megabytes', () => {
    let output;

    beforeAll(async () => {
      const project = api.project();
      await project.addAll(['Releases are on Tuesdays']);
      const key = ['BEGIN', 'END'].map((word) => `-----${word} PRIVATE KEY-----`).join(`\n${'c2VjcmV0'.repeat(8)}\n`);
      const noise = `\x1b[32m 1%\r100% ${'.'.repeat(80)}\0\xff\n`.repeat(15_000);
      const folder = await createRepository();
      writeFiles(folder, { 'ci.log': Buffer.from(`${noise}${key}\nnpm ERR! code ERESOLVE\n${EXIT}\n`, 'latin1') });
      const memory = cliFor(shared[globalThis.MODE], { MEMORY_PROJECT: project.slug });
      ({ output } = await memory.json(['loops', 'run', LOOP, '--dry-run', '--log', join(folder, 'ci.log')]));
    });

    test("keeps the log's line numbers", () => {
      expect(output).toMatchObject({
        classification: 'dependency',
        cause: { line: 15_004 },
        excerpt: { endLine: 15_005 },
        proposals: [],
        missing: [expect.stringContaining('memory repos connect')],
      });
    });

    test("leaves the log's secret out of the result", () => {
      expect(JSON.stringify(output)).not.toContain('c2VjcmV0');
    });
  });

  test('refuses a log that is empty or too large', async () => {
    const project = api.project();
    await project.addAll(['Releases are on Tuesdays']);
    const refusal = async (payload) =>
      (await api.try('POST', `/v1/projects/${project.slug}/loops/${LOOP}/runs`, { payload })).body;
    expect(await refusal({ log: ' \n' })).toMatchObject({
      code: 'invalid_input',
      detail: expect.stringContaining('--log'),
    });
    if (globalThis.MODE === 'embedded')
      expect(await refusal({ log: 'a'.repeat(33 * 2 ** 20) })).toMatchObject({
        code: 'too_large',
        detail: expect.stringContaining('a CI log may be at most 25 MB'),
      });
  });

  test('with a budget, a model classifies what the rules cannot', async () => {
    const project = api.project();
    await project.addAll(['Releases are on Tuesdays']);
    const loop = loopOf(project, LOOP);
    await loop.post('budget', { tokens: 5000 });
    const answer = {
      classification: 'environmental',
      explanation: 'No licence is free.',
      quote: 'all seats are taken',
    };
    const { output } = await loop.run({ payload: { log: `${scripted(answer)}\nall seats are taken\n${EXIT}` } });
    expect(output).toMatchObject({ classification: 'environmental', method: 'llm', evidence: [{ line: 2 }] });
  });
});
