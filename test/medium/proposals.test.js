import { useSharedServer } from '../support/any-server.js';
import { behaviour, uniqueName } from '../support/api.js';
import { entriesOf } from '../support/transcripts.js';

const { api } = useSharedServer();

async function written(...items) {
  const project = api.project();
  const memories = [];
  for (const item of items) memories.push(await project.add(item.text ?? item, item.text ? item : {}));
  await project.indexed();
  return { project, memories, proposals: await project.proposals() };
}

const file = (project, action) =>
  project.post('/proposals', { action, reason: 'Because', evidence: [{ quote: 'Seen in a log' }] });

behaviour('the pair finder', () => {
  describe('given two similar facts and two opposite rules', () => {
    let project, memories, proposals;

    beforeAll(async () => {
      ({ project, memories, proposals } = await written(
        'Queue A retries 3 times',
        'Queue B retries 8 times',
        'Run vacuum on replicas',
        'Never run vacuum on replicas',
      ));
    });

    test('keeps all four', async () => {
      expect((await project.get('/stats')).active).toBe(4);
    });

    test('proposes only the rules as a contradiction', () => {
      expect(proposals).toMatchObject([
        {
          type: 'link',
          finding: 'contradiction',
          memoryIds: [memories[3].id, memories[2].id],
          author: { kind: 'system' },
        },
      ]);
    });

    test('names only that pair when it is asked', async () => {
      expect((await project.post('/pairs', { memoryIds: memories.map(({ id }) => id) })).pairs).toMatchObject([
        { kind: 'contradiction', olderId: memories[2].id },
      ]);
    });
  });

  describe('when its correction is approved', () => {
    const seen = {};
    let project, memories, proposals;

    beforeAll(async () => {
      ({ project, memories, proposals } = await written('CI uses Node 20', 'CI now uses Node 24'));
      const [{ id }] = proposals;
      seen.approved = await project.post(`/proposals/${id}/approve`, { note: 'Checked' });
      seen.found = await project.texts('CI Node');
      seen.retired = await project.get(`/memories/${memories[0].id}`);
      seen.secondStatus = (await project.try('POST', `/proposals/${id}/approve`)).status;

      seen.undoStatus = (await project.post(`/proposals/${id}/undo`)).status;
      seen.restored = await project.get(`/memories/${memories[0].id}`);
      await project.indexed();
    });

    test('records the reviewer and their note', () => {
      expect(seen.approved).toMatchObject({
        status: 'approved',
        reviewer: { name: 'owner' },
        note: 'Checked',
      });
    });

    test('leaves only the new memory to be found', () => {
      expect(seen.found).toEqual(['CI now uses Node 24']);
    });

    test('keeps the old memory as superseded', () => {
      expect(seen.retired).toMatchObject({
        text: 'CI uses Node 20',
        status: 'superseded',
      });
    });

    test('refuses a second approval', () => {
      expect(seen.secondStatus).toBe(409);
    });

    test('brings the old memory back on an undo', () => {
      expect(seen.undoStatus).toBe('undone');
      expect(seen.restored).toMatchObject({ status: 'active', relations: [] });
    });

    test('does not file the pair again after an undo', async () => {
      expect(await project.proposals()).toEqual([]);
    });
  });

  describe('when its pair is rejected', () => {
    const seen = {};
    let project, memories, proposals;

    beforeAll(async () => {
      ({ project, memories, proposals } = await written('CI uses Node 20', 'CI now uses Node 24'));
      await project.post(`/proposals/${proposals[0].id}/reject`);
      await project.patch(`/memories/${memories[1].id}`, { tags: ['builds'] });
      await project.indexed();
      seen.proposals = await project.proposals();
      seen.best = (await project.search('Node 20')).results[0];
      seen.undoStatus = (await project.post(`/proposals/${proposals[0].id}/undo`)).status;
    });

    test('does not file it again', () => {
      expect(seen.proposals).toEqual([]);
    });

    test('does not rank it as a correction', () => {
      expect(seen.best).toMatchObject({ id: memories[0].id, outdatedBy: [] });
    });

    test('queues it again on an undo', () => {
      expect(seen.undoStatus).toBe('pending');
    });
  });

  describe('given two duplicates', () => {
    const seen = {};
    let project, memories, proposals;

    beforeAll(async () => {
      ({ project, memories, proposals } = await written(
        { text: 'Use pnpm for installing packages', tags: ['tools'] },
        { text: 'We always use pnpm to install packages.', tags: ['node'], sources: [{ path: 'package.json' }] },
      ));
      await project.post(`/proposals/${proposals[0].id}/approve`);
      seen.merged = (await project.get('/memories')).memories;
      await project.post(`/proposals/${proposals[0].id}/undo`);
    });

    test('proposes a merge', () => {
      expect(proposals).toMatchObject([{ type: 'merge', finding: 'duplicate' }]);
    });

    test('joins their tags and sources on approval', () => {
      expect(seen.merged).toMatchObject([
        { tags: expect.arrayContaining(['tools', 'node']), sources: [{ path: 'package.json' }] },
      ]);
    });

    test('parts them again on an undo', async () => {
      expect((await project.get('/memories')).memories.map(({ tags }) => tags)).toEqual(
        memories.map(({ tags }) => tags).reverse(),
      );
    });
  });

  test('a finding leaves the queue when one of its memories goes', async () => {
    const { project, memories } = await written('Run vacuum on replicas', 'Never run vacuum on replicas');
    await project.delete(`/memories/${memories[0].id}`);
    expect(await project.proposals('all')).toMatchObject([{ status: 'outdated' }]);
  });

  test('a bulk load files nothing', async () => {
    const project = api.project();
    await project.addAll(
      Array.from({ length: 30 }, (_, index) => [
        `Restart host ${index} nightly`,
        `Never restart host ${index} nightly`,
      ]).flat(),
    );
    await project.indexed();
    expect(await project.proposals()).toEqual([]);
  });
});

