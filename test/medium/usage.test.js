import { MCP_SESSION_KEY } from '#contracts/mcp';
import { UsageRetention } from '../../services/memory/usage/usage-retention.ts';
import { uniqueName } from '../support/api.js';
import { useServices } from '../support/services.js';
import { edit, entriesOf, reply, SECRET } from '../support/transcripts.js';

const server = useServices();
const { api, sql, dump } = server;

const RULE = 'Invoice totals are rounded half up';
const OTHER = 'Invoice totals are shown in euros, and rounded by the billing worker before it renders them';
const CHANGE = ['Docs previews are deployed to Vercel', 'Docs previews moved from Vercel to Cloudflare Pages'];

/** Makes a project with two memories and two people, each with an agent. */
async function team() {
  const project = api.project();
  // The other memory comes first, so that it is not told as a later note on the rule.
  const [other, rule] = [await project.add(OTHER), await project.add(RULE)];
  async function member() {
    const person = uniqueName('person');
    const as = async (kind, more) => {
      const own = await api.issue({ person, kind, grants: [{ project: project.slug, role: 'admin' }], ...more });
      return Object.assign(own.project(project.slug), { person, me: own.project('@me'), token: own.issued.token, own });
    };
    return Object.assign(await as('person'), { agent: await as('agent', { userModel: true }), as });
  }
  return { project, rule, other, owner: await member(), colleague: await member() };
}

const tell = (who, memories, fields) =>
  who.post('/tellings', {
    telling: {
      id: uniqueName(),
      agentSessionId: 'first',
      via: 'prompt',
      characters: 500,
      memories: memories.map(({ id, version }) => ({ id, version, characters: 100, form: 'whole' })),
      ...fields,
    },
  });
const mark = (who, { id }, mark, more) => who.post(`/memories/${id}/marks`, { mark, ...more });
const unmark = (who, { id }, mark) => who.try('DELETE', `/memories/${id}/marks?mark=${mark}`);
const usageOf = (who, { id }) => who.get(`/memories/${id}/usage`);
const labelOf = async (who, { id }) => (await who.get(`/memories/${id}`)).staleReason;
const ask = (who, query, promptOf = 'first') => who.post('/suggestions', { query, promptOf });
const promptsOf = async (who) => (await who.get('/usage')).unansweredPrompts.map(({ text }) => text);
const idsOf = ({ memories }) => memories.map(({ id }) => id);

