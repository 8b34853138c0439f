import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { apiOf, describeIn } from '../support/api.js';
import { deploy } from '../support/deployment.js';
import { loopOf } from '../support/loops.js';
import { eventually, ROOT, run, scratchFolder } from '../support/processes.js';
import { writeFiles } from '../support/shell.js';

const HISTORIES = join(ROOT, 'test/histories');

test('the workflow replays its saved histories, and rejects an altered one', async () => {
  Runtime.install({ logger: new DefaultLogger('ERROR'), shutdownSignals: [] });
  const texts = readdirSync(HISTORIES).map((name) => [name, readFileSync(join(HISTORIES, name), 'utf8')]);
  texts.push(['altered', texts[0][1].replace('"runStep"', '"anotherStep"')]);
  const histories = texts.map(([workflowId, text]) => ({ workflowId, history: JSON.parse(text) }));
  const workflowBundle = { codePath: join(ROOT, 'dist/server/workflows.cjs') };
  const failed = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories))
    if (error) failed.push(workflowId);
  expect(histories).toHaveLength(6);
  expect(failed).toEqual(['altered']);
});

describeIn('cluster', "embedded mode's Temporal", () => {
  describe('that is missing at first', () => {
    const seen = {};
    let advice;

    beforeAll(async () => {
      const tools = scratchFolder();
      writeFiles(tools, { micromamba: '#!/bin/sh\necho "no network" >&2\nexit 1\n' });
      chmodSync(join(tools, 'micromamba'), 0o755);
      symlinkSync('/bin/cat', join(tools, 'cat'));
      const deployment = await deploy('embedded', { PATH: tools, MEMORY_EMBEDDING_MODEL: 'off' });
      const children = async () =>
        (await run('pgrep', ['-f', `^${tools}/temporal server`])).stdout.split('\n').filter(Boolean).map(Number);
      try {
        const api = apiOf(deployment);
        const project = api.project();
        await project.add('Nothing here needs Temporal');
        seen.hasTools = existsSync(join(deployment.home, 'tools'));
        advice = expect.stringMatching(/no network.*Install its CLI/);
        seen.failedRun = await loopOf(project).run();
        seen.capability = (await api.get('/v1/capabilities')).features.loops;

        symlinkSync(process.env.TEST_TEMPORAL, join(tools, 'temporal'));
        await deployment.restart();
        seen.childrenAtStart = await children();
        seen.statusOnceInstalled = (await loopOf(project).run()).status;
        process.kill((await children())[0], 'SIGKILL');
        seen.statusAfterKill = (await loopOf(project).run()).status;

        await deployment.stop('SIGKILL');
        await eventually(async () => (await children()).length === 0);
      } finally {
        await deployment.remove();
      }
    });

    test('is not installed or started before a loop runs', () => {
      expect(seen.hasTools).toBe(false);
      expect(seen.childrenAtStart).toEqual([]);
    });

    test('fails a run with advice on what to install', () => {
      expect(seen.failedRun).toMatchObject({ status: 'failed', error: advice });
      expect(seen.capability).toEqual({ available: false, reason: advice });
    });

    test('runs a loop once it is installed', () => {
      expect(seen.statusOnceInstalled).toBe('succeeded');
    });

    test('is started again if it dies', () => {
      expect(seen.statusAfterKill).toBe('succeeded');
    });
  });
});
