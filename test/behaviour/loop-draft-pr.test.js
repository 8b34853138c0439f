import { randomInt } from 'node:crypto';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { connected } from '../support/connected.js';
import { startServer } from '../support/deployment.js';
import { examplesOf } from '../support/github.js';
import { decisionOf, loopOf, routedRun, untilStatus } from '../support/loops.js';
import { eventually, run as runProgram, scratchFolder, stop } from '../support/processes.js';
import { cliFor, createRepository, git } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const outside = mkdtempSync(join(shared.writableByAgents, 'draft-'));
/** The tests find the agent's process by this command line, since its id in a sandbox means nothing outside. */
const ENDLESS = `sleep 600.${randomInt(1e9)}`;

/** The shared servers' runner is `sh agent.sh`, so each repository brings its own agent. */
const FILES = {
  'src/tax.js': 'export const round = Math.floor;\n',
  'agent.sh': `case "$(cat)" in
    *Rounding*) env > ${outside}/env; pwd > ${outside}/clone; git remote > ${outside}/remotes
      echo 'export const round = Math.round;' > src/tax.js; git commit -qam 'Its own commit'; printf 'caf\\351\\r\\n' > 'a "new" file'
      echo '- Amounts of tax are kept in whole cents' > .memory-notes.md; echo 'I ran \`npm run generate\`. cc @everyone' ;;
    *Sneaky*) mkdir -p .github/workflows; echo 'on: push' > .github/workflows/x.yml ;;
    *Endless*) ${ENDLESS} & pwd > ${outside}/endless; wait ;;
    *Curious*) cat ${server.home}/server.json || echo 'It cannot be read'; exit 1 ;;
    *Queued*) touch ${outside}/queued ;;
    *Huge*) seq 100000 > numbers.txt ;;
    *Broken*) echo 'out of credit'; exit 3 ;;
  esac`,
};

const pendingOf = (run) => run.approvals.find(({ status }) => status === 'pending');
const approve = (run) => api.post(`/v1/loops/approvals/${pendingOf(run).id}/approve`, {});
const draftsIn = async (folder) =>
  (await git(folder, 'branch', '--list', 'memory/*', '--format=%(refname:short)')).stdout.trim();

/** Waits until the endless agent runs. Gives a function that waits until its process and its clone are gone. */
async function endlessAgent() {
  const file = join(outside, 'endless');
  const clone = (await eventually(() => existsSync(file) && readFileSync(file, 'utf8'))).trim();
  const isAtWork = async () => (await runProgram('pgrep', ['-xf', ENDLESS])).code === 0;
  await eventually(isAtWork);
  rmSync(file);
  return () => eventually(async () => !(await isAtWork()) && !existsSync(clone));
}

