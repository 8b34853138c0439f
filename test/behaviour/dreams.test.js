import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';
import { scripted } from '../support/model-endpoint.js';
import { cliFor } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];

const COPIES = ['a', 'b'].map((externalId) => ({ text: NOTES[5], externalId, tags: [externalId] }));
const UNTIDY = [
  ...COPIES,
  'CI uses Node 20',
  'CI now uses Node 24',
  'Run vacuum on replicas',
  'Never run vacuum on replicas',
];
const INVOICES = [NOTES[4], 'The billing worker mails each invoice to its customer'];
const BOTH = 'The billing worker renders invoices to PDF and mails them';
const replacing = (text) => ({
  exact_duplicates: [],
  synthesized_replacements: [{ survivor: 'm1', superseded: ['m2'], text, reason: 'One worker' }],
});

async function projectOf(items, project = api.project()) {
  return Object.assign(project, { ids: (await project.addAll(items)).map(({ id }) => id) });
}
const textsOf = async (project) => (await project.get('/memories')).memories.map(({ text }) => text).sort();
const stateOf = async (project) => (await project.get('/export')).memories;
const sentAbout = async (word) =>
  (await (await fetch(`${shared.modelEndpoint}/requests`)).json()).filter(({ body }) =>
    JSON.stringify(body).includes(word),
  );

