import { operations } from '#contracts';
import { Bus } from '#platform/bus/bus';
import { NoteQueue } from '../../services/agents/sessions/note-queue.ts';
import { uniqueName } from '../support/api.js';
import { eventually } from '../support/processes.js';
import { useServices } from '../support/services.js';
import { edit, entriesOf, reply } from '../support/transcripts.js';

const server = useServices({ model: true });
const { api, sql } = server;

const QUESTION = 'How are invoice totals rounded?';
/** `word` marks this session's text wherever it turns up. */
const rounding = (word) => [
  'Invoice totals are a cent off on some orders',
  reply('The invoice sum is rounded once. I will round it half up.'),
  `No: the ${word} audit wants each invoice line rounded half to even`,
  edit('src/invoice.ts', 'const rounded = lines.map(roundHalfEven);'),
  reply('Each invoice line is now rounded by `roundHalfEven` before the sum.'),
];

/** Makes a project with two people, the first of whom has had a session. */
async function team({ ends = true, before } = {}) {
  const project = api.project();
  await project.add('Invoice totals are shown in euros');
  const word = uniqueName('zq').replace('-', '');
  const member = async (role) => {
    const person = uniqueName('person');
    const own = await api.issue({ person, grants: [{ project: project.slug, role }] });
    return Object.assign(own.project(project.slug), { api: own, person });
  };
  const [owner, colleague] = [await member('admin'), await member('admin')];
  async function upload(steps, { agentSessionId = 'first', finished = true, from = 0 } = {}) {
    const entries = entriesOf(...steps);
    const finishedAt = finished ? new Date() : undefined;
    const stretch = { agentCli: 'claude', agentSessionId, hostname: 'desk', branch: 'cents', from, to: steps.length };
    const { id } = await owner.post('/sessions', { upload: { ...stretch, entries, finishedAt } });
    await owner.indexed();
    return id;
  }
  await before?.({ project, owner });
  const sessionId = await upload(rounding(word), { finished: ends });
  const notes = async () => (await owner.get('/notes')).notes;
  return { project, owner, colleague, word, upload, sessionId, notes, note: (await notes())[0] };
}

describe("a session's note", () => {
  test('is found by its owner in a search, an answer, a pack and at a prompt', async () => {
    const { owner, word } = await team();
    const query = 'Each invoice line is rounded half to even';
    for (const route of ['/search', '/query', '/context', '/suggestions'])
      expect(JSON.stringify(await owner.post(route, { query }))).toContain(word);
  });

  test('is told with a file that it edited', async () => {
    const { owner, note } = await team();
    expect((await owner.post('/suggestions/files', { paths: ['src/invoice.ts'] })).results).toMatchObject([
      { id: note.id, private: true },
    ]);
  });

  test('is told with a file that defines what it named', async () => {
    const { owner, note } = await team();
    const { results } = await owner.post('/suggestions/files', { paths: ['src/money.ts'], symbols: ['roundHalfEven'] });
    expect(results).toMatchObject([{ id: note.id }]);
  });

  test('is the last work on its own branch only', async () => {
    const { owner, note } = await team();
    const lastWork = async (branch) => (await owner.get(`/briefing?branch=${branch}`)).lastWork;
    expect(await lastWork('cents')).toMatchObject([{ id: note.id }]);
    expect(await lastWork('main')).toEqual([]);
  });

  test('is not told to its own session', async () => {
    const { owner } = await team();
    const { results } = await owner.post('/suggestions/files', { paths: ['src/invoice.ts'], agentSessionId: 'first' });
    expect(results).toEqual([]);
  });

  test("is not found in its owner's other projects or user model", async () => {
    const { owner, word } = await team();
    const everywhere = await api.issue({ person: owner.person, globalRole: 'writer' });
    for (const slug of [uniqueName(), '@me']) {
      await everywhere.project(slug).add('Something else');
      expect(await everywhere.project(slug).texts(word, { includeUserModel: true, mode: 'lexical' })).toEqual([]);
    }
  });

  test('comes once a session without an end has gone quiet', async () => {
    const { notes, sessionId } = await team({ ends: false });
    expect(await notes()).toEqual([]);
    await sql(`UPDATE agents.sessions SET notes_due_at = notes_due_at - interval '30 minutes' WHERE id = $1`, [
      sessionId,
    ]);
    server.get(NoteQueue).wake();
    expect(await eventually(async () => (await notes())[0])).toMatchObject({ type: 'session' });
  });

  test('is updated in place when the session goes on', async () => {
    const { notes, note, upload, word } = await team();
    await upload([...rounding(word), 'No wait, credit notes round half up', reply('Credit notes differ, then.')]);
    expect(await notes()).toMatchObject([{ id: note.id, text: expect.stringContaining('credit notes round half up') }]);
  });

  test('does not repeat a memory that the agent was told', async () => {
    const { project, notes, upload } = await team();
    const rule = 'Deploys go out from the release branch every Tuesday after the smoke tests pass.';
    await project.add(rule);
    await upload(['Automate our deploys', edit('deploy.sh'), reply(`${rule} The script checks the weekday.`)], {
      agentSessionId: 'second',
    });
    expect((await notes())[0].text).toBe('User: Automate our deploys\nAgent: The script checks the weekday.');
  });

  test('is not made of a session from before notes, until its owner asks', async () => {
    const { owner, notes, sessionId, upload, word } = await team({ ends: false });
    await sql('UPDATE agents.sessions SET notes_after = 5, notes_due_at = NULL WHERE id = $1', [sessionId]);
    await upload(rounding(word));
    expect(await notes()).toEqual([]);
    expect(await owner.post('/sessions/past-notes', {})).toEqual({ sessions: 1 });
    await owner.indexed();
    expect(await notes()).toHaveLength(1);
  });

  test('counts as pending for its owner alone while it is on its way', async () => {
    const { owner, colleague } = await team();
    await owner.post('/backlog/sessions', { agentSessionId: 'next', isPending: true });
    const pending = async (who) => (await who.get('/status')).indexing.pending;
    expect({ owner: await pending(owner), colleague: await pending(colleague) }).toEqual({ owner: 1, colleague: 0 });
  });
});