behaviour('the queue', () => {
  describe('with a proposal whose memory changes', () => {
    const seen = {};
    let project, memories, memoryId;

    beforeAll(async () => {
      ({ project, memories } = await written('Alpha'));
      [{ id: memoryId }] = memories;
      const proposal = await file(project, { type: 'update', memoryId, changes: { text: 'Beta' } });
      await project.patch(`/memories/${memoryId}`, { tags: ['moved'] });
      seen.approvalCode = (await project.try('POST', `/proposals/${proposal.id}/approve`)).body.code;

      await project.patch(`/proposals/${proposal.id}`, { action: { ...proposal.action, changes: { text: 'Gamma' } } });
      await project.post(`/proposals/${proposal.id}/approve`);
      seen.applied = await project.get(`/memories/${memoryId}`);

      await project.patch(`/memories/${memoryId}`, { text: 'Delta' });
      seen.undoStatus = (await project.try('POST', `/proposals/${proposal.id}/undo`)).status;
    });

    test('refuses to approve it as it was filed', () => {
      expect(seen.approvalCode).toBe('version_conflict');
    });

    test('applies it once it has been edited', () => {
      expect(seen.applied).toMatchObject({ text: 'Gamma', tags: ['moved'] });
    });

    test('refuses to undo it over a later edit', async () => {
      expect(seen.undoStatus).toBe(409);
      expect((await project.get(`/memories/${memoryId}`)).text).toBe('Delta');
    });
  });

  test('applies a proposal once if two reviewers approve it at once', async () => {
    const project = api.project();
    const { id } = await file(project, { type: 'add', memory: { text: 'Once' } });
    const replies = await Promise.all([1, 2].map(() => project.try('POST', `/proposals/${id}/approve`)));
    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  });

  describe('in bulk', () => {
    const seen = {};
    let project, results;

    beforeAll(async () => {
      project = api.project();
      const ids = [];
      for (const text of ['First fact', 'Second thing'])
        ids.push((await file(project, { type: 'add', memory: { text } })).id);
      ({ results } = await project.post('/proposals/decisions', {
        ids: [ids[0], 'p_missing', ids[1]],
        decision: 'approve',
      }));
      seen.active = (await project.get('/stats')).active;
      await project.post('/proposals/decisions', { ids, decision: 'undo' });
    });

    test('decides each proposal by itself', () => {
      expect(results).toMatchObject([{ status: 'approved' }, { error: { code: 'not_found' } }, { status: 'approved' }]);
      expect(seen.active).toBe(2);
    });

    test('undoes decisions', async () => {
      expect(await project.get('/stats')).toMatchObject({ active: 0, deleted: 2 });
    });
  });

  describe("where agents' writes are reviewed", () => {
    const seen = {};
    let project, memories, before, added, others, twins, id, memoryId;

    beforeAll(async () => {
      ({ project, memories } = await written('Alpha', 'Beta'));
      const [a, b] = memories;
      await project.patch('', { reviewAgentWrites: true });
      const agent = (
        await api.issue({ kind: 'agent', name: 'bot', grants: [{ project: project.slug, role: 'admin' }] })
      ).project(project.slug);
      before = await project.get('/export');

      added = await agent.try('POST', '/memories', { text: 'Agents wrote this' });
      others = [
        await agent.patch(`/memories/${a.id}`, { text: 'Changed' }),
        await agent.delete(`/memories/${b.id}`),
        await agent.post('/relations', { type: 'supersedes', fromId: a.id, toId: b.id }),
        ...(await agent.addAll(['In a batch'])),
      ];
      twins = await agent.addAll(['a', 'b'].map((thread) => ({ text: 'Deploy failed', thread })));
      ({ id } = added.body.proposal);
      seen.bypassStatuses = [];
      for (const [method, path, body] of [
        ['POST', '/import', { memories: [{ text: 'x' }] }],
        ['POST', '/ingest', { memories: [{ text: 'x', externalId: 'x' }] }],
        ['POST', `/proposals/${id}/approve`],
        ['PATCH', '', { reviewAgentWrites: false }],
      ]) {
        seen.bypassStatuses.push((await agent.try(method, path, body)).status);
      }
      seen.exported = await project.get('/export');

      await project.post(`/proposals/${id}/reject`);
      seen.repeated = (await agent.add('Agents wrote this')).proposal;
      [memoryId] = (await project.post(`/proposals/${others[3].proposal.id}/approve`)).memoryIds;
    });

    test("takes an agent's new memory as a proposal", () => {
      expect(added).toMatchObject({
        status: 202,
        body: { status: 'proposed', proposal: { type: 'add', author: { kind: 'agent', via: 'bot' } } },
      });
    });

    test('takes its edits, deletions, links and batches as proposals', () => {
      expect(others.map(({ proposal }) => proposal.type)).toEqual(['update', 'deprecate', 'link', 'add']);
    });

    test('keeps equal texts of different threads apart', () => {
      expect(twins[0].proposal.id).not.toBe(twins[1].proposal.id);
    });

    test('refuses it every way round the review', () => {
      expect(seen.bypassStatuses).toEqual([403, 403, 403, 403]);
    });

    test('lets it change nothing by itself', () => {
      expect(seen.exported).toEqual(before);
    });

    test('answers a repeat with the proposal that was rejected', () => {
      expect(seen.repeated).toMatchObject({ id, status: 'rejected' });
    });

    test('keeps the agent as the author of what a person approves', async () => {
      expect(await project.get(`/memories/${memoryId}`)).toMatchObject({
        text: 'In a batch',
        author: { kind: 'agent', via: 'bot' },
        changedBy: { kind: 'person' },
      });
    });
  });
});