behaviour('a dream', () => {
  describe('that is confirmed and then undone', () => {
    const seen = {};
    let project, before, id, steps, dream, person, receipt, others;

    beforeAll(async () => {
      project = await projectOf([...UNTIDY, NOTES[0]]);
      await project.indexed();
      before = await textsOf(project);
      ({ id, steps, ...dream } = await project.post('/dreams', {}));
      seen.textsWhilePending = await textsOf(project);

      person = uniqueName();
      const colleague = (await api.issue({ person, globalRole: 'writer' })).project(project.slug);
      [receipt, ...others] = await Promise.all([1, 2, 3].map(() => colleague.post(`/dreams/${id}/confirm`, {})));
      seen.lateDismissal = (await project.try('POST', `/dreams/${id}/dismiss`, {})).body.code;
      seen.dreams = (await project.get('/dreams')).dreams;
      seen.proposals = await project.proposals();
      seen.kept = await project.get(`/memories/${project.ids[0]}`);

      await project.post(`/proposals/${receipt.proposalIds[1]}/undo`, {});
      seen.afterOneUndo = await textsOf(project);
      for (const step of [0, 2]) await project.post(`/proposals/${receipt.proposalIds[step]}/undo`, {});
      seen.afterAllUndos = await textsOf(project);
    });

    test('plans a step for each finding, without a model', () => {
      expect(steps.map(({ kind }) => kind)).toEqual(['exact_duplicate', 'update', 'contradiction']);
      expect(dream).toMatchObject({ status: 'pending', model: null, tokens: 0, examined: 7 });
    });

    test('expires after ten minutes', () => {
      expect(Date.parse(dream.expiresAt) - Date.parse(dream.createdAt)).toBe(600_000);
    });

    test('changes nothing before it is confirmed', () => {
      expect(seen.textsWhilePending).toEqual(before);
    });

    test('is applied once when it is confirmed three times at once', () => {
      expect(others).toEqual([receipt, receipt]);
    });

    test('is applied in the name of the person who confirmed it', () => {
      expect(receipt).toMatchObject({ decision: 'confirmed', retired: 2, decidedBy: { name: person } });
      expect(seen.kept).toMatchObject({
        version: 2,
        tags: ['a', 'b'],
        change: 'merged',
        changedBy: { kind: 'person', name: person },
      });
    });

    test('cannot be dismissed once it is confirmed', () => {
      expect(seen.lateDismissal).toBe('conflict');
    });

    test('is listed with its receipt', () => {
      expect(seen.dreams).toMatchObject([{ id, status: 'confirmed', steps: [], receipt }]);
    });

    test('leaves no proposal pending', () => {
      expect(seen.proposals).toEqual([]);
    });

    test('can be undone one step at a time', () => {
      expect(seen.afterOneUndo).toEqual([...new Set(before)]);
      expect(seen.afterAllUndos).toEqual(before);
    });

    test('is not planned again', async () => {
      expect(await project.post('/dreams', {})).toMatchObject({ status: 'empty', steps: [] });
    });
  });

  test('gives way to a rejection or an edit that a person has made meanwhile', async () => {
    const project = await projectOf(UNTIDY);
    await project.indexed();
    const refusedWhole = async (meanwhile) => {
      const { id } = await project.post('/dreams', {});
      await meanwhile();
      const before = await stateOf(project);
      expect((await project.try('POST', `/dreams/${id}/confirm`, {})).body.code).toBe('version_conflict');
      const receipt = await project.post(`/dreams/${id}/dismiss`, {});
      expect(await project.post(`/dreams/${id}/dismiss`, {})).toEqual(receipt);
      expect((await project.try('POST', `/dreams/${id}/confirm`, {})).body.code).toBe('conflict');
      expect(await stateOf(project)).toEqual(before);
    };
    const { id } = (await project.proposals()).find(({ type }) => type === 'link');
    await refusedWhole(() => project.post(`/proposals/${id}/reject`, {}));
    await refusedWhole(() => project.patch(`/memories/${project.ids[3]}`, { tags: ['ci'] }));
    expect((await project.post('/dreams', {})).steps.map(({ kind }) => kind)).toEqual(['exact_duplicate', 'update']);

    await project.indexed();
    const waiting = (await project.proposals()).find(({ finding }) => finding === 'update');
    await project.patch(`/proposals/${waiting.id}`, { action: { type: 'deprecate', memoryId: project.ids[3] } });
    expect((await project.post('/dreams', {})).steps.map(({ kind }) => kind)).toEqual(['exact_duplicate']);
  });

  describe('with a model', () => {
    const seen = {};
    let project, estimate, dream;

    beforeAll(async () => {
      const word = uniqueName('mark');
      project = await projectOf([...INVOICES, `${word} ${scripted(replacing(BOTH))}`, `Long ${'x '.repeat(5000)}`]);
      estimate = await project.get('/dream-estimate');
      const { mostTokens } = estimate;
      await project.post('/dreams', {});
      seen.overTheLimit = (await project.try('POST', '/dreams', { llm: true, mostTokens: mostTokens - 1 })).body.code;
      seen.sentUnasked = await sentAbout(word);

      dream = await project.post('/dreams', { llm: true, mostTokens });
      seen.memoriesSent = (await sentAbout(word)).map(
        ({ body }) => JSON.parse(body.messages[1].content).memories.length,
      );
      const { proposalIds } = await project.post(`/dreams/${dream.id}/confirm`, {});
      seen.afterConfirmation = await project.texts('billing worker', { mode: 'lexical' });
      await project.post(`/proposals/${proposalIds[0]}/undo`, {});
      seen.afterUndo = await textsOf(project);
    });

    test('has an estimate that leaves out a memory that is too long', () => {
      expect(estimate).toMatchObject({ activeMemories: 4, memories: 3, tooLong: 1, model: 'deepseek-flash' });
    });

    test('is refused if it could cost more than the caller allows', () => {
      expect(seen.overTheLimit).toBe('conflict');
    });

    test('sends memories only when it is told to', () => {
      expect(seen.sentUnasked).toEqual([]);
      expect(seen.memoriesSent).toEqual([3]);
    });

    test('replaces memories with the text that the model wrote', () => {
      expect(dream).toMatchObject({ model: 'deepseek-flash', tokens: 100, steps: [{ kind: 'synthesis' }] });
      expect(seen.afterConfirmation).toEqual([BOTH]);
    });

    test('gives the old memories back when it is undone', () => {
      expect(seen.afterUndo).toEqual(expect.arrayContaining(INVOICES));
    });

    test('does not offer an undone replacement again', async () => {
      expect((await project.post('/dreams', { llm: true })).steps).toEqual([]);
    });
  });

  test('does not let the model settle a conflict', async () => {
    const project = await projectOf([...UNTIDY.slice(4), scripted(replacing('Run vacuum on some replicas'))]);
    expect(await project.post('/dreams', { llm: true })).toMatchObject({
      discarded: 1,
      steps: [{ kind: 'contradiction' }],
    });
  });

  test.each([
    ['is malformed', scripted('Sure! Here is my ZANZIBAR plan'), 'model_reply_invalid'],
    ['fails', 'MODEL-BREAKS', 'model_failed'],
  ])('whose model %s ends with a typed error and no change', async (_, text, code) => {
    const project = await projectOf([...COPIES, text]);
    const { body } = await project.try('POST', '/dreams', { llm: true });
    expect(body).toMatchObject({ status: 502, code });
    expect(JSON.stringify([body, (await project.get('/activity')).activity])).not.toMatch(/zanzibar|MODEL-BREAKS/i);
    expect(await project.get('/dreams')).toEqual({ dreams: [] });
    expect(await textsOf(project)).toHaveLength(3);
  });

  describe('in a large project', () => {
    const seen = {};
    let project, id, deferred;

    beforeAll(async () => {
      const filler = Array.from({ length: 200 }, (_, index) => `w${index}`);
      const copies = Array.from({ length: 24 }, (_, index) => ({ text: `x${index >> 1}`, externalId: `e${index}` }));
      project = await projectOf([...filler, ...copies]);
      seen.first = await project.post('/dreams', {});
      ({ id, deferred } = await project.post('/dreams', {}));
      seen.retired = (await project.post(`/dreams/${id}/confirm`, {})).retired;
    });

    test('examines 200 memories at a time', () => {
      expect(seen.first).toMatchObject({ status: 'empty', examined: 200 });
    });

    test('retires at most ten memories', () => {
      expect(deferred).toBe(2);
      expect(seen.retired).toBe(10);
    });

    test('plans the deferred steps next time', async () => {
      expect((await project.post('/dreams', {})).steps).toHaveLength(2);
    });
  });

  describe('among nine that are asked for at once', () => {
    let project, replies;

    beforeAll(async () => {
      project = await projectOf([...COPIES, NOTES[0]]);
      replies = await Promise.all(Array.from({ length: 9 }, () => project.try('POST', '/dreams', {})));
    });

    test('is refused if eight are already waiting', () => {
      expect(replies.filter(({ status }) => status === 409)).toHaveLength(1);
    });

    test('is erased by any purge in its project', async () => {
      await project.post('/purge', { id: project.ids[2] });
      expect(await project.get('/dreams')).toEqual({ dreams: [] });
    });
  });

  describe('about a user model', () => {
    let owner, agent, id;

    beforeAll(async () => {
      owner = await api.issue({ person: uniqueName(), globalRole: 'writer' });
      agent = await owner.issue({ kind: 'agent', globalRole: 'writer', userModel: true });
      ({ id } = await (await projectOf(COPIES, owner.project('@me'))).post('/dreams', {}));
    });

    test('is hidden from everyone but its owner', async () => {
      for (const [method, path] of [
        ['GET', ''],
        ['POST', '/confirm'],
        ['POST', '/dismiss'],
      ])
        expect((await api.project('@me').try(method, `/dreams/${id}${path}`)).status).toBe(404);
    });

    test("cannot be confirmed by its owner's agent", async () => {
      expect((await agent.project('@me').try('POST', `/dreams/${id}/confirm`, {})).status).toBe(403);
    });

    test("can be planned and confirmed at its owner's prompt", async () => {
      const { stdout } = await cliFor({ ...server, token: owner.issued.token })([], { input: '/dream\nuser\nn\ny\n' });
      expect(stdout).toMatch(/in your user model[^]*without a model[^]*1 memory retired[^]*undo p_\w+ --user/);
    });
  });

  describe('in the CLI', () => {
    let memory, stdout;

    beforeAll(async () => {
      const project = await projectOf([...INVOICES, scripted(replacing(BOTH))]);
      memory = cliFor(server, { MEMORY_PROJECT: project.slug });
      ({ stdout } = await memory([], { input: '/dream project\ncancel\n/dream project\ny\nwhat?\nn\n' }));
    });

    test('is sent to the model from the prompt only after a notice of its cost', () => {
      expect(stdout).toMatch(
        /go to deepseek-flash.* \d+ tokens[^]*Nothing was sent[^]*new text: +The billing[^]*was dismissed/,
      );
    });

    test('can be confirmed from the shell', async () => {
      const { id } = await memory.json(['dream', '--llm']);
      expect(await memory.json(['dream', 'confirm', id])).toMatchObject({ dreamId: id, retired: 1 });
    });
  });
});