describe('privacy', () => {
  /** Calls every route that a project's reader may call, with the ids and words that could lead to the note. */
  async function askEverything(caller, { project, note, sessionId }) {
    const asked = {
      query: QUESTION,
      includeUserModel: true,
      paths: ['src/invoice.ts'],
      symbols: ['roundHalfEven'],
      repository: 'r',
      related: { [note.id]: 1 },
    };
    const replies = {};
    for (const [name, { route, permission, service }] of Object.entries(operations)) {
      if (service === 'loops' || !(permission.role === 'reader' || name === 'searchProjects') || !route) continue;
      const [method, template] = route.split(' ');
      const path = template
        .replace('{project}', project.slug)
        .replace('{id}', template.includes('sessions') ? sessionId : note.id);
      const { status, body } = await (method === 'POST'
        ? caller.try(method, path, asked)
        : caller.try(method, `${path}?branch=cents`));
      replies[name] = { status, body };
    }
    for (const dryRun of [{ match: 'audit wants' }, { id: note.id }])
      replies[Object.keys(dryRun)] = (
        await caller.try('POST', `/v1/projects/${project.slug}/purge`, { ...dryRun, dryRun: true })
      ).body;
    return replies;
  }

  test("no word of a note reaches a colleague, the server's admin, or a token without private data", async () => {
    const given = await team();
    const { owner, colleague, word, project } = given;
    await owner.search(`${word} invoice totals in euros`);
    const grants = [{ project: project.slug, role: 'writer' }];
    const lesser = await owner.api.issue({ kind: 'agent', grants });
    for (const caller of [colleague.api, api, lesser]) {
      const replies = await askEverything(caller, given);
      expect(replies.search.status).toBe(200);
      expect(JSON.stringify(replies)).not.toMatch(new RegExp(`${word}|a cent off|half to even|roundHalfEven`));
    }
    expect(server.log()).not.toContain(word);
    expect(JSON.stringify(await askEverything(owner.api, given))).toContain(word);
  });

  test("a colleague's counts, scores and log are the same with the note as without it", async () => {
    const { owner, colleague, note } = await team();
    await owner.post('/suggestions', { query: 'half to even audit by roundHalfEven' });
    const seen = async () => ({
      status: await colleague.get('/status'),
      stats: await colleague.get('/stats'),
      kinds: (await colleague.get('/activity')).activity.map(({ kind }) => kind).filter((kind) => kind !== 'search'),
      bm25: (await colleague.search(QUESTION, { explain: true })).results.map(({ explain }) => explain.lexical),
    });
    const withNote = await seen();
    await owner.delete(`/notes/${note.id}`);
    expect(withNote).toEqual(await seen());
    expect(withNote.kinds).toEqual(['memory.created']);
  });

  test('no event names a note', async () => {
    const events = [];
    server.get(Bus).watch((event) => events.push(event));
    const { project, note } = await team();
    const { id } = await project.add('A later memory');
    await eventually(() => events.some(({ memoryIds }) => memoryIds.includes(id)));
    expect(JSON.stringify(events)).not.toContain(note.id);
  });

  test("its owner's export, list and dream do not hold it", async () => {
    const { owner, word, note } = await team();
    const replies = [
      await owner.get('/export'),
      await owner.get('/memories?status=all'),
      (await owner.try('POST', '/dreams', {})).body,
    ];
    expect(JSON.stringify(replies)).not.toMatch(new RegExp(`${word}|${note.id}`));
  });

  test('a colleague can neither share nor delete it', async () => {
    const { colleague, note } = await team();
    for (const [method, path] of [
      ['POST', `/notes/${note.id}/share`],
      ['DELETE', `/notes/${note.id}`],
      ['DELETE', `/memories/${note.id}`],
    ])
      expect((await colleague.try(method, path, {})).status).toBe(404);
  });

  test("its owner's agent cannot share it", async () => {
    const { owner, note, project } = await team();
    const agent = await owner.api.issue({
      kind: 'agent',
      userModel: true,
      grants: [{ project: project.slug, role: 'writer' }],
    });
    expect((await agent.project(project.slug).try('POST', `/notes/${note.id}/share`, {})).status).toBe(403);
  });
});