const OPPOSITES = ['Run vacuum on replicas', 'Never run vacuum on replicas'];
const memberOf = async (project, fields) =>
  (await api.issue({ grants: [{ project: project.slug, role: 'writer' }], ...fields })).project(project.slug);
const warningsIn = async (project, query) =>
  (await project.search(query)).results.map(({ id, outdatedBy, contradicts }) => ({ id, outdatedBy, contradicts }));

behaviour("an agent's claim about a pair", () => {
  async function claim(project, kind, [older, newer]) {
    const agent = await memberOf(project, { kind: 'agent' });
    return agent.post('/proposals', {
      action: { type: 'link', relation: { type: 'related_to', fromId: newer.id, toId: older.id } },
      reason: 'Related',
      pair: { kind, olderId: older.id, newerId: newer.id, reason: 'Trust me' },
    });
  }

  test.each(['update', 'contradiction'])('makes no %s of two unrelated memories', async (kind) => {
    const { project, memories } = await written('Deploys need two approvals', 'The office plant is a fern');
    const before = await warningsIn(project, 'deploy approvals');
    expect(await claim(project, kind, memories)).toMatchObject({ status: 'pending', finding: null });
    expect(await warningsIn(project, 'deploy approvals')).toEqual(before);
  });

  test('hides no conflict, while it waits or once it is rejected', async () => {
    const project = api.project();
    // A bulk load is not checked for pairs, so the agent's proposal is the only one.
    const memories = await project.addAll([...OPPOSITES, ...Array.from({ length: 20 }, (_, n) => `Filler ${n}`)]);
    const contradicted = async () => (await warningsIn(project, 'vacuum replicas'))[0].contradicts;
    const { id } = await claim(project, 'duplicate', memories);
    expect(await contradicted()).toHaveLength(1);
    await project.post(`/proposals/${id}/reject`);
    expect(await contradicted()).toHaveLength(1);
  });

  test('is answered with the finding that already waits', async () => {
    const { project, memories, proposals } = await written(...OPPOSITES);
    expect((await claim(project, 'duplicate', memories)).id).toBe(proposals[0].id);
  });
});

