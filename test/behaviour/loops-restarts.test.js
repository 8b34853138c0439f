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
    // Embedded mode runs its own Temporal, which dies with the server.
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

  describe('a run that waits for approval while every process is killed', () => {
    const seen = {};
    let project, loop, run, traces;

    beforeAll(async () => {
      const api = apiOf(deployment);
      project = api.project();
      await project.addAll(NOTES);
      await project.post('/repositories', { url: github.url, token: github.token });
      loop = loopOf(project, 'memory_eval');
      await loop.enable({ mode: 'draft_output' });
      run = await loop.run({ fetch: { kind: 'issue', number: 1 } });
      seen.announcement = (await eventually(() => announced[0])).text;

      await deployment.stop('SIGKILL');
      await temporal?.stop();
      await temporal?.start();
      // The new start also has another retriever, and approvals that expire at once.
      await deployment.start({ MEMORY_EMBEDDING_MODEL: '', MEMORY_APPROVAL_HOURS: '0.0005' });
      seen.statusAfterRestart = (await api.get(`/v1/loops/runs/${run.id}`)).status;
      seen.commentsAfterRestart = [...github.comments];
      await api.post(`/v1/loops/approvals/${run.approvals[0].id}/approve`, {});
      ({ traces } = await untilStatus(api, run.id, 'succeeded'));
      seen.commentsAfterApproval = [...github.comments];

      const { id } = await api.post(`/v1/loops/runs/${run.id}/replay`, {});
      seen.replay = await untilStatus(api, id, 'blocked');
      seen.commentsAfterReplay = [...github.comments];
    });

    test('was announced when it began to wait', () => {
      expect(run.status).toBe('waiting_for_approval');
      expect(seen.announcement).toContain(`comment on ${github.remote}#1`);
    });

    test('still waits after the restart', () => {
      expect(seen.statusAfterRestart).toBe('waiting_for_approval');
      expect(seen.commentsAfterRestart).toEqual([]);
    });

    test('acts exactly once when it is approved', () => {
      expect(seen.commentsAfterApproval).toHaveLength(1);
      expect(traces.filter(({ type }) => type === 'step' || type === 'action').map(({ type }) => type)).toEqual([
        'step',
        'step',
        'action',
      ]);
    });

    test('posts nothing in a replay whose approval expires', () => {
      expect(seen.replay).toMatchObject({
        blockedReasons: ['approval_expired'],
        approvals: [{ status: 'expired' }],
      });
      expect(seen.commentsAfterReplay).toHaveLength(1);
    });

    test('is followed by a run for the retriever that changed at the restart', async () => {
      await project.indexed();
      await loop.enable();
      await eventually(async () => (await loop.runs()).some(({ triggerType }) => triggerType === 'retriever_changed'));
    });
  });

  describe('the kill switch, with a loop that is enabled for all projects', () => {
    const seen = {};

    beforeAll(async () => {
      const api = apiOf(deployment);
      const [project, other] = [api.project(), api.project()];
      const route = async () =>
        decisionOf(await other.post('/loop-triggers', { type: 'memory_changed' }), 'memory_hygiene');
      await loopOf(project).enable({ scope: 'all' });
      await untilStatus(api, (await route()).runId, 'succeeded');

      await api.post('/v1/loops/kill-switch', { enabled: true, reason: 'Too noisy' });
      seen.skippedReasons = (await route()).skippedReasons;
      seen.manualStatus = (await loopOf(other).run()).status;
      const agent = await api.issue({ kind: 'agent', globalRole: 'admin' });
      seen.agentStatus = (await agent.try('POST', '/v1/loops/kill-switch', { enabled: false })).status;
      seen.state = await agent.get('/v1/loops/kill-switch');
    });

    test('stops the runs that triggers would start', () => {
      expect(seen.skippedReasons).toEqual(['kill_switch']);
    });

    test('does not stop a manual run', () => {
      expect(seen.manualStatus).toBe('succeeded');
    });

    test('cannot be turned off by an agent', () => {
      expect(seen.agentStatus).toBe(403);
    });

    test('keeps its reason in its audit trail', () => {
      expect(seen.state).toMatchObject({ enabled: true, audit: [{ reason: 'Too noisy' }] });
    });
  });

  test("a repository's token is not stored in the clear", async () => {
    await apiOf(deployment).project().post('/repositories', { url: github.url, token: github.token });
    await deployment.stop();
    expect(await deployment.dump()).not.toContain(github.token);
  });
});
