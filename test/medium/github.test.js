import { join } from 'node:path';
import { jest } from '@jest/globals';
import { ProblemError } from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { GitHub } from '../../services/loops/repositories/github.ts';
import { Mirror } from '../../services/loops/repositories/mirror.ts';
import { apiUrlOf } from '../../services/loops/repositories/repositories.controller.ts';
import { deliver, examplesOf, startGitHub } from '../support/github.js';
import { eventually, scratchFolder } from '../support/processes.js';
import { useServices } from '../support/services.js';

const server = useServices({ services: ['memory', 'loops', 'mcp-gateway'] });
const TIMEOUT = { message: 'The job has exceeded the maximum execution time of 30m0s' };
const opened = examplesOf('issues').find(({ action }) => action === 'opened');
const completed = examplesOf('workflow_run').find(({ action }) => action === 'completed');

let github, project, webhook, api;
const connect = () => project.post('/repositories', { url: github.url, token: github.token });
const send = (event, payload, secret = webhook.webhookSecret) =>
  deliver(server.url + webhook.webhookPath, secret, event, { ...payload, repository: { full_name: 'acme/shop' } });
const triggers = async () => (await project.get('/loop-triggers')).triggers;

beforeEach(async () => {
  [github, project] = [await startGitHub(), server.api.project()];
  webhook = await connect();
  api = await GitHub.at(github.remote, `${github.origin}/api/v3`, github.token);
});
afterEach(() => (github.stop(), jest.restoreAllMocks()));

test.each([
  ['a private member of the organisation', 'member', 'medium'],
  ['someone who may only read', 'stranger', 'low'],
])('an issue from %s is trusted as such', async (_, login, trust) => {
  github.writers.push('member');
  await send('issues', { ...opened, issue: { ...opened.issue, author_association: 'CONTRIBUTOR', user: { login } } });
  expect(await triggers()).toMatchObject([{ trust }]);
});

test.each([
  ['that ran out of time has failed', [TIMEOUT], ['ci_failed']],
  ['that a person stopped has not', [{ message: 'The run was canceled by @octocat.' }], []],
])('a cancelled run %s', async (_, annotations, types) => {
  github.jobs = [{ id: 0, conclusion: 'cancelled', annotations }];
  const run = { ...completed.workflow_run, id: 3, conclusion: 'cancelled' };
  expect((await (await send('workflow_run', { ...completed, workflow_run: run })).json()).triggers).toEqual(types);
});

test("a run's log says which job ran out of time and which has no log", async () => {
  github.jobs = [
    { id: 0, name: 'build', conclusion: 'failure', hasLog: false },
    { id: 1, name: 'test', conclusion: 'cancelled', annotations: [TIMEOUT] },
    { id: 2, name: 'lint', conclusion: 'cancelled' },
  ];
  expect((await api.subject('ciRun', 3)).payload.log).toBe(
    `GitHub has no log of the job "build".\nlog of job 1\n##[error]${TIMEOUT.message}\n`,
  );
});

test('a spent rate limit says when to ask again', async () => {
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': String(Math.round(Date.now() / 1000) + 3000) };
  github.answer = () => [403, { message: 'API rate limit exceeded for user ID 1.' }, headers];
  const error = await api.subject('issue', 1).catch((thrown) => thrown);
  expect(error.code).toBe('rate_limited');
  expect(error.retryAfterSeconds).toBeGreaterThan(2800);
});

test('a push that GitHub refuses for a workflow file names the permission', async () => {
  const said =
    'refusing to allow a Personal Access Token to create or update workflow `ci.yml` without `workflow` scope';
  const packet = (text) => (text.length + 4).toString(16).padStart(4, '0') + text;
  const report = `${packet(`\x01${packet('unpack ok\n')}${packet(`ng refs/heads/draft ${said}\n`)}0000`)}0000`;
  github.answer = ({ method, url }) =>
    method === 'POST' && url.endsWith('/git-receive-pack')
      ? [200, report, { 'content-type': 'application/x-git-receive-pack-result' }]
      : undefined;
  const mirror = new Mirror(join(scratchFolder(), 'mirror'));
  const commit = await mirror.fetch(github, github.token);
  await expect(mirror.pushNewBranch(github.url, github.token, { branch: 'draft', commit })).rejects.toThrow(
    'permission to write workflows',
  );
});

test.each([
  ['github.com', 'https://api.github.com'],
  ['acme.ghe.com', 'https://api.acme.ghe.com'],
  ['git.example.com', 'https://git.example.com/api/v3'],
])('the API of %s is at %s', (host, url) => expect(apiUrlOf(`https://${host}/a/b.git`, `${host}/a/b`)).toBe(url));

describe('while the loops service is away', () => {
  let away;
  beforeEach(async () => {
    await send('ping', {});
    const rpc = server.get(Rpc);
    const call = rpc.call.bind(rpc);
    away = jest
      .spyOn(rpc, 'call')
      .mockImplementation((name, ...rest) =>
        /webhook/i.test(name) ? Promise.reject(new ProblemError('unavailable', 'Away')) : call(name, ...rest),
      );
  });
  const held = () => server.sql('SELECT sealed FROM gateway.held_deliveries');

  test('a delivery is held in encrypted form until the service is back', async () => {
    expect(await (await send('issues', opened)).json()).toMatchObject({ held: true });
    expect(JSON.stringify(await held())).not.toContain(opened.issue.title);
    away.mockRestore();
    await eventually(async () => (await held()).length === 0);
    expect(await triggers()).toMatchObject([{ type: 'issue_created' }]);
  });

  test('a delivery with a wrong signature is not held', async () => {
    expect((await send('issues', opened, 'a guess')).status).toBe(401);
    expect(await held()).toEqual([]);
  });

  test('a delivery that is signed with a secret which has been replaced starts nothing', async () => {
    await connect();
    await send('issues', opened);
    away.mockRestore();
    await eventually(async () => (await held()).length === 0);
    expect(await triggers()).toEqual([]);
  });
});