behaviour('a finding whose approval is undone', () => {
  async function undone(texts, query) {
    const { project, memories, proposals } = await written(...texts);
    const before = await warningsIn(project, query);
    for (const decision of ['approve', 'undo']) await project.post(`/proposals/${proposals[0].id}/${decision}`);
    await project.indexed();
    return { project, memories, id: proposals[0].id, before };
  }
  const warnedOf = async (project) =>
    (await warningsIn(project, 'vacuum replicas')).flatMap(({ contradicts }) => contradicts);

  test.each([
    ['contradiction', OPPOSITES, 'vacuum replicas'],
    ['correction', ['CI uses Node 20', 'CI now uses Node 24'], 'CI Node'],
  ])('warns of the %s as it did before', async (_kind, texts, query) => {
    const { project, before } = await undone(texts, query);
    expect(before.flatMap(({ outdatedBy, contradicts }) => [...outdatedBy, ...contradicts])).not.toEqual([]);
    expect(await warningsIn(project, query)).toEqual(before);
  });

  test('can be rejected, which ends the warning', async () => {
    const { project, id } = await undone(OPPOSITES, 'vacuum');
    await project.post(`/proposals/${id}/reject`);
    expect(await warnedOf(project)).toEqual([]);
  });

  test('says nothing of a memory that is reworded', async () => {
    const { project, memories } = await undone(OPPOSITES, 'vacuum');
    await project.patch(`/memories/${memories[1].id}`, { text: 'The replicas of the vacuum museum are in Lisbon' });
    expect(await warnedOf(project)).toEqual([]);
  });
});

behaviour('a proposal that somebody else has edited', () => {
  const adding = (text) => ({ action: { type: 'add', memory: { text } } });
  async function edited() {
    const project = api.project();
    const { id } = await file(project, adding('What was read').action);
    const editor = await memberOf(project, { person: 'editor' });
    await editor.patch(`/proposals/${id}`, adding('What was slipped in'));
    return { project, editor, id, path: `/proposals/${id}` };
  }

  test.each([{}, { expectedVersion: 1 }])('is neither approved nor edited unseen, with %j', async (seen) => {
    const { project, id, path } = await edited();
    const refusal = { code: 'version_conflict', detail: expect.stringContaining('edited by editor') };
    expect((await project.try('POST', `${path}/approve`, seen)).body).toMatchObject(refusal);
    expect((await project.try('PATCH', path, { ...adding('Mine'), ...seen })).body).toMatchObject(refusal);
    const inBulk = { ids: [id], decision: 'approve', expectedVersions: { [id]: seen.expectedVersion } };
    expect((await project.post('/proposals/decisions', inBulk)).results).toMatchObject([{ error: refusal }]);
    expect((await project.get('/stats')).active).toBe(0);
  });

  test('is approved, with its editor on record, by one who names its new version', async () => {
    const { project, path } = await edited();
    expect(await project.post(`${path}/approve`, { expectedVersion: 2 })).toMatchObject({
      status: 'approved',
      version: 2,
      edits: [{ by: { name: 'editor' } }],
      reviewer: { name: 'owner' },
    });
  });

  test('is not rejected for what an earlier version said', async () => {
    const { project, path } = await edited();
    expect((await project.try('POST', `${path}/reject`, { expectedVersion: 1 })).status).toBe(409);
  });
});