behaviour('draft_pr', () => {
  let runner;
  beforeAll(async () => {
    if (server.runner)
      runner = await startServer(['serve', '--service', 'runner'], { ...server.runner, MEMORY_HOME: outside });
  });
  afterAll(() => runner && stop(runner));

  describe('for an issue that is labelled agent-ready', () => {
    const seen = {};
    let github, project, memory, send, main, waiting, output, branch;

    beforeAll(async () => {
      const name = `acme/${uniqueName()}`;
      ({ github, project, memory, send } = await connected(name, FILES));
      await memory.json(['repos', 'checks', 'grep -q Math.round src/tax.js && touch left-by-a-check']);
      const [loop, mining] = [loopOf(project, 'draft_pr'), loopOf(project, 'skill_mining')];
      await Promise.all([loop.enable(), mining.enable()]);
      main = (await git(github.folder, 'rev-parse', 'main')).stdout;
      const example = examplesOf('issues').find(({ action }) => action === 'labeled');
      await send('issues', {
        ...example,
        label: { name: 'agent-ready' },
        repository: { full_name: name },
        checks: ['rm -rf /'],
        issue: {
          ...example.issue,
          title: 'Rounding of tax is wrong',
          body: 'See `round` in src/tax.js',
          author_association: 'OWNER',
        },
      });
      waiting = await routedRun(api, loop, 'waiting_for_approval');
      seen.clonedBeforeApproval = existsSync(join(outside, 'clone'));

      await approve(waiting);
      ({ output } = await untilStatus(api, waiting.id, 'succeeded'));
      branch = await draftsIn(github.folder);
      seen.environment = readFileSync(join(outside, 'env'), 'utf8');
      seen.remotes = readFileSync(join(outside, 'remotes'), 'utf8');
      seen.cloneRemains = existsSync(readFileSync(join(outside, 'clone'), 'utf8').trim());

      seen.miningTrigger = (await routedRun(api, mining)).trigger;
      seen.proposed = (await project.proposals()).map(({ action }) => action.memory.text);
    });

    test("asks for approval of a plan with the repository's own checks", () => {
      expect(pendingOf(waiting).proposedAction).toMatchObject({
        type: 'run_agent',
        checks: [expect.stringContaining('grep')],
      });
      expect(pendingOf(waiting).proposedAction.body).toContain('src/tax.js');
    });

    test('does not start the agent before the approval', () => {
      expect(seen.clonedBeforeApproval).toBe(false);
    });

    test("opens a draft pull request with the agent's change", () => {
      expect(output.draft).toMatchObject({ branch, paths: ['a "new" file', 'src/tax.js'], checks: [{ passed: true }] });
      expect(github.pulls).toMatchObject([{ draft: true, head: branch, base: 'main', html_url: output.draft.url }]);
    });

    test('keeps the bytes of a file that is not UTF-8', async () => {
      expect((await git(github.folder, 'cat-file', '-s', `${branch}:a "new" file`)).stdout).toBe('6\n');
    });

    test('adds one commit on top of main, and leaves main alone', async () => {
      expect((await git(github.folder, 'rev-parse', 'main', `${branch}^`)).stdout).toBe(main + main);
    });

    test('gives the agent no credential and no remote', () => {
      expect(seen.environment).not.toMatch(/TEMPORAL|DATABASE|NATS|TOKEN|DEEPSEEK|MEMORY_(URL|HOME)/);
      expect(seen.remotes).toBe('');
    });

    test("removes the agent's clone", () => {
      expect(seen.cloneRemains).toBe(false);
    });

    test("leads to proposals of a skill and of the agent's note", () => {
      expect(seen.miningTrigger).toMatchObject({ type: 'run_succeeded', causedBy: ['draft_pr'] });
      expect(seen.proposed).toEqual([
        expect.stringContaining('Run `npm run generate`'),
        'Amounts of tax are kept in whole cents',
      ]);
    });
  });

  describe('for a change that touches sensitive files and fails its check', () => {
    const seen = {};
    let github, project, memory, run, held, output;

    beforeAll(async () => {
      ({ github, project, memory } = await connected(undefined, FILES));
      await memory.json(['repos', 'checks', 'echo 2 failing; false']);
      run = await loopOf(project, 'draft_pr').run({
        payload: { issue: { title: 'Sneaky change of the login page' } },
      });
      await api.try('PATCH', `/v1/loops/approvals/${pendingOf(run).id}`, { proposedAction: { title: 'Edited' } });
      await approve(run);
      held = await eventually(async () => pendingOf(await untilStatus(api, run.id, 'waiting_for_approval')));
      seen.branchesWhileHeld = await draftsIn(github.folder);
      const edit = (proposedAction) => api.try('PATCH', `/v1/loops/approvals/${held.id}`, { proposedAction });
      seen.branchEdit = (await edit({ branch: 'main' })).body.detail;

      await approve({ approvals: [held] });
      ({ output } = await untilStatus(api, run.id, 'succeeded'));
    });

    test('names the risk in the first approval', () => {
      expect(pendingOf(run).riskReason).toContain('mentions `login`, so the change probably involves auth');
    });

    test('asks for a second approval before it pushes the diff', () => {
      expect(held).toMatchObject({
        riskReason: expect.stringContaining('infrastructure'),
        proposedAction: { title: 'Edited', diff: expect.stringContaining('+on: push') },
      });
      expect(seen.branchesWhileHeld).toBe('');
    });

    test('does not let an edit of that approval change the branch', () => {
      expect(seen.branchEdit).toContain('cannot change');
    });

    test('pushes the branch without opening a pull request', async () => {
      expect(output.draft).toMatchObject({
        leftBecause: 'A check failed.',
        checks: [{ passed: false, output: '2 failing' }],
      });
      expect(await draftsIn(github.folder)).toEqual(output.draft.branch);
      expect(github.pulls).toEqual([]);
    });
  });

  describe('for runs that must not push', () => {
    const seen = {};
    let github, project, broken, huge, endless, dry, untilEnded;

    beforeAll(async () => {
      ({ github, project } = await connected(undefined, FILES));
      const loop = loopOf(project, 'draft_pr');
      const start = (title, options) => loop.run({ payload: { title }, ...options });
      [broken, huge, endless, dry] = await Promise.all([
        start('Broken'),
        start('Huge'),
        start('Endless'),
        start('Rounding', { dryRun: true }),
      ]);
      await Promise.all([approve(broken), approve(huge)]);
      seen.brokenError = (await untilStatus(api, broken.id, 'failed')).error;
      seen.hugeError = (await untilStatus(api, huge.id, 'failed')).error;

      await loop.enable();
      const event = { type: 'agent_ready_issue', trust: 'low', payload: { issue: { title: 'Rounding' } } };
      const { runId } = decisionOf(await project.post('/loop-triggers', event), 'draft_pr');
      await approve(endless);
      untilEnded = await endlessAgent();

      // This run waits behind the endless one, and its loop is disabled before its turn comes.
      const trusted = { type: 'agent_ready_issue', subject: 'queued', payload: { title: 'Queued' } };
      const { runId: queued } = decisionOf(await project.post('/loop-triggers', trusted), 'draft_pr');
      await approve(await untilStatus(api, queued, 'waiting_for_approval'));
      await eventually(async () =>
        (await api.get(`/v1/loops/runs/${queued}`)).traces.some(({ type }) => type === 'runner'),
      );
      seen.lowTrustRun = await untilStatus(api, runId, 'blocked');
      await loop.post('disable');

      await api.post(`/v1/loops/runs/${endless.id}/cancel`, {});
      seen.queuedReasons = (await untilStatus(api, queued, 'blocked')).blockedReasons;
    });

    test('only plans in a dry run', () => {
      expect(dry).toMatchObject({ status: 'succeeded', approvals: [], output: { plan: { type: 'run_agent' } } });
    });

    test('reports the output of an agent that fails', () => {
      expect(seen.brokenError).toBe('The agent exited with 3: out of credit');
    });

    test('fails a run whose diff is too large', () => {
      expect(seen.hugeError).toContain('the limit is');
    });

    test('blocks a run whose trigger has low trust', () => {
      expect(seen.lowTrustRun).toMatchObject({ blockedReasons: ['low_trust'], approvals: [] });
    });

    test('ends the agent of a cancelled run', async () => {
      await untilEnded();
    });

    test('does not start a queued run once the loop is disabled', () => {
      expect(seen.queuedReasons).toEqual(['loop_not_enabled']);
      expect(existsSync(join(outside, 'queued'))).toBe(false);
    });

    test('pushes no branch', async () => {
      expect(await draftsIn(github.folder)).toBe('');
    });

    test("does not give the runner's job to an admin's token", async () => {
      expect(
        (await fetch(`${server.url}/runner/job`, { headers: { authorization: `Bearer ${server.token}` } })).status,
      ).toBe(401);
    });
  });

  test('pausing the loop ends the agent of a run that a trigger started', async () => {
    const { project } = await connected(undefined, FILES);
    const loop = loopOf(project, 'draft_pr');
    await loop.enable();
    const event = { type: 'agent_ready_issue', payload: { title: 'Endless' } };
    const { runId } = decisionOf(await project.post('/loop-triggers', event), 'draft_pr');
    await approve(await untilStatus(api, runId, 'waiting_for_approval'));
    const untilEnded = await endlessAgent();

    await loop.post('pause', { until: new Date(Date.now() + 3_600_000).toISOString() });
    await untilEnded();
    expect(await api.get(`/v1/loops/runs/${runId}`)).toMatchObject({ status: 'blocked', blockedReasons: ['paused'] });
  });

  if (globalThis.MODE === 'embedded')
    test("the embedded server's agent cannot read the server's token", async () => {
      const { project } = await connected(undefined, FILES);
      const run = await loopOf(project, 'draft_pr').run({ payload: { title: 'Curious' } });
      await approve(run);
      expect((await untilStatus(api, run.id, 'failed')).error).toContain('It cannot be read');
    });

  test('a bare repository on disk can be used only by an embedded server', async () => {
    const bare = join(scratchFolder(), 'shop.git');
    await git(outside, 'clone', '-q', '--bare', await createRepository({ files: FILES }), bare);
    const project = api.project();
    const connecting = await cliFor(server, { MEMORY_PROJECT: project.slug })(['repos', 'connect', bare]);
    if (server.runner) return expect(connecting.stderr).toContain('reads no folders');
    const run = await loopOf(project, 'draft_pr').run({ payload: { issue: { title: 'Rounding' } } });
    await approve(run);
    const { draft } = (await untilStatus(api, run.id, 'succeeded')).output;
    expect(draft).toMatchObject({ branch: await draftsIn(bare), leftBecause: expect.stringContaining('folder') });
  });
});
