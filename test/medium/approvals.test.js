import { randomUUID } from 'node:crypto';
import { jest } from '@jest/globals';
import { callerWithoutRole } from '#contracts';
import { renderRun } from '../../cli/loops/render.ts';
import { ApprovedActions } from '../../services/loops/approvals/approved-actions.ts';
import { TrackApprovedActions1798900001000 } from '../../services/loops/approvals/track-actions.migration.ts';
import { Projects } from '../../services/loops/projects.ts';
import { Executor } from '../../services/loops/runs/executor.ts';
import { Dispatcher } from '../../services/loops/temporal/dispatcher.ts';
import { Temporal } from '../../services/loops/temporal/temporal.ts';
import { startGitHub } from '../support/github.js';
import { decisionOf, loopOf } from '../support/loops.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'agents', 'loops', 'mcp-gateway'] });
const { api, sql } = server;
const LOOP = 'agent_ready_issue_triage';
const issue = { number: 1, title: 'It is broken', body: 'Please fix it.' };

// These tests take the workflow's steps themselves, so as to stop a run where they need it.
beforeAll(() => {
  for (const call of ['wake', 'cancel']) jest.spyOn(server.get(Dispatcher), call).mockResolvedValue();
  jest.spyOn(server.get(Temporal), 'requireUsable').mockReturnValue();
});
const started = [];
afterAll(() => started.forEach((github) => github.stop()));

const carryOut = (run, approval) => server.get(ApprovedActions).carryOut(run.id, approval.id);
const decide = ({ id }, verb) => api.post(`/v1/loops/approvals/${id}/${verb}`, {});

/** Takes a run on until it waits or ends. */
async function advanced({ id }) {
  for (;;) {
    const next = await server.get(Executor).advance(id);
    if (next.step) await server.get(Executor).runStep(id, next.step);
    else if (next.carryOut) await carryOut({ id }, { id: next.carryOut });
    else return api.get(`/v1/loops/runs/${id}`);
  }
}
const runAgain = async ({ id }) => advanced(await api.post(`/v1/loops/runs/${id}/replay`, {}));
const askedIn = ({ approvals }) => approvals.map(({ proposedAction }) => proposedAction.type);

/** A routed run that waits for approval of a label and a comment. */
async function triaged() {
  const github = await startGitHub(`acme/${randomUUID()}`, { 'a.js': 'export const a = 1;\n' });
  started.push(github);
  const project = api.project();
  await project.post('/repositories', { url: github.url, token: github.token });
  const loop = loopOf(project, LOOP);
  await loop.enable({ mode: 'draft_output' });
  const routing = await project.post('/loop-triggers', { type: 'issue_created', payload: { issue } });
  const run = await advanced({ id: decisionOf(routing, LOOP).runId });
  expect(askedIn(run)).toEqual(['github_labels', 'github_comment']);
  const [label, comment] = run.approvals;
  return { github, loop, run, label, comment };
}

describe('an action that GitHub refuses', () => {
  const seen = {};
  let github, run, label, comment, ended, failure;

  beforeAll(async () => {
    ({ github, run, label, comment } = await triaged());
    github.answer = ({ url }) => (url.endsWith('/labels') ? [403, { message: 'Not accessible' }] : undefined);
    await decide(label, 'approve');
    await decide(comment, 'approve');
    ended = await advanced(run);
    failure = expect.stringContaining('Not accessible');
    seen.askedAgain = askedIn(await runAgain(run));
  });

  test("fails the run with GitHub's reason", () => {
    expect(ended).toMatchObject({ status: 'failed', error: failure });
  });

  test('is marked as not carried out', () => {
    expect(ended.approvals[0]).toMatchObject({ status: 'not_carried_out', failure });
  });

  test('leaves the other action to be carried out', () => {
    expect(ended.approvals).toHaveLength(2);
    expect(ended.approvals[1]).toMatchObject({ status: 'approved', result: { url: github.comments[0].html_url } });
  });

  test('is shown with its reason and the command to replay it', () => {
    expect(renderRun(ended)).toMatch(/not carried out: label .*Not accessible[^]*memory loops replay/);
  });

  test('is asked for again in a replay', () => {
    expect(seen.askedAgain).toEqual(['github_labels']);
  });
});