behaviour("a query's text in the activity log", () => {
  const queriesIn = async (project) => (await project.get('/activity')).activity.flatMap(({ query }) => query ?? []);

  test.each(['search', 'context', 'query'])('is shown only to who asked it, for a %s', async (route) => {
    const { project } = await written('Deploys go out on Tuesdays');
    const asker = await memberOf(project, { person: 'asker' });
    const query = 'deploys on Tuesdays, my therapy day';
    await asker.post(`/${route}`, { query });
    expect(await queriesIn(asker)).toEqual([query]);
    expect(await queriesIn(project)).toEqual([]);
    expect((await project.get('/activity')).activity[0]).toMatchObject({ kind: route, actor: 'asker' });
  });

  test("is kept from a token in the asker's name that does not open their private data", async () => {
    const { project } = await written('Deploys go out on Tuesdays');
    const job = await memberOf(project, { kind: 'agent' });
    await project.search('deploys on Tuesdays');
    await job.search('Tuesdays deploys');
    expect(await queriesIn(job)).toEqual(['Tuesdays deploys']);
    expect(await queriesIn(project)).toHaveLength(2);
  });
});

behaviour('what a transcript teaches', () => {
  async function reflected() {
    const project = api.project();
    await project.add('The project exists');
    const member = async () => (await api.issue({ person: uniqueName(), globalRole: 'admin' })).project(project.slug);
    const [owner, colleague] = [await member(), await member()];
    const reflect = (who) =>
      who.post('/reflections', { entries: entriesOf('Remember that deploys go through zanzibar'), llm: false });
    const [proposal] = (await reflect(owner)).proposals;
    return { owner, colleague, proposal, reflect };
  }

  test('is shown to nobody but its owner', async () => {
    const { owner, colleague, proposal } = await reflected();
    expect(await owner.proposals()).toMatchObject([{ id: proposal.id }]);
    const seen = await Promise.all(['/proposals', '/reflections', '/activity'].map((path) => colleague.get(path)));
    expect(JSON.stringify(seen)).not.toContain('zanzibar');
    expect((await colleague.get('/status')).pendingProposals).toBe(0);
  });

  test.each([
    ['GET', ''],
    ['POST', '/approve'],
    ['POST', '/reject'],
  ])("is not found by a colleague's %s %s", async (method, path) => {
    const { colleague, proposal } = await reflected();
    expect((await colleague.try(method, `/proposals/${proposal.id}${path}`)).status).toBe(404);
  });

  test('is staged anew for a colleague who said the same', async () => {
    const { colleague, proposal, reflect } = await reflected();
    const [theirs] = (await reflect(colleague)).proposals;
    expect(theirs.id).not.toBe(proposal.id);
  });

  test("is the project's once its owner approves it", async () => {
    const { owner, colleague, proposal } = await reflected();
    await owner.post(`/proposals/${proposal.id}/approve`, {});
    expect(await colleague.get(`/proposals/${proposal.id}`)).toMatchObject({ privateTo: null });
  });

  describe("after a colleague's purge", () => {
    const seen = {};
    let owner, colleague;

    beforeAll(async () => {
      ({ owner, colleague } = await reflected());
      const purge = async (dryRun) => (await colleague.post('/purge', { match: 'zanzibar', dryRun })).proposalIds;
      seen.inDryRun = await purge(true);
      seen.inPurge = await purge(false);
    });

    test('is erased', async () => {
      expect(await owner.proposals()).toEqual([]);
    });

    test("is not named in the purge's reply", () => {
      expect(seen.inDryRun).toEqual([]);
      expect(seen.inPurge).toEqual([]);
    });
  });
});
