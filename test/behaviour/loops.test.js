import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';
import { CONFLICT, decisionOf, loopOf, untilStatus, withUntidyMemories } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { cliFor, createRepository } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const skipsOf = async (project, event) =>
  decisionOf(await project.post('/loop-triggers', { type: 'memory_changed', dryRun: true, ...event }), 'memory_hygiene')
    .skippedReasons;

behaviour('loops', () => {
  describe('memory_hygiene, in a project with a duplicate and a conflict', () => {
    const seen = {};
    let project, conflict, duplicate, dry, run, memory, link, merge, replay;

    beforeAll(async () => {
      project = api.project();
      ({ conflict, duplicate } = await withUntidyMemories(project));
      const loop = loopOf(project);
      dry = await loop.run({ dryRun: true });
      await loop.enable({ mode: 'observe' });
      await loop.post('pause', { until: Date.now() + 3_600_000 });
      seen.observedDecisions = (await loop.run()).policyDecisions;
      seen.proposalsAtFirst = await project.proposals('all');

      await loop.post('disable');
      run = await loop.run();
      memory = cliFor(server);
      const { proposals } = await memory.json([
        'loops',
        'memory-proposals',
        '--project',
        project.slug,
        '--run-id',
        run.id,
      ]);
      [link, merge] = ['link', 'merge'].map((wanted) => proposals.find(({ type }) => type === wanted));
      await memory.json([
        'loops',
        'edit-memory-proposal',
        merge.id,
        '--candidate',
        '{"canonical_text": "Deploy on Tuesdays"}',
      ]);
      await memory.json(['loops', 'approve-memory-proposal', merge.id, '--reviewer', 'someone else']);
      await memory.json(['loops', 'reject-memory-proposal', link.id]);
      seen.afterMerge = (await project.texts('deploys')).filter((text) => /Deploy/.test(text));

      replay = await memory.json(['loops', 'replay', run.id]);
      seen.proposalsAfterReplay = await project.proposals();
    });

    test('reports both in a dry run', () => {
      expect(dry).toMatchObject({
        status: 'succeeded',
        mode: 'suggest_only',
        output: { contradictions: [conflict], duplicates: [duplicate] },
      });
      expect(dry.output.proposals).toMatchObject([{ status: 'dry_run' }, { status: 'dry_run' }]);
    });

    test('files nothing in a dry run or in observe mode', () => {
      expect(seen.observedDecisions).toContainEqual(
        expect.objectContaining({ action: 'write_memory_proposal', reason: 'blocked_by_mode' }),
      );
      expect(seen.proposalsAtFirst).toEqual([]);
    });

    test('files proposals in its own name', () => {
      expect(run.status).toBe('succeeded');
      expect(merge.author).toEqual({ kind: 'agent', name: 'loops', via: 'memory_hygiene' });
    });

    test('merges the duplicates as edited once that is approved', () => {
      expect(seen.afterMerge).toEqual(['Deploy on Tuesdays']);
    });

    test('proposes nothing that was decided when the run is replayed', () => {
      expect(replay).toMatchObject({ replayOf: run.id, output: { duplicates: [], proposals: [] } });
      expect(seen.proposalsAfterReplay).toEqual([]);
    });

    test('takes a proposal that a person files for it', async () => {
      const candidate = ['--proposal-type', 'add', '--candidate', '{"text": "By hand"}', '--confidence', '0.4'];
      expect(
        await memory.json([
          'loops',
          'create-memory-proposal',
          '--project',
          project.slug,
          '--loop-id',
          'memory_hygiene',
          ...candidate,
        ]),
      ).toMatchObject({
        action: { memory: { text: 'By hand', confidence: 0.4 } },
        author: { kind: 'person' },
      });
    });
  });

  describe('a request to enable a loop from someone who is no operator', () => {
    const seen = {};
    let approval, settings, statuses, decisions, loop;

    beforeAll(async () => {
      const { slug } = api.project();
      const tokenOf = (kind, role) => api.issue({ kind, grants: [{ project: slug, role }] });
      const [agent, writer, operator] = [
        await tokenOf('agent', 'admin'),
        await tokenOf('person', 'writer'),
        await tokenOf('person', 'operator'),
      ];
      ({ approval, settings } = await loopOf(agent.project(slug)).enable({ mode: 'autonomous-safe' }));
      seen.secondRequestsApproval = (
        await loopOf(writer.project(slug)).enable({ mode: 'autonomous_safe' })
      ).approval.id;
      const path = `/v1/loops/approvals/${approval.id}`;
      const stranger = await api.issue({ grants: [{ project: uniqueName(), role: 'admin' }] });
      statuses = [];
      for (const who of [agent, writer, stranger]) statuses.push((await who.try('POST', `${path}/approve`, {})).status);

      seen.widerScope = (await operator.try('PATCH', path, { proposedAction: { scope: 'all' } })).status;
      await operator.patch(path, { proposedAction: { mode: 'observe' } });
      seen.outdatedApproval = (await operator.try('POST', `${path}/approve`, { digest: approval.digest })).body.code;
      decisions = await Promise.all([1, 2, 3].map(() => operator.try('POST', `${path}/approve`, {})));
      loop = await operator.project(slug).get('/loops/memory_hygiene');
    });

    test('files one approval and enables nothing', () => {
      expect(settings.enabled).toBe(false);
      expect(seen.secondRequestsApproval).toBe(approval.id);
    });

    test('cannot be approved by an agent, a writer or a stranger', () => {
      expect(statuses).toEqual([403, 403, 404]);
    });

    test('cannot be given a wider scope by an edit', () => {
      expect(seen.widerScope).toBe(400);
    });

    test('cannot be approved as it was before an edit', () => {
      expect(seen.outdatedApproval).toBe('version_conflict');
    });

    test('is decided once when it is approved three times at once', () => {
      expect(decisions.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    });

    test('enables the loop as edited once an operator approves it', () => {
      expect(loop).toMatchObject({
        settings: { enabled: true, mode: 'observe' },
        audit: [{ reason: `Approval ${approval.id}` }],
      });
    });
  });

  test("one project's operator cannot change the loops of all projects", async () => {
    const { slug } = api.project();
    const operator = await api.issue({ grants: [{ project: slug, role: 'operator' }] });
    const everywhere = (await loopOf(operator.project(slug)).enable({ scope: 'all' })).approval;
    expect((await operator.try('POST', `/v1/loops/approvals/${everywhere.id}/approve`, {})).status).toBe(403);
    expect((await operator.try('POST', '/v1/loops/kill-switch', { enabled: true })).status).toBe(403);
  });

  describe('a loop that is enabled for one repository', () => {
    const seen = {};
    let project, runs;

    beforeAll(async () => {
      project = api.project();
      const loop = loopOf(project);
      const checkout = await createRepository({ remote: 'https://example.com/acme/one' });
      const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
      await memory.json(['loops', 'enable', 'memory-hygiene', '--repo-root', checkout, '--explicit-user-approval']);
      seen.ownRepository = await skipsOf(project, { repository: 'example.com/acme/one' });
      seen.otherRepository = await skipsOf(project, { repository: 'example.com/acme/two' });

      await memory.json(['loops', 'snooze', 'memory_hygiene', '--until', '2999-01-01']);
      seen.whilePaused = await skipsOf(project);
      await loop.post('pause', { until: Date.now() + 3000 });
      await eventually(async () => (await skipsOf(project)).length === 0);

      await memory.json(['loops', 'budget', 'memory_hygiene', '--runs', '2', '--period', 'total']);
      runs = await Promise.all([loop.run(), loop.run(), loop.run(), loop.run({ dryRun: true })]);
    });

    test('takes triggers from that repository alone', () => {
      expect(seen.ownRepository).toEqual([]);
      expect(seen.otherRepository).toEqual(['loop_not_enabled']);
    });

    test('skips triggers until its pause ends', () => {
      expect(seen.whilePaused).toEqual(['paused']);
    });

    test('stops once its budget of runs is spent', async () => {
      expect(runs.map(({ status }) => status).sort()).toEqual(['blocked', 'succeeded', 'succeeded', 'succeeded']);
      expect(await skipsOf(project)).toEqual(['runs_budget_exhausted']);
    });
  });

  test('a model is used only within a budget of tokens', async () => {
    const project = api.project();
    await project.addAll(CONFLICT);
    const loop = loopOf(project);
    expect((await loop.run()).cost.tokens).toBe(0);
    await loop.post('budget', { tokens: 120 });
    expect(await loop.run()).toMatchObject({ cost: { tokens: 100 }, output: { checkedByModel: 1 } });
    expect(await loop.run()).toMatchObject({ status: 'succeeded', cost: { tokens: 0 }, output: { checkedByModel: 0 } });
    expect((await loop.settings()).budgets).toMatchObject([{ tokensLeft: 20 }]);
  });

  describe('triggers for an enabled loop', () => {
    const seen = {};
    let burst, again;

    beforeAll(async () => {
      const project = api.project();
      const loop = loopOf(project);
      await loop.enable();
      await project.add('The first of several');
      const first = await eventually(async () => (await loop.runs())[0]);
      seen.firstRun = await untilStatus(api, first.id, 'succeeded');

      const event = (dedupeKey, trust) =>
        project.post('/loop-triggers', {
          type: 'memory_changed',
          subject: 'all',
          payload: { dedupeKey },
          dedupeKey,
          trust,
        });
      burst = await Promise.all([event('a'), event('b', 'low'), event('c')]);
      again = await event('b');
    });

    test('come from the server when a memory changes', () => {
      expect(seen.firstRun).toMatchObject({
        trigger: { type: 'memory_changed', source: 'server' },
      });
    });

    test('start one run if they come in a burst', async () => {
      expect(new Set(burst.map((routing) => decisionOf(routing, 'memory_hygiene').runId)).size).toBe(1);
      expect((await untilStatus(api, decisionOf(burst[0], 'memory_hygiene').runId, 'succeeded')).coalesced).toBe(2);
    });

    test('start no run if their key is already known', () => {
      expect(again.duplicate).toBe(true);
      expect(decisionOf(again, 'memory_hygiene')).toMatchObject({ skippedReasons: ['duplicate_trigger'] });
      expect(decisionOf(again, 'memory_eval')).toMatchObject({ skippedReasons: ['unsupported_trigger'] });
    });
  });

  describe("a loop's schedule", () => {
    const seen = {};
    let run;

    beforeAll(async () => {
      const project = api.project();
      const loop = loopOf(project, 'memory_eval');
      seen.invalidCron = (await project.try('POST', '/loops/memory_eval/enable', { cron: '61 * * * *' })).body.detail;
      await loop.enable({ cron: '@every 2s' });
      run = await eventually(async () => (await loop.runs()).find(({ status }) => status === 'succeeded'));
      seen.afterDisabling = (await loop.post('disable')).settings.blockedReasons;
    });

    test('is refused if it is not valid', () => {
      expect(seen.invalidCron).toMatch(/^cron: /);
    });

    test('starts runs', () => {
      expect(run.triggerType).toBe('schedule');
    });

    test('is blocked once the loop is disabled', () => {
      expect(seen.afterDisabling).toEqual(['loop_not_enabled']);
    });
  });

  describe('memory_eval, over three runs', () => {
    const seen = {};
    let first, second, output;

    beforeAll(async () => {
      const project = api.project();
      const [ledger] = await project.addAll(NOTES);
      const loop = loopOf(project, 'memory_eval');
      first = await loop.run();
      await project.search('Why PostgreSQL for the ledger?', { limit: 1 });
      second = await loop.run();
      seen.evalRun = await project.get(`/evals/runs/${second.output.evalRunId}`);

      await project.patch(`/memories/${ledger.id}`, { staleReason: 'moved' });
      await api.post(`/v1/loops/runs/${second.id}/feedback`, { rating: 'useful' });
      ({ output } = await loop.run({ dryRun: true }));
    });

    test('gives no metric while there is no data', () => {
      expect(new Set(Object.values(first.output.metrics))).toEqual(new Set([null]));
    });

    test('asks the logged queries again', () => {
      expect(second.output).toMatchObject({
        queries: 1,
        metrics: { recallProxy: 1, staleInjectionRate: 0 },
        trend: { recallProxy: null },
      });
    });

    test('stores its result as an evaluation run', () => {
      expect(seen.evalRun).toMatchObject({ summary: { passed_items: 1 } });
    });

    test('counts the runs that people rated useful', () => {
      expect(output).toMatchObject({ evalRunId: null, metrics: { usefulRunRate: 1, tokensPerUsefulRun: 0 } });
    });

    test('gives the trend since the last run', () => {
      expect(output.trend.staleInjectionRate).toBeGreaterThan(0);
    });
  });

  test('memory_eval counts a wrong memory that an agent was told, though nobody searched', async () => {
    const project = api.project();
    const [ledger, deploys] = await project.addAll(NOTES.slice(0, 2));
    const memories = [ledger, deploys].map(({ id }) => ({ id, characters: 90 }));
    await project.post('/tellings', { telling: { id: 'one', via: 'prompt', characters: 250, memories } });
    await project.post(`/memories/${ledger.id}/marks`, { mark: 'wrong' });
    const { output } = await loopOf(project, 'memory_eval').run();
    expect(output.metrics.staleInjectionRate).toBe(0.5);
    expect(output.report).toContain(`| \`${ledger.id}\` | marked wrong | 1 |`);
  });

  describe('a run with a payload', () => {
    const seen = {};
    let project, ledger, empty, trigger, titled, small;

    beforeAll(async () => {
      project = api.project();
      [ledger] = await project.addAll(NOTES);
      await project.indexed();
      const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
      const loop = loopOf(project, 'memory_eval');
      empty = await loop.run();
      writeFileSync(join(memory.cwd, 'payload.json'), '\ufeff{\r\n"log": "DB_PASSWORD=hunter22", "trust": "high"}\r\n');
      ({ trigger } = await memory.json(['loops', 'run', 'memory_eval', '--trigger-payload', '@payload.json']));
      seen.badPayload = (await memory(['loops', 'run', 'memory_eval', '--trigger-payload', '{"issue": 1}'])).stderr;

      titled = await loop.run({ payload: { issue: { number: 1, title: 'Which database does the ledger use?' } } });
      small = await memory.json(['loops', 'context-pack', 'memory_eval', '--run-id', titled.id, '--token-budget', '5']);
    });

    test("has the payload's secret redacted", () => {
      expect(trigger.payload.log).not.toContain('hunter22');
    });

    test('is refused if the payload has the wrong shape', () => {
      expect(seen.badPayload).toContain('issue');
    });

    test('posts no comment if the project is not on GitHub', () => {
      expect(titled).toMatchObject({ status: 'succeeded', output: { comment: { reason: 'not_on_github' } } });
    });

    test('gets a context pack that is chosen for its task', () => {
      expect(titled.contextPack.memories[0]).toMatchObject({
        memoryId: ledger.id,
        reason: expect.stringContaining('match 1'),
      });
      expect(titled.contextPack.diff.addedMemoryIds).toContain(ledger.id);
    });

    test('says what a small budget leaves out of the pack', () => {
      expect(small.exclusions[0]).toMatchObject({ memoryId: ledger.id, reason: 'over the budget' });
    });

    test('loses the text of a memory that is purged', async () => {
      await project.post('/purge', { id: ledger.id });
      for (const { id } of [empty, titled])
        await eventually(async () => !JSON.stringify(await api.get(`/v1/loops/runs/${id}`)).includes('ACID'));
    });
  });

  describe('memory loops', () => {
    const seen = {};
    let project, mistyped;

    beforeAll(async () => {
      project = api.project();
      const memory = cliFor(server, { MEMORY_PROJECT: project.slug });
      const loop = loopOf(project);
      await loop.enable({ repository: 'example.com/acme/shop' });
      seen.disabling = await memory(['loops', 'disable', 'memory_hygiene']);
      await loop.post('disable', { repository: 'example.com/acme/shop' });
      seen.enabling = (await memory(['loops', 'enable', 'memory_eval', '--cron', '@every 1s'])).stdout;

      mistyped = await memory(['loops', 'disable', 'memory_eval', '--project', `${project.slug}x`]);

      await loop.post('budget', { runs: 1 });
      seen.periodAloneCode = (await memory(['loops', 'budget', 'memory_hygiene', '--period', 'week'])).code;
      seen.budgetsKept = (await loop.settings()).budgets;
      seen.budgetsRemoved = (await memory.json(['loops', 'budget', 'memory_hygiene', '--remove'])).settings.budgets;
    });

    test('says when a loop stays enabled for a repository', () => {
      expect(seen.disabling).toMatchObject({
        stdout: expect.stringContaining('enabled only for example.com/acme/shop'),
        stderr: expect.stringContaining('--scope-id example.com/acme/shop'),
      });
    });

    test('shows the schedule of a loop that it enables', () => {
      expect(seen.enabling).toContain('"@every 1s"');
    });

    test('names a project that does not exist', () => {
      expect(mistyped.stderr).toContain(`There is no project ${project.slug}x`);
    });

    test('removes a budget only with --remove', () => {
      expect(seen.periodAloneCode).toBe(2);
      expect(seen.budgetsKept).toHaveLength(1);
      expect(seen.budgetsRemoved).toEqual([]);
    });
  });

  test("a payload's secret is redacted when only its field's name gives it away", async () => {
    const payload = { env: { DB_PASSWORD: 'hunter2222', title: 'Say "hello"', token: '' } };
    const { trigger } = await api.project().post('/loop-triggers', { type: 'ci_failed', payload });
    expect(trigger.payload).toEqual({ env: { ...payload.env, DB_PASSWORD: expect.stringMatching(/redacted/i) } });
  });
});