async function mcp(who, method, params) {
  const response = await fetch(`${server.url}/mcp?project=${who.slug}`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${who.token}`,
      accept: 'application/json, text/event-stream',
      'content-type': 'application/json',
    },
    body: JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method,
      params: { ...params, _meta: { [MCP_SESSION_KEY]: 'first' } },
    }),
  });
  return JSON.parse(await response.text()).result;
}
const tool = (who, name, input) => mcp(who, 'tools/call', { name, arguments: input });

/** Makes a private session note and a memory of the user model. */
async function privateMemories(owner) {
  const entries = entriesOf(
    'Credit notes are a cent off on some orders',
    reply('I will round them half up.'),
    'No: the audit wants each credit note rounded half to even',
    edit('src/credit.ts'),
    reply('Each credit note is now rounded half to even.'),
  );
  const stretch = { agentCli: 'claude', agentSessionId: 'earlier', hostname: 'desk', from: 0, to: 5 };
  const session = await owner.post('/sessions', { upload: { ...stretch, entries, finishedAt: new Date() } });
  await owner.indexed();
  return { session, note: (await owner.get('/notes')).notes[0], habit: await owner.me.add('I like short answers') };
}

describe('what an agent was told', () => {
  test('is listed for its session, with the version that it saw', async () => {
    const { owner, rule, other } = await team();
    await owner.patch(`/memories/${rule.id}`, { text: 'Invoice totals are rounded down' });
    await tell(owner.agent, [rule], { via: 'read' });
    await tell(owner.agent, [other], { agentSessionId: 'second' });
    expect((await owner.get('/tellings?agentSessionId=first')).tellings).toMatchObject([
      { via: 'read', characters: 500, memories: [{ id: rule.id, version: 1, summary: RULE, characters: 100 }] },
    ]);
  });

  describe('by two agents, one of which repeats its report,', () => {
    let owner, colleague, rule, at, usage;

    beforeAll(async () => {
      ({ owner, colleague, rule } = await team());
      at = new Date(Date.now() - 60_000).toISOString();
      await tell(colleague.agent, [rule], { via: 'edit' });
      await Promise.all([1, 2].map(() => tell(owner.agent, [rule], { id: 'same', at })));
      usage = await usageOf(owner, rule);
    });

    test('counts the repeated report once', () => {
      expect(usage.timesTold).toBe(2);
    });

    test('keeps the time of the first telling', () => {
      expect(usage.firstToldAt).toBe(at);
    });

    test('lists the tellings, newest first', () => {
      expect(usage.recent).toMatchObject([
        { via: 'edit', actor: expect.stringContaining(colleague.person) },
        { via: 'prompt', at },
      ]);
    });
  });

  test('is in the activity log, unlike what was only found', async () => {
    const { owner, rule } = await team();
    expect((await ask(owner.agent, 'How are invoice totals rounded?')).results).not.toEqual([]);
    await tell(owner.agent, [rule], { via: 'edit' });
    expect((await owner.get('/activity')).activity.filter(({ kind }) => kind === 'suggest')).toMatchObject([
      { memoryIds: [rule.id], message: 'edit', query: null },
    ]);
  });

  test('by a pack is in the activity log without what did not fit', async () => {
    const { owner, rule } = await team();
    await owner.post('/context', { query: 'invoice totals', budget: 70 });
    expect((await owner.get('/activity')).activity[0]).toMatchObject({ kind: 'context', memoryIds: [rule.id] });
  });

  describe('in the report on usage', () => {
    let project, owner, rule, other, commit, unused, mostTold, neverTold;

    beforeAll(async () => {
      ({ project, owner, rule, other } = await team());
      commit = await project.add('Round the totals', { externalId: 'commit:abc' });
      unused = await project.add('Deploys go out on Tuesdays');
      await tell(owner.agent, [rule, other]);
      await tell(owner.agent, [other]);
      ({ mostTold, neverTold } = await owner.get('/usage'));
    });

    test('ranks the most told memories', () => {
      expect(idsOf(mostTold)).toEqual([other.id, rule.id]);
    });

    test('leaves the rest as never told', () => {
      expect(idsOf(neverTold)).toEqual([unused.id, commit.id]);
    });

    test('gives the whole count beside a limited list', async () => {
      expect((await owner.get('/usage?limit=1')).neverTold).toMatchObject({ total: 2, memories: [{ id: unused.id }] });
    });
  });

  test("adds up to a session's characters", async () => {
    const { owner, colleague, rule, other } = await team();
    await tell(owner.agent, [rule, other], { via: 'briefing', characters: 700 });
    await tell(owner.agent, [], { characters: 300 });
    await tell(owner.agent, [rule], { agentSessionId: 'second', characters: 200 });
    await tell(colleague.agent, [rule]);
    expect((await owner.get('/usage')).characters).toMatchObject({
      yours: {
        sessions: 2,
        median: 600,
        most: 1000,
        total: 1200,
        byVia: [
          { via: 'briefing', times: 1, characters: 700 },
          { via: 'prompt', times: 2, characters: 500 },
        ],
      },
      team: {
        sessions: 3,
        median: RULE.length,
        most: RULE.length + OTHER.length,
        total: 3 * RULE.length + OTHER.length,
      },
    });
  });

  test('expires, while the memory still counts as told', async () => {
    const { owner, rule } = await team();
    await tell(owner.agent, [rule], { at: new Date(Date.now() - 91 * 86_400_000) });
    await server.get(UsageRetention).eraseOld();
    expect((await owner.get('/tellings')).tellings).toEqual([]);
    expect(await usageOf(owner, rule)).toMatchObject({ timesTold: 1, recent: [] });
  });

  test('keeps nothing of a purged memory, even from a report that comes later', async () => {
    const { owner, rule } = await team();
    await tell(owner.agent, [rule]);
    await mark(owner, rule, 'helpful');
    await owner.post('/purge', { id: rule.id });
    await tell(owner.agent, [rule]);
    for (const table of ['told_memories', 'told_totals', 'helpful_marks'])
      expect(await sql(`SELECT FROM memory.${table} WHERE memory_id = $1`, [rule.id])).toEqual([]);
  });
});

describe('an MCP tool records', () => {
  test.each([
    ['memory_search', () => ({ query: 'invoice totals', limit: 1 })],
    ['memory_search', () => ({ query: 'invoice totals', limit: 1, raw: true })],
    ['inject_context', () => ({ task: 'invoice totals', budget: 70 })],
    ['memory_compress', () => ({ query: 'invoice totals', budget: 70 })],
    ['memory_get', (id) => ({ id })],
  ])('exactly what %s gave', async (via, inputFor) => {
    const { owner, rule } = await team();
    const [{ text }] = (await tool(owner.agent, via, inputFor(rule.id))).content;
    const { tellings } = await owner.get('/tellings');
    expect(tellings).toMatchObject([
      { via, agentSessionId: 'first', characters: text.length, memories: [{ id: rule.id }] },
    ]);
    expect(tellings[0].memories[0].characters).toBeGreaterThan(RULE.length);
  });

  test.each(['memory_search', 'memory_compress'])('the later note that %s gave with a hit', async (via) => {
    const { owner } = await team();
    const [earlier, later] = await owner.addAll(CHANGE);
    await tool(owner.agent, via, { query: 'deployed', limit: 1 });
    expect(idsOf((await owner.get('/tellings')).tellings[0])).toEqual([earlier.id, later.id]);
  });

  test('the earlier notes that memory_write named', async () => {
    const { owner } = await team();
    const { id } = await owner.add(CHANGE[0]);
    await tool(owner.agent, 'memory_write', { text: CHANGE[1] });
    expect((await owner.get('/tellings')).tellings).toMatchObject([{ memories: [{ id, form: 'pointer' }] }]);
  });

  test("what a prompt's pack held", async () => {
    const { owner, rule } = await team();
    await mcp(owner.agent, 'prompts/get', {
      name: 'inject-context',
      arguments: { task: 'invoice totals', budget: '70' },
    });
    expect((await owner.get('/tellings')).tellings).toMatchObject([
      { via: 'inject-context', memories: [{ id: rule.id }] },
    ]);
  });

  test('only the characters of a backup', async () => {
    const { owner } = await team();
    await tool(owner.agent, 'memory_export', {});
    const { characters, mostTold } = await owner.get('/usage');
    expect(characters.yours.total).toBeGreaterThan(RULE.length);
    expect(mostTold.total).toBe(0);
  });
});

describe('private memories', () => {
  test('show in the usage of their owner', async () => {
    const { owner } = await team();
    const { note, habit } = await privateMemories(owner);
    await tell(owner.agent, [note, habit]);
    expect((await owner.get('/tellings')).tellings[0].memories).toMatchObject([
      { id: note.id, private: true, project: owner.slug },
      { id: habit.id, private: true, project: '@me' },
    ]);
    expect((await owner.get('/usage')).mostTold.memories).toMatchObject([{ id: note.id, private: true }]);
    expect((await usageOf(owner.me, habit)).timesTold).toBe(1);
  });

  test("change nothing that a colleague, or a token without the owner's private data, can read", async () => {
    const { owner, colleague, rule } = await team();
    const { note, habit } = await privateMemories(owner);
    const readers = [colleague, await owner.as('agent', { userModel: false })];
    const routes = ['/usage', '/tellings', '/activity', '/proposals', `/memories/${rule.id}/usage`];
    const seen = () => Promise.all(readers.flatMap((reader) => routes.map((route) => reader.get(route))));
    const before = await seen();
    await tell(owner.agent, [note, habit], { via: 'briefing' });
    await tool(owner.agent, 'memory_get', { id: note.id });
    await ask(owner.agent, 'Why does the quokka feeder jam overnight?');
    for (const kind of ['helpful', 'wrong']) await mark(owner, note, kind);
    expect(await seen()).toEqual(before);
    for (const reader of readers) expect((await reader.try('GET', `/memories/${note.id}/usage`)).status).toBe(404);
  });

  test("add nothing to the team's characters beside a shared memory", async () => {
    const { owner, colleague, rule } = await team();
    const { note } = await privateMemories(owner);
    await tell(owner.agent, [note, rule]);
    expect((await colleague.get('/usage')).characters.team.total).toBe(RULE.length);
    expect(JSON.stringify(await colleague.get('/activity'))).not.toContain(note.id);
  });

  test("cannot be found out by reporting or marking another's id", async () => {
    const { owner, colleague } = await team();
    const { note } = await privateMemories(owner);
    await tell(colleague.agent, [note]);
    expect((await colleague.get('/tellings')).tellings[0].memories).toEqual([]);
    expect((await colleague.try('POST', `/memories/${note.id}/marks`, { mark: 'wrong' })).status).toBe(404);
    expect(await usageOf(owner, note)).toMatchObject({ timesTold: 0, mark: null });
  });

  describe('that are marked wrong', () => {
    const seen = {};
    let note, results;

    beforeAll(async () => {
      const { owner } = await team();
      ({ note } = await privateMemories(owner));
      seen.agentStatus = (await owner.agent.try('POST', `/memories/${note.id}/marks`, { mark: 'wrong' })).status;
      seen.proposals = await owner.proposals();
      await mark(owner, note, 'wrong');
      ({ results } = await owner.post('/suggestions/files', { paths: ['src/credit.ts'] }));
    });

    test("by an agent never reach the project's queue", () => {
      expect(seen.agentStatus).toBe(409);
      expect(seen.proposals).toEqual([]);
    });

    test('by their owner are told with that label', () => {
      expect(results).toMatchObject([{ id: note.id, staleReason: expect.stringContaining('marked wrong') }]);
    });
  });
});

describe("a person's mark", () => {
  test.each(['wrong', 'outdated'])('"%s" demotes a memory with a label until it is taken back', async (kind) => {
    const { owner, colleague, rule } = await team();
    const found = () => colleague.texts('invoice totals rounded');
    expect(await found()).toEqual([RULE, OTHER]);
    await mark(owner, rule, kind, { reason: 'We round half to even' });
    expect(await found()).toEqual([OTHER, RULE]);
    const { text } = await colleague.post('/context', { query: 'rounded half up' });
    expect(text).toMatch(new RegExp(`{marked ${kind} by ${owner.person} on [\\d-]+: We round half to even} ${RULE}`));
    await unmark(colleague, rule, kind);
    expect(await found()).toEqual([RULE, OTHER]);
    expect(await labelOf(owner, rule)).toBeNull();
  });

  describe('"wrong"', () => {
    let owner, rule, other;

    beforeAll(async () => {
      ({ owner, rule, other } = await team());
      await mark(owner, rule, 'wrong');
    });

    test('takes a memory out of the briefing', async () => {
      expect((await owner.get('/briefing')).recent).toMatchObject([{ id: other.id }]);
    });

    test('lists a memory in the report on usage', async () => {
      expect(idsOf((await owner.get('/usage')).markedWrong)).toEqual([rule.id]);
    });
  });

  test('"wrong" keeps a memory from correcting an earlier one', async () => {
    const { owner } = await team();
    const [right, wrong] = [await owner.add('CI uses Node 20'), await owner.add('CI now uses Node 24')];
    await mark(owner, wrong, 'wrong');
    const { results } = await owner.search('Which Node does CI use?');
    expect(results).toMatchObject([{ id: right.id, outdatedBy: [] }, { id: wrong.id }]);
    expect(results[0].later).toBeUndefined();
  });

  test('stays on a note that is shared, without its reason', async () => {
    const { owner } = await team();
    const { note } = await privateMemories(owner);
    await mark(owner, note, 'wrong', { reason: 'A private thought' });
    expect((await owner.post(`/notes/${note.id}/share`, {})).staleReason).toMatch(/^marked wrong by \S+ on [\d-]+$/);
  });

  test('gives way to the earlier warning when it is taken back', async () => {
    const { owner, rule } = await team();
    await owner.patch(`/memories/${rule.id}`, { staleReason: 'The audit is open' });
    for (const kind of ['outdated', 'wrong', 'outdated']) await mark(owner, rule, kind);
    expect((await unmark(owner, rule, 'wrong')).body.usage.mark).toBe('outdated');
    expect((await unmark(owner, rule, 'outdated')).body.usage.staleReason).toBe('The audit is open');
    expect((await unmark(owner, rule, 'outdated')).status).toBe(409);
  });

  test('gives way to the warning of code that changed meanwhile', async () => {
    const { owner } = await team();
    const anchored = await owner.add('Tax is rounded once', { sources: [{ path: 'tax.ts', fingerprint: 'abc' }] });
    await mark(owner, anchored, 'wrong');
    const memories = [{ id: anchored.id, version: 2, anchors: [{ index: 0, state: 'missing' }] }];
    const checked = { repository: 'example.com/shop', commit: 'a'.repeat(40), committedAt: new Date() };
    await owner.agent.post('/anchors/reports', { ...checked, memories });
    expect((await unmark(owner, anchored, 'wrong')).body.usage.staleReason).toMatch(/^tax.ts is gone/);
  });

  test('goes when the text is corrected', async () => {
    const { owner, rule } = await team();
    await mark(owner, rule, 'wrong');
    await owner.patch(`/memories/${rule.id}`, { text: 'Invoice totals are rounded half to even' });
    expect((await usageOf(owner, rule)).mark).toBeNull();
  });

  describe('in its reason', () => {
    let marked;

    beforeAll(async () => {
      const { owner, rule } = await team();
      await owner.post('/purge', { match: 'quokka feeder' });
      const reason = `See the quokka feeder, API_KEY=${SECRET}`;
      marked = await mark(owner, rule, 'wrong', { reason });
    });

    test('keeps no secret', () => {
      expect(marked.redactions).toBe(1);
      expect(marked.usage.staleReason).toContain('API_KEY=[REDACTED');
    });

    test('keeps no purged text', () => {
      expect(marked.usage.staleReason).toMatch(/: See the \[PURGED\], API_KEY=\[REDACTED/);
    });
  });

  describe('"helpful"', () => {
    const seen = {};

    beforeAll(async () => {
      const { owner, rule } = await team();
      for (const agentSessionId of ['first', 'first', 'second']) {
        await mark(owner, rule, 'helpful', { agentSessionId });
        await mark(owner.agent, rule, 'helpful', { agentSessionId });
      }
      seen.marked = await usageOf(owner, rule);
      seen.takenBack = (await unmark(owner, rule, 'helpful')).body.usage;
    });

    test("counts once for a person and once for each of an agent's sessions", () => {
      expect(seen.marked).toMatchObject({ helpful: 3, isHelpfulToYou: true });
    });

    test('can be taken back', () => {
      expect(seen.takenBack).toMatchObject({ helpful: 2, isHelpfulToYou: false });
    });
  });
});

describe("an agent's mark", () => {
  test.each(['wrong', 'outdated'])('"%s" changes nothing until a person approves it', async (kind) => {
    const { owner, rule } = await team();
    const { proposal } = await mark(owner.agent, rule, kind, { reason: 'The code rounds down' });
    expect(await owner.get(`/memories/${rule.id}`)).toEqual(rule);
    await owner.post(`/proposals/${proposal.id}/approve`, {});
    expect((await usageOf(owner, rule)).mark).toBe(kind);
  });

  test("is a proposal over MCP, even with a person's token", async () => {
    const { owner, rule } = await team();
    const { structuredContent } = await tool(owner, 'memory_mark', { id: rule.id, mark: 'wrong' });
    expect(await owner.proposals()).toMatchObject([{ id: structuredContent.proposalId, memoryIds: [rule.id] }]);
    expect(await labelOf(owner, rule)).toBeNull();
  });

  test('is not filed again after a rejection', async () => {
    const { owner, colleague, rule } = await team();
    const { proposal } = await mark(owner.agent, rule, 'wrong', { reason: 'One reason' });
    await owner.post(`/proposals/${proposal.id}/reject`, {});
    const again = await mark(colleague.agent, rule, 'wrong', { reason: 'Another reason' });
    expect(again.proposal).toMatchObject({ id: proposal.id, status: 'rejected' });
  });

  test('leaves the queue when a person marks the memory', async () => {
    const { owner, rule } = await team();
    await mark(owner.agent, rule, 'wrong');
    await mark(owner, rule, 'wrong');
    expect(await owner.proposals()).toEqual([]);
    expect((await mark(owner.agent, rule, 'wrong')).proposal).toBeNull();
  });

  describe("beside a person's", () => {
    const seen = {};
    let owner, rule, other, staleReason;

    beforeAll(async () => {
      ({ owner, rule, other } = await team());
      ({ staleReason } = (await mark(owner, rule, 'wrong')).usage);
      seen.unmarkStatus = (await unmark(owner.agent, rule, 'wrong')).status;
      seen.editStatuses = [];
      for (const [{ id }, given] of [
        [rule, null],
        [rule, 'Perhaps'],
        [other, staleReason],
      ])
        seen.editStatuses.push((await owner.agent.patch(`/memories/${id}`, { staleReason: given })).status);
    });

    test('cannot take it back', () => {
      expect(seen.unmarkStatus).toBe(403);
    });

    test('cannot remove or replace it by an edit', async () => {
      expect(seen.editStatuses.slice(0, 2)).toEqual(['proposed', 'proposed']);
      expect(await labelOf(owner, rule)).toBe(staleReason);
    });

    test('cannot imitate it on another memory', async () => {
      expect(seen.editStatuses[2]).toBe('proposed');
      expect(await labelOf(owner, other)).toBeNull();
    });
  });
});

describe('a stale injection', () => {
  async function staleIn({ slug }) {
    const project = await server.call('resolveProject', { reference: slug, create: false });
    return server.call('countStaleTellings', {}, { project });
  }
  const supersede = (who, newer, older) =>
    who.post('/relations', { type: 'supersedes', fromId: newer.id, toId: older.id });

  test('is a text that has been marked wrong, even if it was corrected since', async () => {
    const { owner, rule, other } = await team();
    await tell(owner.agent, [rule, other]);
    await mark(owner, rule, 'wrong');
    await tell(owner.agent, [await owner.patch(`/memories/${rule.id}`, { text: 'Totals are rounded down' })]);
    expect(await staleIn(owner)).toEqual({
      told: 3,
      stale: 1,
      worst: [{ id: rule.id, cause: 'marked_wrong', times: 1 }],
    });
  });

  test('is a memory told without its successor, unless its own session had that', async () => {
    const { owner, rule, other } = await team();
    await tell(owner.agent, [rule, other], { agentSessionId: 'together' });
    await tell(owner.agent, [other], { agentSessionId: 'in turn' });
    await tell(owner.agent, [rule], { agentSessionId: 'in turn' });
    await tell(owner.agent, [rule], { agentSessionId: 'alone' });
    await supersede(owner, other, rule);
    expect(await staleIn(owner)).toMatchObject({
      told: 5,
      worst: [{ id: rule.id, cause: 'without_successor', times: 1 }],
    });
  });

  test('is a memory told without the later note on its subject', async () => {
    const { owner } = await team();
    const [earlier, later] = await owner.addAll(CHANGE);
    await tell(owner.agent, [earlier, later], { agentSessionId: 'together' });
    await tell(owner.agent, [earlier], { agentSessionId: 'alone' });
    expect((await staleIn(owner)).worst).toEqual([{ id: earlier.id, cause: 'without_later_note', times: 1 }]);
  });

  test('is neither a memory that was replaced only afterwards nor a private one', async () => {
    const { owner, rule } = await team();
    const { note } = await privateMemories(owner);
    await tell(owner.agent, [rule, note]);
    await mark(owner, note, 'wrong');
    await supersede(owner, await owner.add('Totals are shown in dollars'), rule);
    expect(await staleIn(owner)).toEqual({ told: 1, stale: 0, worst: [] });
  });
});

describe('a prompt that found nothing', () => {
  const promptWith = (word) => `Why does the ${word} feeder jam overnight?`;
  async function asked(session) {
    const people = await team();
    const word = uniqueName('zq').replace('-', '');
    await ask(people.owner.agent, promptWith(word), session);
    expect(await promptsOf(people.owner)).toEqual([promptWith(word)]);
    return { ...people, word };
  }

  test('is shown only to who typed it', async () => {
    const { project, colleague } = await asked();
    expect(await promptsOf(colleague)).toEqual([]);
    expect(await promptsOf(project)).toEqual([]);
  });

  describe('is not kept', () => {
    const seen = {};

    beforeAll(async () => {
      const { owner } = await team();
      await ask(owner.agent, 'Are invoice totals rounded half up?');
      seen.afterHit = await promptsOf(owner);
      await ask(owner.agent, 'yes, go on');
      seen.afterShort = await promptsOf(owner);
      await owner.agent.post('/suggestions', { query: promptWith('quokka') });
      seen.afterQuery = await promptsOf(owner);
    });

    test('if it did find a memory', () => {
      expect(seen.afterHit).toEqual([]);
    });

    test('if it says too little', () => {
      expect(seen.afterShort).toEqual([]);
    });

    test('if it is a query of another kind', () => {
      expect(seen.afterQuery).toEqual([]);
    });
  });

  test('is kept without its secrets', async () => {
    const { owner } = await team();
    await ask(owner.agent, `${promptWith('quokka')} API_KEY=${SECRET}`);
    expect(await promptsOf(owner)).toEqual([expect.stringMatching(/API_KEY=\[REDACTED/)]);
  });

  test.each([
    ['its owner', ({ owner }) => owner.delete('/usage/prompts')],
    ["a colleague's purge", ({ colleague, word }) => colleague.post('/purge', { match: word.toUpperCase() })],
    [
      'the purge of a memory that it quotes',
      async ({ colleague, word }) =>
        colleague.post('/purge', { id: (await colleague.add(`${promptWith(word)} Nobody knows.`)).id }),
    ],
    ['deleting the project', ({ project }) => project.delete(`?confirm=${project.slug}`)],
    [
      'deleting its session',
      async ({ owner }) => owner.delete(`/sessions/${(await privateMemories(owner)).session.id}`),
    ],
    [
      'its age',
      async ({ owner }) => {
        await sql(`UPDATE memory.unanswered_prompts SET at = at - interval '31 days' WHERE owner = $1`, [owner.person]);
        await server.get(UsageRetention).eraseOld();
      },
    ],
  ])('is erased by %s', async (_, erase) => {
    const people = await asked('earlier');
    await erase(people);
    expect(await dump()).not.toContain(people.word);
  });

  test('is erased by the purge of the session note that quotes it', async () => {
    const { owner } = await team();
    await ask(owner.agent, 'Credit notes are a cent off on some orders');
    expect(await promptsOf(owner)).toHaveLength(1);
    await owner.post('/purge', { id: (await privateMemories(owner)).note.id });
    expect(await promptsOf(owner)).toEqual([]);
  });

  test('is not kept if it holds purged text', async () => {
    const { owner } = await team();
    await owner.post('/purge', { match: 'quokka' });
    await ask(owner.agent, promptWith('quokka'));
    expect(await promptsOf(owner)).toEqual([]);
  });
});
