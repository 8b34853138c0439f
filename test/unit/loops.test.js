import { LOOP_MODES } from '#contracts';
import { loopMetrics } from '../../services/loops/catalogue/memory-eval/metrics.ts';
import { relatedPairs, retirements } from '../../services/loops/catalogue/memory-hygiene/findings.ts';
import { fit } from '../../services/loops/context/fit.ts';
import { decide, POLICY } from '../../services/loops/policy.ts';
import { GitHub } from '../../services/loops/repositories/github.ts';
import { applicableRows, budgetPeriodStart, resolve } from '../../services/loops/settings/resolve.ts';
import { eventsOfWebhook, isPushToDefault } from '../../services/loops/triggers/github-events.ts';
import { examplesOf, startGitHub } from '../support/github.js';
import { fc, holds } from '../support/properties.js';

const declared = Object.keys(POLICY);

describe('the policy', () => {
  const [YES, ASK, NO, NEVER] = ['allowed', 'needs approval', 'blocked_by_mode', 'forbidden_action'];
  const verdict = (action, standing) => {
    const { allowed, requiresApproval, reason } = decide(action, {
      trust: 'high',
      dryRun: false,
      declared,
      ...standing,
    });
    return allowed ? (requiresApproval ? ASK : YES) : reason;
  };
  const TABLE = [
    ['read_memory read_repo use_model write_report', YES, YES, YES, YES],
    ['write_memory_proposal submit_feedback', NO, YES, YES, YES],
    ['mutate_memory write_github write_repo create_branch run_command invoke_runner', NO, NO, ASK, ASK],
    ['push_main deploy access_secret destructive_migration enable_loop', NEVER, NEVER, NEVER, NEVER],
  ].flatMap(([actions, ...verdicts]) => actions.split(' ').map((action) => [action, verdicts]));

  test.each(TABLE)('%s is, by mode, %j', (action, verdicts) => {
    expect(LOOP_MODES.map((mode) => verdict(action, { mode }))).toEqual(verdicts);
  });

  const allowed = (standing) =>
    declared.filter((action) => [YES, ASK].includes(verdict(action, { mode: 'autonomous_safe', ...standing })));

  test('has no other action', () => {
    expect(TABLE.map(([action]) => action)).toEqual(declared);
  });

  test('lets a dry run only read', () => {
    expect(allowed({ dryRun: true })).toEqual(['read_memory', 'read_repo', 'use_model']);
  });

  test('keeps a run of low trust from the runner', () => {
    expect(allowed({}).filter((action) => !allowed({ trust: 'low' }).includes(action))).toEqual([
      'run_command',
      'invoke_runner',
    ]);
  });

  test('allows only what a loop has declared', () => {
    expect(allowed({ declared: ['read_memory', 'deploy'] })).toEqual(['read_memory']);
  });
});

describe('settings', () => {
  const loop = { defaultMode: 'observe', triggers: [] };
  const now = new Date('2025-03-16T12:00:00Z');

  describe('at several levels', () => {
    const rows = [
      { projectId: 1, repository: 'a', value: { mode: 'draft_output', pausedUntil: null } },
      { projectId: 2, repository: 'a', value: { enabled: false } },
      {
        projectId: null,
        repository: null,
        value: { enabled: true, mode: 'suggest_only', pausedUntil: '2025-04-01T00:00:00Z' },
      },
    ];
    const at = (projectId, repository) => resolve(loop, applicableRows(rows, { projectId, repository }), false, now);

    test('take the narrowest value of each field, under a wider pause', () => {
      expect(at(1, 'a')).toMatchObject({ enabled: true, mode: 'draft_output', blockedReasons: ['paused'] });
    });

    test('ignore the row of another repository', () => {
      expect(at(1, 'b').mode).toBe('suggest_only');
    });

    test("apply a project's row to that project", () => {
      expect(at(2, 'a')).toMatchObject({ enabled: false, mode: 'observe' });
    });
  });

  test.each([
    ['day', '2025-03-16'],
    ['week', '2025-03-10'],
    ['month', '2025-03-01'],
    ['total', '2025-02-02'],
  ])('a budget for a %s counts from %s', (period, day) => {
    expect(budgetPeriodStart({ period, setAt: '2025-02-02T00:00:00Z' }, now)).toEqual(new Date(day));
  });
});

