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

test('an action that GitHub refuses says why, leaves the other alone, and is asked for again', async () => {
  const { github, run, label, comment } = await triaged();
  github.answer = ({ url }) => (url.endsWith('/labels') ? [403, { message: 'Not accessible' }] : undefined);
  await decide(label, 'approve');
  await decide(comment, 'approve');
  const ended = await advanced(run);
  const failure = expect.stringContaining('Not accessible');
  expect(ended).toMatchObject({
    status: 'failed',
    error: failure,
    approvals: [
      { status: 'not_carried_out', failure },
      { status: 'approved', result: { url: github.comments[0].html_url } },
    ],
  });
  expect(renderRun(ended)).toMatch(/not carried out: label .*Not accessible[^]*memory loops replay/);
  expect(askedIn(await runAgain(run))).toEqual(['github_labels']);
});

test('rejecting the label leaves the comment to be decided and posted', async () => {
  const { github, run, label, comment } = await triaged();
  await decide(label, 'reject');
  expect((await advanced(run)).status).toBe('waiting_for_approval');
  await decide(comment, 'approve');
  expect((await advanced(run)).blockedReasons).toEqual(['approval_rejected']);
  expect([github.labels, github.comments.length]).toEqual([[], 1]);
  expect(askedIn(await runAgain(run))).toEqual([]);
});

test('what the kill switch stopped says so and is asked for again, also if an earlier release stored it', async () => {
  const { run, comment } = await triaged();
  await decide(comment, 'approve');
  await server.call('setKillSwitch', { enabled: true });
  const { approvals } = await advanced(run).finally(() => server.call('setKillSwitch', { enabled: false }));
  const failure = expect.stringContaining('kill_switch');
  expect(approvals).toMatchObject([
    { status: 'cancelled', failure },
    { status: 'not_carried_out', failure },
  ]);

  const migration = new TrackApprovedActions1798900001000();
  await migration.down({ query: sql });
  await migration.up({ query: sql });
  expect((await advanced(run)).approvals[1]).toEqual(approvals[1]);
  expect(askedIn(await runAgain(run))).toEqual(['github_labels', 'github_comment']);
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
