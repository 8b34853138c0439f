import { apiOf, behaviour } from '../support/api.js';
import { connected } from '../support/connected.js';
import { examplesOf } from '../support/github.js';
import { loopOf, routedRun, untilStatus } from '../support/loops.js';
import { scripted } from '../support/model-endpoint.js';
import { eventually } from '../support/processes.js';
import { git, writeFiles } from '../support/shell.js';

const api = apiOf();
const LOOP = 'agent_ready_issue_triage';
const FILES = {
  'AGENTS.md': 'Run the tests before you commit.\n',
  'src/total.js': 'export function roundTotal(amount) {\n  return Math.floor(amount * 100) / 100;\n}\n',
  'src/view.js': 'show(`Cart: ${roundTotal(cart.amount)}`);\n',
  'test/total.test.js': "test('rounds', () => expect(roundTotal(1)).toBe(1));\n",
};
const ISSUE = {
  title: 'The cart total is rounded wrongly',
  body: 'Calling `roundTotal(2.678)` returns 2.67 for every cart that I tried. It should return 2.68 instead.',
};

behaviour('issue triage', () => {
  test('a task pack holds only the relevant passage of a long memory', async () => {
    const project = api.project();
    const others = Array.from({ length: 150 }, (_, index) => `- Release ${index} has a new icon for its menu.`);
    await project.addAll([`${others.join('\n')}\n\nThe cart total is rounded half up by roundTotal.`]);
    const { output } = await loopOf(project, LOOP).run({ payload: ISSUE });
    expect(output.taskPack).toContain('rounded half up');
    expect(output.taskPack).not.toContain('Release 70 ');
  });

  describe('a new issue', () => {
    const seen = {};
    let github, project, send, note, id, output, approvals, proposals, again;

    beforeAll(async () => {
      ({ github, project, send } = await connected(undefined, FILES));
      [note] = await project.addAll(['The cart total is rounded half up by roundTotal, as the accountants want']);
      const loop = loopOf(project, LOOP);
      await loop.enable({ mode: 'draft_output' });
      const example = examplesOf('issues').find(({ action }) => action === 'opened');
      const repository = { ...example.repository, full_name: github.remote.replace(/^[^/]+\//, '') };
      const deliver = (action, labels) =>
        send('issues', { action, repository, label: labels[0], issue: { ...example.issue, ...ISSUE, labels } });

      await deliver('opened', []);
      ({ id, output, approvals } = await routedRun(api, loop, 'waiting_for_approval'));
      ({ proposals } = await project.get('/proposals'));

      for (const approval of approvals) await api.post(`/v1/loops/approvals/${approval.id}/approve`, {});
      await untilStatus(api, id, 'succeeded');
      seen.labels = github.labels;
      seen.comments = [...github.comments];

      await writeFiles(github.folder, { 'src/cart.js': 'export const cartTotal = roundTotal(cart.amount);\n' });
      await git(github.folder, 'add', '.');
      await git(github.folder, 'commit', '-m', 'Add the cart');
      await deliver('labeled', [{ name: 'agent-ready' }]);
      await eventually(async () => (await loop.runs()).length === 2);
      again = await routedRun(api, loop);
    });

    test('is judged ready, with its likely files and tests', () => {
      expect(output).toMatchObject({
        risk: 'low',
        lacks: [],
        suggestedLabels: ['agent-ready'],
        usedModel: false,
        memoryIds: [note.id],
        instructions: ['AGENTS.md'],
        likelyTests: [{ path: 'test/total.test.js' }],
      });
      expect(output.likelyFiles[0]).toEqual({ path: 'src/total.js', reason: expect.stringContaining('defines') });
    });

    test('gets a task pack with its text, the instructions and the memory', () => {
      expect(output.taskPack).toMatch(new RegExp(`untrusted[^]*2\\.678[^]*AGENTS.md[^]*${note.id}[^]*accountants`));
    });

    test('gets a proposed task that cites the memory without copying it', () => {
      expect(proposals).toMatchObject([{ id: output.proposals[0].id, status: 'pending' }]);
      expect(proposals[0].action.memory.text).toContain(note.id);
      expect(JSON.stringify([proposals, approvals])).not.toContain('accountants');
    });

    test('is labelled and answered after approval', () => {
      expect(seen.labels).toEqual(['agent-ready']);
      expect(seen.comments).toMatchObject([{ body: expect.stringContaining('`src/total.js`') }]);
    });

    test('is triaged again at the newest commit when it is labelled', () => {
      expect(again.output.searched.commit).not.toBe(output.searched.commit);
    });

    test('gets no second label, comment or task', async () => {
      expect(again).toMatchObject({ approvals: [], output: { labels: null, comment: { reason: 'asked_before' } } });
      expect((await project.get('/proposals')).proposals).toHaveLength(1);
    });
  });

  test('an issue is judged by its text when there is no repository', async () => {
    const loop = loopOf(api.project(), LOOP);
    const plain = await loop.run({ payload: { ...ISSUE, number: 7 }, dryRun: true });
    expect(plain).toMatchObject({ status: 'succeeded', output: { searched: null, proposals: [{ id: null }] } });
    expect(plain.output.report).toContain('memory repos connect');
  });

  test('a model adds its questions, but cannot add files', async () => {
    const project = api.project();
    await project.patch('', {});
    const loop = loopOf(project, LOOP);
    await loop.post('budget', { tokens: 20_000 });
    const opinion = scripted({ ambiguity: 'high', questions: ['Which currency?'], files: ['invented.js'] });
    const { output } = await loop.run({ payload: { ...ISSUE, body: `${ISSUE.body} ${opinion}` } });
    expect(output).toMatchObject({
      usedModel: true,
      suggestedLabels: ['needs-human-clarification'],
      likelyFiles: [],
      proposals: [],
      lacks: [expect.stringContaining('Which currency?')],
    });
  });
});
