import { apiOf, behaviour, uniqueName } from '../support/api.js';
import { connected } from '../support/connected.js';
import { deliver, examplesOf } from '../support/github.js';
import { decisionOf, loopOf, untilStatus, withUntidyMemories } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { git, writeFiles } from '../support/shell.js';

const api = apiOf();

behaviour('loops and GitHub', () => {
  describe('a report for an issue', () => {
    const seen = {};
    let github, project, memory, suggesting, run, id, proposedAction, done;

    beforeAll(async () => {
      ({ github, project, memory } = await connected());
      await withUntidyMemories(project);
      github.comments.push({ body: 'a' }, { body: 'b' }, { body: 'c' });
      const loop = loopOf(project);
      const payload = { approved: true, mode: 'autonomous_safe', explicitUserApproval: true };
      suggesting = await loop.run({ payload, fetch: { kind: 'issue', number: 1 } });

      await loop.enable({ mode: 'draft_output' });
      await loop.post('pause', { until: '2999-01-01' });
      run = await memory.json([
        'loops',
        'run',
        'memory_hygiene',
        '--issue',
        '1',
        '--trigger-payload',
        JSON.stringify(payload),
      ]);
      [{ id, proposedAction }] = run.approvals;
      await memory.json(['loops', 'edit-approval', id, '--proposed-action', '{"body": "Two notes conflict."}']);
      seen.commentsBeforeApproval = [...github.comments];

      github.answer = ({ method, url }, usual) =>
        method === 'POST' && url.endsWith('/comments') ? usual() && [502, { message: 'Bad Gateway' }] : undefined;
      await memory.json(['loops', 'approve', id]);
      done = await untilStatus(api, run.id, 'succeeded');
    });

    test('is not posted in suggest_only mode, whatever the payload claims', () => {
      expect(suggesting).toMatchObject({
        status: 'succeeded',
        approvals: [],
        output: { comment: { reason: 'blocked_by_mode' } },
      });
    });

    test('waits for approval in draft_output mode', () => {
      expect(run).toMatchObject({
        status: 'waiting_for_approval',
        trigger: { trust: 'medium', payload: { issue: { number: 1 } } },
      });
      expect(proposedAction.body).toContain('Never run vacuum');
      expect(seen.commentsBeforeApproval).toHaveLength(3);
    });

    test("is posted once, as edited, even if GitHub's reply is lost", () => {
      expect(github.comments.slice(3)).toMatchObject([
        { body: expect.stringMatching(/^Two notes conflict.\n/), html_url: done.approvals[0].result.url },
      ]);
    });

    test("has its approval, retry and action in the run's timeline", () => {
      expect(done.traces.map(({ type }) => type)).toEqual(expect.arrayContaining(['approval', 'retry', 'action']));
    });
  });

  describe('a comment that waits for approval', () => {
    const seen = {};
    let github, project;

    beforeAll(async () => {
      ({ github, project } = await connected());
      const loop = loopOf(project, 'memory_eval');
      await loop.enable({ mode: 'draft_output' });
      const payload = { issue: { number: 1 } };
      const routing = await project.post('/loop-triggers', { type: 'schedule', payload });
      const [rejected, cancelled] = await Promise.all([loop.run({ payload }), loop.run({ payload })]);
      const routed = await untilStatus(api, decisionOf(routing, 'memory_eval').runId, 'waiting_for_approval');
      const decide = (run, verb) => api.try('POST', `/v1/loops/approvals/${run.approvals[0].id}/${verb}`, {});

      await decide(rejected, 'reject');
      seen.rejectedReasons = (await untilStatus(api, rejected.id, 'blocked')).blockedReasons;
      seen.cancelledApprovals = (await api.post(`/v1/loops/runs/${cancelled.id}/cancel`, {})).approvals;
      seen.lateApprovalStatus = (await decide(cancelled, 'approve')).status;
      github.answer = async () => {
        github.answer = () => undefined;
        await loop.post('disable');
        return [502, { message: 'Bad Gateway' }];
      };
      await decide(routed, 'approve');
      seen.routedRun = await untilStatus(api, routed.id, 'blocked');
    });

    test('blocks its run when it is rejected', () => {
      expect(seen.rejectedReasons).toEqual(['approval_rejected']);
    });

    test('cannot be approved once its run is cancelled', () => {
      expect(seen.cancelledApprovals).toMatchObject([{ status: 'cancelled' }]);
      expect(seen.lateApprovalStatus).toBe(409);
    });

    test('is not retried once its loop is disabled', () => {
      expect(seen.routedRun).toMatchObject({
        blockedReasons: ['loop_not_enabled'],
        approvals: [{ status: 'not_carried_out', failure: expect.stringContaining('loop_not_enabled') }],
      });
    });

    test('is not posted in any of these cases', () => {
      expect(github.comments).toEqual([]);
    });
  });

  test('an action that meets a rate limit waits until the limit ends', async () => {
    const { github, project } = await connected();
    const loop = loopOf(project, 'memory_eval');
    await loop.enable({ mode: 'draft_output' });
    const run = await loop.run({ payload: { issue: { number: 1 } } });
    const tries = [];
    github.answer = ({ url }) => {
      if (!url.includes('/comments')) return undefined;
      tries.push(Date.now());
      return tries.length === 1 ? [429, { message: 'Rate limit exceeded' }, { 'retry-after': '5' }] : undefined;
    };
    await api.post(`/v1/loops/approvals/${run.approvals[0].id}/approve`, {});
    await untilStatus(api, run.id, 'succeeded');
    expect(tries[1] - tries[0]).toBeGreaterThanOrEqual(5000);
  });

  describe('a webhook delivery', () => {
    const seen = {};
    let send, triggers, webhookUrl, opened;

    beforeAll(async () => {
      ({ send, triggers, webhookUrl } = await connected('Codertocat/Hello-World'));
      opened = examplesOf('issues').find(({ action }) => action === 'opened');
      seen.wrongSecret = (await deliver(webhookUrl, 'another secret', 'issues', opened)).status;
      seen.unsigned = (await fetch(webhookUrl, { method: 'POST', body: '{}' })).status;
      seen.unknownAddress = (await deliver(`${webhookUrl}x`, 'secret', 'issues', opened)).status;
      seen.notJson = (await send('issues', 'not JSON')).status;

      seen.firstDelivery = await (await send('issues', opened, 'one')).json();
      seen.secondDelivery = await (await send('issues', opened, 'one')).json();
      const fromFork = structuredClone(examplesOf('pull_request').find(({ action }) => action === 'opened'));
      fromFork.pull_request.head.repo.id++;
      await send('pull_request', `payload=${encodeURIComponent(JSON.stringify(fromFork))}`);
      await send('issues', { ...opened, repository: { full_name: 'Codertocat/Other' } });
      seen.ping = (await send('ping', examplesOf('ping')[0])).status;
    });

    test('is refused without a valid signature', () => {
      expect(seen.wrongSecret).toBe(401);
      expect(seen.unsigned).toBe(401);
    });

    test('is refused at an unknown address', () => {
      expect(seen.unknownAddress).toBe(404);
    });

    test('is refused if it is not JSON', () => {
      expect(seen.notJson).toBe(400);
    });

    test('is routed once if it arrives twice', () => {
      expect(seen.firstDelivery).toEqual({
        triggers: ['issue_created'],
        duplicate: false,
      });
      expect(seen.secondDelivery).toMatchObject({ duplicate: true });
    });

    test('is accepted if it is a ping', () => {
      expect(seen.ping).toBe(202);
    });

    test('gives a trigger only for this repository, with low trust for a fork', async () => {
      expect(await triggers()).toMatchObject([
        { type: 'pull_request_opened', trust: 'low', source: 'github' },
        { type: 'issue_created', trust: 'medium', payload: { issue: { title: opened.issue.title } } },
      ]);
    });
  });

  describe('a connected repository', () => {
    const seen = {};
    let github, project, memory, send, triggers;

    beforeAll(async () => {
      const name = `acme/${uniqueName()}`;
      const code = 'export function tax(cents) {\n  return Math.round(cents * rate);\n}\n';
      ({ github, project, memory, send, triggers } = await connected(name, {
        'tax.ts': code,
        'AGENTS.md': 'Be brief.',
      }));
      await git(github.folder, 'remote', 'add', 'origin', github.url);
      const { id } = await memory.json(['add', '--file', 'tax.ts:1-3', 'Tax is rounded half up'], {
        cwd: github.folder,
      });
      await eventually(async () => (await memory.json(['repos'])).repositories[0].head);
      seen.listing = JSON.stringify(await project.get('/repositories'));
      seen.instructions = (await project.post('/loops/memory_eval/context-pack', {})).instructions;

      writeFiles(github.folder, { 'tax.ts': code.replace('round', 'floor'), 'AGENTS.md': 'Be briefer.' });
      await git(github.folder, 'commit', '-qam', 'Round down');
      await send('push', { ref: 'refs/heads/main', repository: { full_name: name, default_branch: 'main' } });
      seen.trigger = await eventually(async () => (await triggers())[0]);
      seen.staleReason = await eventually(async () => (await project.get(`/memories/${id}`)).staleReason);

      await project.post('/repositories', { url: github.url, token: 'expired' });
      seen.failure = await eventually(async () => (await project.get('/repositories')).repositories[0].failure);
      await memory.json(['repos', 'disconnect', github.url]);
    });

    test('is listed without its token', () => {
      expect(seen.listing).not.toContain(github.token);
    });

    test('gives its instructions to a context pack', () => {
      expect(seen.instructions).toMatchObject([{ path: 'AGENTS.md', estimatedTokens: 3 }]);
    });

    test('triggers repo_docs_changed when a document is pushed', () => {
      expect(seen.trigger).toMatchObject({
        type: 'repo_docs_changed',
        payload: { paths: ['AGENTS.md'] },
      });
    });

    test('makes a memory stale when its code is pushed', () => {
      expect(seen.staleReason).toContain('tax.ts');
    });

    test('shows why it cannot be fetched', () => {
      expect(seen.failure).toContain('git cannot fetch');
    });

    test('takes no delivery once it is disconnected', async () => {
      expect((await send('ping', {})).status).toBe(404);
    });
  });
});
