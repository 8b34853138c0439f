import { apiOf, behaviour, shared } from '../support/api.js';
import { connected } from '../support/connected.js';
import { examplesOf } from '../support/github.js';
import { loopOf, routedRun } from '../support/loops.js';
import { scripted } from '../support/model-endpoint.js';
import { cliFor, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const NAME = 'reviewer_drift_detection';

behaviour(NAME, () => {
  describe('for a pull request that is opened', () => {
    const seen = {};
    let boundary, output, proposalIds, again;

    beforeAll(async () => {
      const { github, project, send } = await connected('codertocat/hello-world', {
        'src/ui/page.js': 'show();\n',
        'src/db/rows.js': 'read();\n',
      });
      [boundary] = await project.addAll([{ text: 'src/ui must not import src/db.', sources: [{ path: 'src/ui' }] }]);
      writeFiles(github.folder, {
        'src/ui/page.js': "show();\nimport '../db/rows.js';\n",
        'src/mail/send.js': 'send();\n',
      });
      await git(github.folder, 'add', '-A');
      const { stdout: diff } = await git(github.folder, 'diff', '--cached');
      github.answer = ({ headers }) => (headers.accept?.includes('diff') ? [200, diff] : undefined);
      const loop = loopOf(project, NAME);
      await loop.enable();
      await send(
        'pull_request',
        examplesOf('pull_request').find(({ action, number }) => action === 'opened' && number === 2),
      );

      ({ output, proposalIds } = await routedRun(api, loop));
      seen.proposedMemory = (await project.get(`/proposals/${proposalIds[0]}`)).action.memory;

      await project.post(`/proposals/${proposalIds[0]}/reject`, {});
      again = await loop.run({ payload: { diff: diff.replaceAll('send.js', 'post.js') } });
    });

    test('reports the line of its diff that breaks a remembered rule', () => {
      expect(output.findings[0]).toMatchObject({
        kind: 'import_boundary',
        file: 'src/ui/page.js',
        line: 2,
        memoryId: boundary.id,
      });
      expect(output).toMatchObject({
        method: 'rules',
        report: expect.stringContaining('`src/ui/page.js:2`'),
        comment: { reason: 'blocked_by_mode' },
      });
    });

    test('proposes a memory of its new module', () => {
      expect(seen.proposedMemory).toMatchObject({
        type: 'architecture',
        sources: [{ path: 'src/mail' }],
      });
    });

    test('does not propose that module again after a rejection', () => {
      expect(again.output.findings).toContainEqual(expect.objectContaining({ kind: 'architecture_drift' }));
      expect(again.output.proposals).toEqual([]);
    });
  });

  describe('without a repository', () => {
    let project, ban, advice, loop, diff, output;

    beforeAll(async () => {
      project = api.project();
      [ban, advice] = await project.addAll([
        'Use date-fns instead of moment.',
        { text: 'Handlers stay thin.', type: 'convention' },
        { text: 'Never use `run()`.', type: 'task', sources: [{ path: 'a.js' }] },
      ]);
      loop = loopOf(project, NAME);
      await loop.post('budget', { tokens: 10_000 });
      const findings = [{ file: 'a.js', line: 1, memoryId: advice.id, quote: 'Handlers stay thin', why: 'It is not' }];
      diff = "--- a/a.js\n+++ b/a.js\n@@ -0,0 +1,2 @@\n+import moment from 'moment';\n+run();\n";
      ({ output } = await loop.run({ payload: { diff, pullRequest: { title: scripted({ findings }) } } }));
    });

    test("adds a model's findings to those of the rules", () => {
      expect(output).toMatchObject({ method: 'llm', report: expect.stringContaining('memory repos connect') });
      expect(output.findings).toMatchObject([
        { memoryId: ban.id },
        { memoryId: advice.id, byModel: true },
        { kind: 'missing_tests' },
      ]);
    });

    test('reads a diff from standard input', async () => {
      const memory = cliFor(shared[globalThis.MODE], { MEMORY_PROJECT: project.slug });
      const piped = await memory.json(['loops', 'run', NAME, '--diff', '-'], {
        input: `\ufeff${diff.replaceAll('\n', '\r\n')}`,
      });
      expect(piped.output.findings).toMatchObject([{ memoryId: ban.id, file: 'a.js' }, { kind: 'missing_tests' }]);
    });

    test('fails a run whose text is not a diff', async () => {
      expect(await loop.run({ payload: { diff: 'Some words' } })).toMatchObject({
        status: 'failed',
        error: expect.stringContaining('not a unified diff'),
      });
    });

    test('refuses a run with nothing to review', async () => {
      expect((await project.try('POST', `/loops/${NAME}/runs`, {})).body.detail).toContain('nothing to review');
    });
  });

  test('loops that can do without the repository still run when it cannot be fetched', async () => {
    const { github, project } = await connected();
    github.stop();
    const payloads = {
      [NAME]: { diff: '--- a/a.js\n+++ b/a.js\n@@ -0,0 +1 @@\n+run();\n' },
      agent_ready_issue_triage: { title: 'The total is rounded wrongly' },
      context_pack_refresh: {},
      ci_failure_triage: { log: 'npm ERR! code ERESOLVE' },
    };
    const runs = Object.entries(payloads).map(([name, payload]) => loopOf(project, name).run({ payload }));
    for (const run of await Promise.all(runs))
      expect(run).toMatchObject({ status: 'succeeded', output: { report: expect.stringContaining('cannot fetch') } });
  });
});