describe('a context pack', () => {
  const result = fc.record({
    length: fc.nat(900),
    staleReason: fc.option(fc.constant('moved')),
    score: fc.double({ min: 0, max: 1, noNaN: true }),
  });
  const always = (check) =>
    holds(fc.array(result), fc.array(fc.nat(3000), { maxLength: 3 }), fc.nat(600), (found, sizes, tokenBudget) => {
      const results = found.map(({ length, ...fields }, id) => ({
        id,
        text: 'x'.repeat(length),
        outdatedBy: [],
        contradicts: [],
        ...fields,
      }));
      const pack = fit(
        { results },
        sizes.map((bytes) => ({ path: 'a', bytes })),
        { tokenBudget, limit: 4 },
      );
      const used = [...pack.instructions, ...pack.memories].reduce(
        (sum, { estimatedTokens }) => sum + estimatedTokens,
        0,
      );
      check({ pack, used, results, tokenBudget });
    });

  test('reports the tokens that it uses', () => always(({ pack, used }) => expect(pack.estimatedTokens).toBe(used)));

  test('keeps to its budget', () => always(({ used, tokenBudget }) => expect(used).toBeLessThanOrEqual(tokenBudget)));

  test('keeps to its limit of memories', () =>
    always(({ pack }) => expect(pack.memories.length).toBeLessThanOrEqual(4)));

  test('accounts for every result', () =>
    always(({ pack, results }) => expect(pack.memories.length + pack.exclusions.length).toBe(results.length)));

  test('holds no stale memory', () =>
    always(({ pack, results }) =>
      expect(pack.memories.filter(({ memoryId }) => results[memoryId].staleReason)).toEqual([]),
    ));
});

describe("GitHub's own example deliveries", () => {
  const github = { mayWrite: async () => false, hasTimedOut: async () => false };
  const typesOf = async (event, payload) => (await eventsOfWebhook(event, payload, github)).map(({ type }) => type);
  const EXPECTED = {
    issues: { opened: ['issue_created'], labeled: ['issue_labeled'] },
    pull_request: {
      opened: ['pull_request_opened'],
      reopened: ['pull_request_opened'],
      ready_for_review: ['pull_request_opened'],
      synchronize: ['pull_request_updated'],
    },
  };

  test.each(['issues', 'pull_request', 'workflow_run', 'issue_comment', 'push', 'ping'])(
    'of %s give the right triggers',
    async (event) => {
      const examples = examplesOf(event);
      expect(examples.length).toBeGreaterThan(0);
      for (const example of examples)
        expect(await typesOf(event, example)).toEqual(EXPECTED[event]?.[example.action] ?? []);
    },
  );

  const changed = async (event, action, change) => {
    const payload = structuredClone(examplesOf(event).find((example) => example.action === action));
    change(payload);
    return (await eventsOfWebhook(event, payload, github)).map(({ type, trust }) => `${type} ${trust}`);
  };
  const failed = (fields) =>
    changed('workflow_run', 'completed', (it) => Object.assign(it.workflow_run, { conclusion: 'failure', ...fields }));

  test('tell of a merge', async () => {
    expect(await changed('pull_request', 'closed', (it) => (it.pull_request.merged = true))).toEqual([
      'pull_request_merged medium',
    ]);
  });

  test('give low trust to a pull request from a fork that is gone', async () => {
    expect(await changed('pull_request', 'opened', (it) => (it.pull_request.head.repo = null))).toEqual([
      'pull_request_opened low',
    ]);
  });

  test("tell of an outsider's ready issue with low trust", async () => {
    expect(
      await changed('issues', 'labeled', (it) =>
        Object.assign(it, {
          label: { name: 'Agent-Ready' },
          issue: { ...it.issue, author_association: 'CONTRIBUTOR' },
        }),
      ),
    ).toEqual(['issue_labeled low', 'agent_ready_issue low']);
  });

  test('tell of a failed run', async () => {
    expect(await failed()).toEqual(['ci_failed medium']);
  });

  test("give low trust to a fork's failed run", async () => {
    expect(await failed({ head_repository: { id: 1 } })).toEqual(['ci_failed low']);
  });

  test('tell a push to the default branch from a tag', () => {
    expect(new Set(examplesOf('push').map((push) => `${push.ref} ${isPushToDefault('push', push)}`))).toEqual(
      new Set(['refs/heads/master true', 'refs/tags/simple-tag false']),
    );
  });
});

