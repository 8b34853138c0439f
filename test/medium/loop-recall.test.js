import { Codebase } from '#checkout/codebase';
import { followDefaultBranch } from '#checkout/history/follow';
import { remoteOf } from '#checkout/identity';
import { createClient } from '#contracts/client';
import { triage } from '../../services/loops/catalogue/ci-failure-triage/triage.ts';
import { plan } from '../../services/loops/catalogue/draft-pr/steps.ts';
import { assessIssue } from '../../services/loops/catalogue/issue-triage/assess.ts';
import { review } from '../../services/loops/catalogue/reviewer-drift/review.ts';
import { fit } from '../../services/loops/context/fit.ts';
import { suggestionsFor } from '../../services/loops/context/suggestions.ts';
import { useServices } from '../support/services.js';
import { createRepository, git, writeFiles } from '../support/shell.js';

const server = useServices({ services: ['memory', 'mcp-gateway'] });
const client = createClient(async ({ method, path, body }) => {
  const headers = { authorization: `Bearer ${server.token}`, 'content-type': 'application/json' };
  const response = await fetch(server.url + path, { method, body, headers });
  return { status: response.status, body: await response.text() };
});

const CORS = 'src/cors/index.ts';
const cors = (line) => `export function allowedOrigin(request, options) {\n  ${line}\n}\n`;
const FILES = {
  [CORS]: cors('return options.origin;'),
  'src/cors/index.test.ts': "it('works', () => check());\n",
  'src/auth/index.ts': 'export const user = 1;\n',
  'src/auth/index.test.ts': "it('reflects the request origin with credentials', () => allowedOrigin());\n",
  'e2e/checkout.spec.ts': "it('pays', () => pay());\n",
};
const ISSUE = {
  title: 'Reflect the request origin when credentials are on',
  body: 'Calling `allowedOrigin(request)` returns a star for every request that I tried. It should return the origin.',
  labels: [],
};

const opened = [];
afterAll(() => opened.forEach((code) => code.close()));

/** Makes a followed repository, and what a loop's step is given for it. The policy and Temporal play no part. */
async function repository(...commits) {
  const project = server.api.project();
  const folder = await createRepository({ files: FILES });
  const ids = [];
  for (const [message, files] of commits) {
    writeFiles(folder, files);
    await git(folder, 'add', '-A');
    await git(folder, 'commit', '-qm', message);
    ids.push((await git(folder, 'rev-parse', 'HEAD')).stdout.trim());
  }
  await project.addAll(['Releases are on Tuesdays']);
  await followDefaultBranch(folder, client, project.slug);
  const head = (await git(folder, 'rev-parse', 'HEAD')).stdout.trim();
  const code = await Codebase.open(folder, await remoteOf(folder), head);
  opened.push(code);
  const can = {
    read: (name, input) => client[name]({ ...input, project: project.slug }),
    code: async () => code,
    askModel: async () => undefined,
    runsWith: async () => [],
    runner: async () => ({ checks: [] }),
    request: async () => ({ approvalId: 'a_1' }),
  };
  async function packFor({ title, body }) {
    const query = `${title}\n${body}`;
    const [found, suggested] = [await can.read('search', { query }), await suggestionsFor(can.read, { query })];
    return fit({ ...found, suggested }, [], { tokenBudget: 4000, limit: 24 });
  }
  const note = (text, more) => project.post('/memories', { text, ...more });
  const taskOf = async (issue) =>
    (await plan({ runId: 'r_123456', payload: { issue }, pack: await packFor(issue), can })).output.plan.body;
  return { can, code, ids, note, packFor, taskOf };
}