describe('rejecting the label', () => {
  const seen = {};
  let github, run, label, comment;

  beforeAll(async () => {
    ({ github, run, label, comment } = await triaged());
    await decide(label, 'reject');
    seen.statusMeanwhile = (await advanced(run)).status;
    await decide(comment, 'approve');
    seen.blockedReasons = (await advanced(run)).blockedReasons;
    seen.askedAgain = askedIn(await runAgain(run));
  });

  test('leaves the comment to be decided', () => {
    expect(seen.statusMeanwhile).toBe('waiting_for_approval');
  });

  test('is recorded on the run', () => {
    expect(seen.blockedReasons).toEqual(['approval_rejected']);
  });

  test('posts only the comment', () => {
    expect(github.labels).toEqual([]);
    expect(github.comments).toHaveLength(1);
  });

  test('holds in a replay', () => {
    expect(seen.askedAgain).toEqual([]);
  });
});

describe('an action that the kill switch stopped', () => {
  const seen = {};
  let approvals, failure;

  beforeAll(async () => {
    const { run, comment } = await triaged();
    await decide(comment, 'approve');
    await server.call('setKillSwitch', { enabled: true });
    ({ approvals } = await advanced(run).finally(() => server.call('setKillSwitch', { enabled: false })));
    failure = expect.stringContaining('kill_switch');

    const migration = new TrackApprovedActions1798900001000();
    await migration.down({ query: sql });
    await migration.up({ query: sql });
    seen.migrated = (await advanced(run)).approvals[1];
    seen.askedAgain = askedIn(await runAgain(run));
  });

  test('says so', () => {
    expect(approvals).toMatchObject([
      { status: 'cancelled', failure },
      { status: 'not_carried_out', failure },
    ]);
  });

  test('reads the same if an earlier release stored it', () => {
    expect(seen.migrated).toEqual(approvals[1]);
  });

  test('is asked for again in a replay', () => {
    expect(seen.askedAgain).toEqual(['github_labels', 'github_comment']);
  });
});

test('a comment that was given up on although GitHub took it is not posted again', async () => {
  const { github, run, comment } = await triaged();
  github.answer = ({ method }, usual) => (method === 'POST' ? usual() && [502, {}] : undefined);
  await decide(comment, 'approve');
  await expect(advanced(run)).rejects.toMatchObject({ code: 'unavailable' });
  await server.get(Executor).end(run.id, 'failed', 'Bad Gateway');

  const again = await runAgain(run);
  await decide(again.approvals[1], 'approve');
  expect((await advanced(again)).approvals[1].result).toEqual({ url: github.comments[0].html_url });
  expect(github.comments).toHaveLength(1);
});

test('two attempts at once post one comment', async () => {
  const { github, run, comment } = await triaged();
  await decide(comment, 'approve');
  await Promise.all([carryOut(run, comment), carryOut(run, comment)]);
  expect(github.comments).toHaveLength(1);
});

test('an attempt that stood still until another took over posts nothing', async () => {
  const { github, run, comment } = await triaged();
  await decide(comment, 'approve');
  github.answer = async () => {
    github.answer = () => undefined;
    await sql(`UPDATE loops.approvals SET leased_until = '-infinity' WHERE id = $1`, [comment.id]);
    await carryOut(run, comment);
    return [200, []];
  };
  await expect(carryOut(run, comment)).rejects.toThrow('taken over');
  expect(github.comments).toHaveLength(1);
});

test('a loop is refused what needs a role in all projects, as a caller from outside is', async () => {
  const project = await server.call('resolveProject', { reference: 'shop', create: true });
  const grants = [{ projectId: project.id, project: project.slug, role: 'admin' }];
  const caller = { ...callerWithoutRole('ann'), kind: 'person', grants };
  await expect(server.get(Projects).apiAs({ project, caller })('reindexEmbeddings', {})).rejects.toThrow(
    'role in all projects',
  );
});