describe('erasure', () => {
  const inMemory = async (word) =>
    JSON.stringify(await sql(`SELECT text FROM memory.versions UNION SELECT term FROM memory.postings`)).includes(word);

  test.each([
    ['deleting it', ({ owner, note }) => owner.delete(`/notes/${note.id}`)],
    ['deleting it as a memory', ({ owner, note }) => owner.delete(`/memories/${note.id}`)],
    ['deleting its session', ({ owner, sessionId }) => owner.delete(`/sessions/${sessionId}`)],
    ["a colleague's purge of a word in it", ({ colleague }) => colleague.post('/purge', { match: 'audit wants' })],
    ["its owner's purge of its id", ({ owner, note }) => owner.post('/purge', { id: note.id })],
    ['deleting the project', ({ project }) => project.delete(`?confirm=${project.slug}`)],
  ])('%s erases a note', async (_, erase) => {
    const given = await team();
    expect(await inMemory(given.word)).toBe(true);
    await erase(given);
    expect(await inMemory(given.word)).toBe(false);
  });

  test('a purge reports nothing of the notes that it erased', async () => {
    const { colleague, word } = await team();
    const outcome = async (match) => ({ ...(await colleague.post('/purge', { match })), purgeId: null });
    expect(await outcome(word)).toEqual(await outcome('a word that nobody said'));
  });

  test('a deleted note stays deleted when its session goes on', async () => {
    const { owner, note, notes, upload, word } = await team();
    await owner.delete(`/notes/${note.id}`);
    await upload([...rounding(word), 'No, keep that', reply('Kept.')]);
    expect(await notes()).toEqual([]);
  });

  test('a note outlives its transcript, but not a year', async () => {
    const [young, old] = [await team(), await team()];
    for (const [{ sessionId }, days] of [
      [young, 360],
      [old, 370],
    ]) {
      await sql(
        `UPDATE memory.session_tasks SET uploaded_at = now() - make_interval(days => $2) WHERE session_id = $1`,
        [sessionId, days],
      );
      await sql(`UPDATE agents.sessions SET updated_at = now() - make_interval(days => $2) WHERE id = $1`, [
        sessionId,
        days,
      ]);
    }
    await server.restart();
    await eventually(async () => !(await inMemory(old.word)));
    await eventually(
      async () => (await sql('SELECT FROM agents.sessions WHERE id = $1', [young.sessionId])).length === 0,
    );
    expect(await inMemory(young.word)).toBe(true);
  });
});