describe('the task of a draft', () => {
  const REFLECT = [
    'Reflect the request origin when credentials are on\n\nBrowsers refuse a star with credentials.',
    { [CORS]: cors('return options.credentials ? request.headers.origin : options.origin;') },
  ];
  const WITHDRAW = [
    'Fix a security hole in the CORS default',
    { [CORS]: cors('return options.allowList.find(request);') },
  ];

  test("has a person's note before a commit that matches better", async () => {
    const { note, taskOf } = await repository(REFLECT);
    await note('Never echo the origin of a request.', { sources: [{ path: CORS }] });
    expect(await taskOf(ISSUE)).toMatch(/Never echo[^]*Browsers refuse/);
  });

  test('says of a commit which one replaced it', async () => {
    const { ids, taskOf } = await repository(REFLECT, WITHDRAW);
    expect(await taskOf(ISSUE)).toMatch(new RegExp(`replaced by commit ${ids[1].slice(0, 8)}.*\\n+.*\\nReflect the`));
  });

  test('says of a decision record that it was rejected', async () => {
    const text = '# Reflect the request origin\n\nStatus: rejected\n\nWith credentials on, reflect the request origin.';
    const { taskOf } = await repository(['wip', { 'docs/adr/0001-origin.md': text }]);
    expect(await taskOf(ISSUE)).toContain('this decision was rejected');
  });
});

describe('issue triage', () => {
  test('tells a note that is anchored to a likely file, though it shares no word with the issue', async () => {
    const { can, code, note, packFor } = await repository();
    const { id } = await note('Ask the platform team first.', { sources: [{ path: CORS }] });
    expect((await assessIssue({ issue: ISSUE, pack: await packFor(ISSUE), can, code })).memoryIds).toEqual([id]);
  });

  test('tells a note on a file that the issue names, without a repository too', async () => {
    const { can, note, packFor } = await repository();
    const { id } = await note('Ask the platform team first.', { sources: [{ path: CORS }] });
    const issue = { ...ISSUE, body: `See ${CORS}` };
    expect((await assessIssue({ issue, pack: await packFor(issue), can, code: null })).memoryIds).toEqual([id]);
  });

  test('names the test beside the file before one that has the words of the issue', async () => {
    const { can, code, packFor } = await repository();
    const { likelyTests } = await assessIssue({ issue: ISSUE, pack: await packFor(ISSUE), can, code });
    expect(likelyTests[0].path).toBe('src/cors/index.test.ts');
  });
});

describe('CI triage of a timeout', () => {
  const log = [
    'FAIL e2e/checkout.spec.ts',
    '  ● pays by card',
    '    thrown: "Exceeded timeout of 5000 ms for a test."',
    '      at e2e/checkout.spec.ts:1:1',
    '##[error]Process completed with exit code 1.',
  ].join('\n');
  const REAL = 'a failure there is real now. Please stop hitting retry.';

  test.each([
    ['names the suite', `We mended the race in the checkout suite, so ${REAL}`, {}],
    ['names its folder', `The e2e run got its own database, so ${REAL}`, {}],
    ['is anchored to its file', `We mended the race, so ${REAL}`, { sources: [{ path: 'e2e/checkout.spec.ts' }] }],
  ])('advises no rerun where a note %s', async (_, text, more) => {
    const { can, note } = await repository();
    await note(text, more);
    const { report } = (await triage({ payload: { log }, can })).output;
    expect(report).toContain(REAL);
    expect(report).not.toContain('Run the job again');
  });

  test('advises a rerun where the note is on another suite', async () => {
    const { can, note } = await repository();
    await note(`We mended the race in the search suite, so ${REAL}`);
    const { output } = await triage({ payload: { log }, can });
    expect(output).toMatchObject({ memories: [], report: expect.stringContaining('Run the job again') });
  });
});

describe('a review', () => {
  const diff = `--- a/${CORS}\n+++ b/${CORS}\n@@ -1,1 +1,2 @@\n start();\n+console.log(1);\n`;
  const breachesIn = async (can) =>
    (await review({ payload: { diff }, can })).output.findings.filter(({ kind }) => kind === 'broken_rule');

  test.each([
    ['accepted', 1],
    ['rejected', 0],
  ])('holds a diff to a record that is %s in %i findings', async (status, count) => {
    const text = `# Logging\n\nStatus: ${status}\n\n## Decision\n\nNever use console.log.`;
    const { can } = await repository(['wip', { 'docs/adr/0001-logging.md': text }]);
    expect(await breachesIn(can)).toHaveLength(count);
  });
});