describe('the GitHub client', () => {
  let server, github;
  beforeAll(async () => {
    server = await startGitHub();
    github = await GitHub.at(server.remote, `${server.origin}/api/v3`, server.token);
  });
  afterAll(() => server.stop());

  test('fetches a diff through a rate limit', async () => {
    const limited = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.floor(Date.now() / 1000)) };
    const answers = [[403, { message: 'API rate limit exceeded' }, limited]];
    server.answer = () => answers.shift();
    expect((await github.subject('pullRequest', 2)).payload).toMatchObject({
      pullRequest: { number: 2 },
      diff: 'diff --git a/a b/a',
    });
  });

  test("fetches the failed jobs' logs across pages", async () => {
    expect((await github.subject('ciRun', 3)).payload.log).toBe('log of job 1\nlog of job 3\n');
  });

  test('says that an issue is not found', async () => {
    await expect(github.subject('issue', 9)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('adds a label', async () => {
    await github.carryOut({ type: 'github_labels', number: 1, labels: ['agent-ready'] }, 'a');
    expect(server.labels).toEqual(['agent-ready']);
  });

  test('opens one draft pull request however often it is asked', async () => {
    const draft = { head: 'fix', base: 'main', title: 'Fix', body: 'Why' };
    expect(await github.openDraft(draft, 'b')).toEqual(await github.openDraft(draft, 'b'));
    expect(server.pulls).toMatchObject([{ draft: true, head: 'fix' }]);
  });
});

describe('hygiene', () => {
  const note = (id, fields) => ({
    id,
    tags: [],
    importance: 3,
    confidence: 1,
    staleReason: null,
    updatedAt: '2025-01-01',
    relations: [],
    thread: null,
    ...fields,
  });
  const notes = [
    note('old', { importance: 2 }),
    note('doubted', { confidence: 0.2 }),
    note('a', { tags: ['x', 'y'] }),
    note('b', { tags: ['y', 'x'] }),
  ];

  test('retires only what matters little', () => {
    expect(retirements(notes, Date.parse('2026-01-01')).map(({ memoryIds }) => memoryIds)).toEqual([['old']]);
  });

  test('relates only small groups', () => {
    const topic = ['c', 'd', 'e', 'f'].map((id) => note(id, { tags: ['x', 'z'] }));
    expect(relatedPairs([...notes, ...topic], () => false)).toEqual([['b', 'a']]);
  });
});

test('a run is useful by its rating, or else by its decided proposals', () => {
  const run = (proposalIds, rating) => ({ proposalIds, feedback: rating && { rating }, cost: { tokens: 10 } });
  const statuses = { yes: 'approved', no: 'rejected', open: 'pending' };
  expect(loopMetrics([run(['yes', 'no']), run(['open']), run([], 'Useful'), run([], 'noisy')], statuses)).toEqual({
    acceptedProposalRate: 0.5,
    usefulRunRate: 2 / 3,
    tokensPerUsefulRun: 20,
  });
});