describe('sharing', () => {
  const automatically = ({ owner }) => owner.post('/notes/sharing', { automatic: true });

  test('turns a note into a memory that a colleague is told with its file', async () => {
    const { owner, colleague, note, notes } = await team();
    const { id } = await owner.post(`/notes/${note.id}/share`, {});
    const { results } = await colleague.post('/suggestions/files', { paths: ['src/invoice.ts'] });
    expect(results).toMatchObject([{ id, text: note.text, author: { name: owner.person } }]);
    expect(await notes()).toEqual([]);
  });

  test('an edited note keeps nothing that was edited out, in any version', async () => {
    const { owner, colleague, note, word } = await team();
    await owner.post(`/notes/${note.id}/share`, { text: 'Round each invoice line half to even' });
    expect(JSON.stringify(await colleague.get('/export'))).not.toMatch(new RegExp(`${word}|roundHalfEven`));
  });

  test('is refused if the session has gone on since the note was read', async () => {
    const { owner, note, upload, word } = await team();
    await upload([...rounding(word), 'No, and keep this to yourself', reply('I will.')]);
    const { body } = await owner.try('POST', `/notes/${note.id}/share`, { expectedVersion: note.version });
    expect(body.code).toBe('version_conflict');
  });

  test('what the session says after sharing is private again', async () => {
    const { owner, colleague, note, notes, upload, word } = await team();
    await owner.post(`/notes/${note.id}/share`, {});
    await upload([...rounding(word), 'No, an afterthought', reply('Noted.')]);
    expect(JSON.stringify(await colleague.get('/export'))).not.toContain('afterthought');
    expect((await notes())[0].text).toContain('afterthought');
  });

  test('a shared note survives the deletion of its session', async () => {
    const { owner, colleague, note, sessionId } = await team();
    const { id } = await owner.post(`/notes/${note.id}/share`, {});
    await owner.delete(`/sessions/${sessionId}`);
    expect(await colleague.get(`/memories/${id}`)).toMatchObject({ status: 'active' });
  });

  test('can be automatic', async () => {
    const { colleague, word, note } = await team({ before: automatically });
    expect(note).toBeUndefined();
    expect(await colleague.texts(word, { mode: 'lexical' })).toHaveLength(1);
  });

  test("automatic sharing does not write over a person's edit", async () => {
    const { colleague, word, upload } = await team({ before: automatically });
    const [{ id }] = (await colleague.search(word)).results;
    await colleague.patch(`/memories/${id}`, { text: 'Round each line' });
    await upload([...rounding(word), 'No, one more thing', reply('Noted.')]);
    expect((await colleague.get(`/memories/${id}`)).text).toBe('Round each line');
  });

  describe('automatically under review', () => {
    const seen = {};
    let colleague, word, note, notes;

    beforeAll(async () => {
      const before = async (given) => {
        await given.project.patch('', { reviewAgentWrites: true });
        await automatically(given);
      };
      ({ colleague, word, note, notes } = await team({ before }));
      seen.beforeApproval = await colleague.texts(word, { mode: 'lexical' });
      await colleague.post(`/proposals/${note.proposalId}/approve`, {});
    });

    test('shows a colleague nothing before approval', () => {
      expect(seen.beforeApproval).toEqual([]);
    });

    test('shows them the note after approval', async () => {
      expect(await colleague.texts(word, { mode: 'lexical' })).toEqual([note.text]);
    });

    test('removes the private note on approval', async () => {
      expect(await notes()).toEqual([]);
    });
  });
});

describe('a merge of projects', () => {
  async function merged() {
    const known = await team();
    const target = api.project();
    await target.add('Refunds take five days');
    const [old] = (await known.project.get('/memories')).memories;
    await known.project.patch(`/memories/${old.id}`, { importance: 5 });
    const proposal = await known.project.post('/proposals', {
      action: { type: 'deprecate', memoryId: old.id },
      reason: 'Old',
    });
    const before = await known.project.get(`/memories/${old.id}/history`);
    await known.project.post('/merge', { into: target.slug });
    const as = async (person) => (await api.issue({ person, globalRole: 'writer' })).project(target.slug);
    return { ...known, target, old, before, proposal, as };
  }

  test('moves a memory with its id and its history', async () => {
    const { project, target, old, before } = await merged();
    const told = JSON.stringify(await target.get(`/memories/${old.id}/history`)).replace(/"sequence":\d+/g, '');
    expect(told).toBe(
      JSON.stringify(before)
        .replaceAll(project.slug, target.slug)
        .replace(/"sequence":\d+/g, ''),
    );
    expect((await project.get('/memories')).memories).toEqual([]);
  });

  test('moves a waiting proposal, which can still be approved', async () => {
    const { target, proposal } = await merged();
    expect(await target.post(`/proposals/${proposal.id}/approve`, {})).toMatchObject({ status: 'approved' });
  });

  describe("with a session's note", () => {
    const seen = {};
    let owner, colleague, note, sessionId, as, own;

    beforeAll(async () => {
      ({ owner, colleague, note, sessionId, as } = await merged());
      own = await as(owner.person);
      seen.own = (await own.get('/notes')).notes;
      seen.colleagues = (await (await as(colleague.person)).get('/notes')).notes;
      await own.delete(`/sessions/${sessionId}`);
    });

    test('moves it for its owner', () => {
      expect(seen.own).toMatchObject([{ id: note.id, text: note.text }]);
    });

    test('keeps it private', () => {
      expect(seen.colleagues).toEqual([]);
    });

    test('keeps it tied to its session', async () => {
      expect((await own.get('/notes')).notes).toEqual([]);
    });
  });

  test('needs an admin of both', async () => {
    const [{ owner }, target] = [await team(), api.project()];
    await target.add('Refunds take five days');
    expect((await owner.try('POST', '/merge', { into: target.slug })).status).toBe(403);
  });
});
