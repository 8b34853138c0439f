import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { apiOf, behaviour, NOTES } from '../support/api.js';
import { deploy, IN_TWO } from '../support/deployment.js';
import { startGitHub } from '../support/github.js';
import { decisionOf, loopOf, untilStatus } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { startTemporal } from '../support/stores.js';

behaviour('loops across restarts', () => {
  const announced = [];
  let deployment, temporal, github, slack, settings;

  beforeAll(async () => {
    slack = createServer(async (request, response) => response.end(announced.push(await json(request)) && 'ok')).listen(
      0,
      '127.0.0.1',
    );
    await once(slack, 'listening');
    github = await startGitHub();
    // Embedded mode has its own, which dies with it.
    temporal = globalThis.MODE === 'cluster' ? await startTemporal(process.env.TEST_TEMPORAL) : undefined;
    settings = {
      MEMORY_EMBEDDING_MODEL: 'off',
      MEMORY_LOOP_COALESCE_SECONDS: '0',
      MEMORY_APPROVAL_WEBHOOK_URL: `http://127.0.0.1:${slack.address().port}`,
      ...(temporal && { TEMPORAL_ADDRESS: temporal.address }),
    };
    deployment = await deploy(globalThis.MODE, settings, IN_TWO);
  });
  afterAll(async () => {
    await deployment.remove();
    await temporal?.stop();
    github.stop();
    slack.close();
  });

  test('a run that waits for approval survives SIGKILL of everything, and then acts exactly once', async () => {
    const api = apiOf(deployment);
    const project = api.project();
    await project.addAll(NOTES);
    await project.post('/repositories', { url: github.url, token: github.token });
    const loop = loopOf(project, 'memory_eval');
    await loop.enable({ mode: 'draft_output' });
    const run = await loop.run({ fetch: { kind: 'issue', number: 1 } });
    expect(run.status).toBe('waiting_for_approval');
    expect((await eventually(() => announced[0])).text).toContain(`comment on ${github.remote}#1`);

    await deployment.stop('SIGKILL');
    await temporal?.stop();
    await temporal?.start();
    // Also with a new retriever, and approvals that expire at once.
    await deployment.start({ MEMORY_EMBEDDING_MODEL: '', MEMORY_APPROVAL_HOURS: '0.0005' });
    expect((await api.get(`/v1/loops/runs/${run.id}`)).status).toBe('waiting_for_approval');
    expect(github.comments).toEqual([]);
    await api.post(`/v1/loops/approvals/${run.approvals[0].id}/approve`, {});
    const { traces } = await untilStatus(api, run.id, 'succeeded');
    expect(github.comments).toHaveLength(1);
    expect(traces.filter(({ type }) => type === 'step' || type === 'action').map(({ type }) => type)).toEqual([
      'step',
      'step',
      'action',
    ]);

    const { id } = await api.post(`/v1/loops/runs/${run.id}/replay`, {});
    expect(await untilStatus(api, id, 'blocked')).toMatchObject({
      blockedReasons: ['approval_expired'],
      approvals: [{ status: 'expired' }],
    });
    expect(github.comments).toHaveLength(1);

    await project.indexed();
    await loop.enable();
    await eventually(async () => (await loop.runs()).some(({ triggerType }) => triggerType === 'retriever_changed'));
  });

  test('a loop can be enabled for all projects; the kill switch stops its routed runs, and no manual one', async () => {
    const api = apiOf(deployment);
    const [project, other] = [api.project(), api.project()];
    const route = async () =>
      decisionOf(await other.post('/loop-triggers', { type: 'memory_changed' }), 'memory_hygiene');
    await loopOf(project).enable({ scope: 'all' });
    await untilStatus(api, (await route()).runId, 'succeeded');

    await api.post('/v1/loops/kill-switch', { enabled: true, reason: 'Too noisy' });
    expect((await route()).skippedReasons).toEqual(['kill_switch']);
    expect((await loopOf(other).run()).status).toBe('succeeded');
    const agent = await api.issue({ kind: 'agent', globalRole: 'admin' });
    expect((await agent.try('POST', '/v1/loops/kill-switch', { enabled: false })).status).toBe(403);
    expect(await agent.get('/v1/loops/kill-switch')).toMatchObject({ enabled: true, audit: [{ reason: 'Too noisy' }] });

    await deployment.stop();
    expect(await deployment.dump()).not.toContain(github.token);
  });
});
