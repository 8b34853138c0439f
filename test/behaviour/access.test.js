import { ROLES, operations, routes } from '#contracts';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { comparisonOf, runOf } from '../support/evals.js';
import { loopOf } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { cliFor } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];

/** Every operation gets valid input, so that only a missing permission can refuse it. */
const relation = { type: 'related_to', fromId: 'a', toId: 'b' };
const action = { type: 'deprecate', memoryId: 'a' };
const BODY = {
  text: 'x',
  query: 'x',
  memories: [],
  memoryIds: ['a'],
  ids: [],
  decision: 'reject',
  action,
  reason: 'x',
  paths: ['a'],
  repository: 'example.com/a',
  commit: 'a'.repeat(40),
  committedAt: '2025-01-01T00:00:00Z',
  run: runOf([[true]]),
  comparison: comparisonOf([[false]], [[true]]),
  upload: { agentCli: 'claude', agentSessionId: 'x', hostname: 'x', from: 0, to: 0 },
  watcher: { id: 'x', mode: 'manager', hostname: 'x', pid: 1, startedAt: new Date(), sessions: 0, failing: 0 },
  ...relation,
  remotes: [],
  into: 'no-such-project',
  hostname: 'x',
  worktreePath: 'x',
  automatic: false,
  commits: [],
  count: 0,
  agentSessionId: 'x',
  isPending: false,
  mark: 'helpful',
  person: 'nobody',
  role: 'reader',
  telling: { id: 'x', via: 'prompt', characters: 0, memories: [] },
};
const OWN_BODIES = {
  purgeMemories: { id: 'a' },
  setRepositoryChecks: { checks: [] },
  pauseLoop: { until: null },
  reindexEmbeddings: { pooling: 'cls' },
  setKillSwitch: { enabled: false },
  changeLearning: {},
  rateRun: { rating: 'useful' },
  editAction: { proposedAction: {} },
  createToken: { name: 'x', kind: 'agent', globalRole: 'admin' },
  routeTrigger: { type: 'ci_failed' },
  fileLoopProposal: { ...BODY, loopId: 'no_such_loop' },
  connectRepository: { url: `${server?.url}/acme/shop.git` },
};
const requestFor = (name, project, id = 'a') => {
  const { method, path } = routes[name];
  const filled = path
    .replace('{project}', project)
    .replace('{id}', id)
    .replace('{loop}', 'no_such_loop')
    .replace('{person}', 'nobody');
  if (method === 'GET') return [method, filled.includes('/history') ? `${filled}?repository=x` : filled];
  if (method === 'DELETE') return [method, `${filled}?confirm=no&mark=helpful&${new URLSearchParams(relation)}`];
  return [method, filled, OWN_BODIES[name] ?? BODY];
};

behaviour('access', () => {
  test('a request without a valid token is refused on every private route', async () => {
    const requests = [
      ...Object.keys(routes).map((name) => requestFor(name, 'default')),
      ['GET', '/metrics'],
      ['POST', '/mcp'],
      ['GET', '/v1/projects/default/events'],
      ['GET', '/elsewhere'],
    ];
    for (const [method, path] of requests) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }]) {
        const response = await fetch(server.url + path, { method, headers });
        const { code } = await response.json();
        expect({ path, status: response.status, type: response.headers.get('content-type'), code }).toEqual({
          path,
          status: 401,
          type: expect.stringContaining('application/problem+json'),
          code: 'unauthenticated',
        });
      }
    }
  });

  test.each(['/healthz', '/readyz', '/openapi.json'])('%s needs no token', async (path) => {
    expect((await fetch(server.url + path)).status).toBe(200);
  });

  describe.each(
    ROLES.flatMap((role) => [
      [role, 'person'],
      [role, 'agent'],
    ]),
  )("a project's %s with a token of kind %s", (role, kind) => {
    let own, other, holder, names, refused, allowedElsewhere;

    beforeAll(async () => {
      [own, other] = [uniqueName(), uniqueName()];
      await api.project(other).add('Private');
      holder = await api.issue({ kind, grants: [{ project: own, role }] });
      names = Object.keys(routes).filter((name) => operations[name].permission.role);
      [refused, allowedElsewhere] = [[], []];
      for (const name of names) {
        if ((await holder.try(...requestFor(name, own))).status === 403) refused.push(name);
        for (const project of [other, 'no-such-project']) {
          const { status } = await holder.try(...requestFor(name, project));
          if (status === 400) throw new Error(`${name} refused this test's input. Add a valid body to OWN_BODIES.`);
          if (status !== 403) allowedElsewhere.push({ name, project, status });
        }
      }
    });

    test('is refused exactly the operations that need more than that', () => {
      const mustBeRefused = (name) => {
        const { role: needed, personOnly } = operations[name].permission;
        const isAllowed = ROLES.indexOf(role) >= ROLES.indexOf(needed) && (!personOnly || kind === 'person');
        // A merge also names a second project, in which this holder has no role.
        return !isAllowed || name === 'mergeProject';
      };
      expect(refused).toEqual(names.filter(mustBeRefused));
    });

    test('is refused every operation in any other project', () => {
      expect(allowedElsewhere).toEqual([]);
    });

    test('sees only that project in the list', async () => {
      expect((await holder.get('/v1/projects')).projects).toMatchObject([{ slug: own, role }]);
    });
  });

  test("an operation whose path names no project still checks the caller's role", async () => {
    const project = api.project();
    await project.add('Private');
    const approval = (await project.post('/loops/memory_hygiene/enable', {})).approval;
    const run = await loopOf(project, 'memory_eval').run({ dryRun: true });
    const proposal = await project.post('/loop-proposals', {
      ...BODY,
      loopId: 'memory_hygiene',
      action: { type: 'add', memory: { text: 'x' } },
    });
    const ids = {
      runs: run.id,
      approvals: approval.id,
      proposals: proposal.id,
      tokens: (await api.issue({ globalRole: 'reader' })).issued.id,
    };
    const isOwn =
      /^(capabilities|whoAmI|listProjects|locateRemotes|listFailedEvents|searchProjects|listTokens|createSignInLink|getKillSwitch|\w*[wW]orkspaceServices)$/;
    const names = Object.keys(routes).filter((name) => !routes[name].path.includes('{project}') && !isOwn.test(name));
    const succeeding = async (holder) => {
      const done = [];
      for (const name of names) {
        const { status } = await holder.try(...requestFor(name, '', ids[/(\w+)\/\{id\}/.exec(routes[name].path)?.[1]]));
        if (status !== 403 && status !== 404) done.push(name);
      }
      return done;
    };
    const holding = (kind, roles) => api.issue({ kind, person: uniqueName(), ...roles });
    const reading = ['getRun', 'getApproval', 'getLoopProposal'];
    for (const kind of ['person', 'agent']) {
      for (const role of ROLES)
        expect(await succeeding(await holding(kind, { grants: [{ project: uniqueName(), role }] }))).toEqual([]);
      expect(await succeeding(await holding(kind, { grants: [{ project: project.slug, role: 'reader' }] }))).toEqual(
        reading,
      );
      expect(await succeeding(await holding(kind, { globalRole: 'reader' }))).toEqual(['embeddingStatus', ...reading]);
    }
    const writing = [
      'embeddingStatus',
      'getRun',
      'cancelRun',
      'replayRun',
      'rateRun',
      'getApproval',
      'getLoopProposal',
    ];
    for (const [kind, globalRole] of [
      ['person', 'writer'],
      ['agent', 'admin'],
    ])
      expect(await succeeding(await holding(kind, { globalRole }))).toEqual(writing);
  });

  describe('a member who is added and then removed with the CLI', () => {
    const seen = {};
    let person, project, agent, records;

    beforeAll(async () => {
      [person, project] = [uniqueName(), uniqueName()];
      const memory = cliFor(server, { MEMORY_PROJECT: project });
      const holder = api.as((await memory.json(['members', 'add', person.toUpperCase(), '--role', 'reader'])).token);
      agent = await holder.issue({ kind: 'agent', grants: [{ project, role: 'reader' }] });
      await agent.project(project).try('POST', '/memories', { text: 'A private quokka' });
      seen.members = (await memory.json(['members'])).members;

      seen.removal = await memory.json(['members', 'remove', person]);
      seen.agentStatus = (await agent.try('GET', '/v1/me')).status;
      ({ records } = await memory.json(['audit', '--person', person]));
    });

    test('is listed with the number of their tokens', () => {
      expect(seen.members).toContainEqual(expect.objectContaining({ person, tokens: 1, agentTokens: 1 }));
    });

    test("loses their own token and their agent's", () => {
      expect(seen.removal).toEqual({ person, revokedTokens: 2 });
      expect(seen.agentStatus).toBe(401);
    });

    test("leaves their new token and their agent's refused call in the audit log", () => {
      expect(records).toMatchObject([
        { operation: 'addMemory', outcome: 'forbidden', kind: 'agent', project },
        { operation: 'createToken', outcome: 'ok', subject: expect.stringContaining(agent.issued.id) },
      ]);
    });

    test('leaves no text or token in the audit log', () => {
      expect(JSON.stringify(records)).not.toMatch(new RegExp(`quokka|${agent.issued.token}`));
    });
  });

  test("a member cannot take a name that is the server's own", async () => {
    const memory = cliFor(server, { MEMORY_PROJECT: uniqueName() });
    expect((await memory(['members', 'add', 'Loops'])).stderr).toContain("the server's own");
  });

  const inProjects = Object.keys(routes).filter((name) => routes[name].path.includes('{project}'));

  test('the reader role is enough for exactly the operations that read', () => {
    const reads = [
      'search',
      'packContext',
      'answerQuestion',
      'findPairs',
      'anchoredMemories',
      'listAnchors',
      'findCoworkers',
      'briefOnWorkspaces',
      'suggestMemories',
      'suggestForFiles',
      'deleteNote',
      'packForLoop',
      'recordTelling',
      'forgetPrompts',
    ];
    expect(inProjects.filter((name) => operations[name].permission.role === 'reader')).toEqual(
      inProjects.filter((name) => routes[name].method === 'GET' || reads.includes(name)),
    );
  });

  test('only a person may erase or decide', () => {
    const erasesOrDecides =
      /^(purge|confirmDream|dismissDream|approve|reject|undo|decide|editProposal|(update|delete)Project$)/;
    for (const name of inProjects.filter((name) => erasesOrDecides.test(name)))
      expect({ [name]: operations[name].permission }).toMatchObject({ [name]: { personOnly: true } });
  });

  describe("a person's token, and an agent's token that was issued with it", () => {
    const seen = {};
    let person, agent;

    beforeAll(async () => {
      const project = uniqueName();
      const grants = [{ project, role: 'writer' }];
      person = await api.issue({ person: uniqueName(), grants });
      agent = await person.issue({ kind: 'agent', grants, expiresAt: null });
      seen.allTokens = JSON.stringify(await api.get('/v1/tokens'));
      seen.ownIds = (await person.get('/v1/tokens')).tokens.map(({ id }) => id);
    });

    test('expire together', () => {
      expect(agent.issued.expiresAt).toBe(person.issued.expiresAt);
    });

    test('are listed without the secret', () => {
      expect(seen.allTokens).not.toContain(person.issued.token);
    });

    test('are the only ones that the person can list', () => {
      expect(seen.ownIds).toEqual([person.issued.id, agent.issued.id]);
    });

    test('are revoked together', async () => {
      await api.delete(`/v1/tokens/${person.issued.id}`);
      for (const holder of [person, agent])
        expect((await holder.try('GET', '/v1/me')).body.detail).toContain('revoked');
    });
  });

  test('a token is refused once it has expired', async () => {
    const grants = [{ project: uniqueName(), role: 'writer' }];
    const brief = await api.issue({ grants, expiresAt: Date.now() + 3000 });
    expect(await eventually(async () => (await brief.try('GET', '/v1/me')).body.detail)).toContain('expired');
  });

  describe("a token's holder", () => {
    let project, writer, agent, other, ask;

    beforeAll(async () => {
      project = uniqueName();
      const grants = [{ project, role: 'writer' }];
      [writer, agent, other] = [
        await api.issue({ person: uniqueName(), grants }),
        await api.issue({ kind: 'agent', globalRole: 'admin' }),
        await api.issue({ grants }),
      ];
      ask = async (holder, request) =>
        (await holder.try('POST', '/v1/tokens', { name: 'x', kind: 'person', grants, ...request })).status;
    });

    test('cannot grant a role that they lack', async () => {
      expect(await ask(writer, { grants: [{ project, role: 'operator' }] })).toBe(403);
      expect(await ask(writer, { grants: [{ project: uniqueName(), role: 'reader' }] })).toBe(403);
      expect(await ask(writer, { globalRole: 'reader' })).toBe(403);
    });

    test("cannot issue a token in another person's name", async () => {
      expect(await ask(writer, { person: 'owner' })).toBe(403);
    });

    test("cannot issue a person's token if it is an agent", async () => {
      expect(await ask(agent, {})).toBe(403);
    });

    test("cannot revoke another person's token", async () => {
      expect((await writer.try('DELETE', `/v1/tokens/${other.issued.id}`)).status).toBe(404);
    });
  });

  describe('a user model', () => {
    let project, person, agent, ci, readOnly, id, search;

    beforeAll(async () => {
      project = uniqueName();
      person = await api.issue({ person: uniqueName(), grants: [{ project, role: 'writer' }] });
      const grants = [{ project, role: 'reader' }];
      [agent, ci, readOnly] = await Promise.all(
        [{ kind: 'agent', userModel: true }, { kind: 'agent' }, {}].map((request) =>
          person.issue({ grants, ...request }),
        ),
      );
      ({ id } = await person.project('@me').add('I prefer tabs in makefiles'));
      search = { query: 'tabs makefiles', includeUserModel: true };
    });

    test('is searched from a project by an agent that was given it', async () => {
      expect((await agent.project(project).post('/search', search)).results).toMatchObject([{ id, project: '@me' }]);
    });

    test('cannot be changed with a token that only reads', async () => {
      expect((await agent.project('@me').try('POST', '/memories', { text: 'x' })).status).toBe(403);
      expect((await readOnly.project('@me').try('DELETE', '?confirm=@me')).status).toBe(403);
    });

    test('is closed to an agent that was not given it', async () => {
      expect((await ci.project('@me').try('GET', '/memories')).status).toBe(403);
      expect((await ci.project(project).post('/search', search)).results).toEqual([]);
    });

    test('is left out of a search that does not ask for it', async () => {
      expect(await person.project(project).texts('tabs makefiles')).toEqual([]);
    });

    test('is hidden from an admin', async () => {
      const seenByAdmin = [
        await api.project(project).post('/search', search),
        await api.post('/v1/search', search),
        await api.get('/v1/projects'),
        await api.project(project).get('/activity'),
      ];
      expect(JSON.stringify(seenByAdmin)).not.toMatch(new RegExp(`makefiles|${id}`));
    });
  });
});

behaviour('projects', () => {
  test('a search across projects covers those that the caller may read', async () => {
    const word = uniqueName('zebra').replace('-', '');
    const [a, b, hidden] = [api.project(), api.project(), api.project()];
    for (const project of [a, b, hidden]) await project.add(`${word} crossing`);
    const reader = await api.issue({ grants: [a, b].map(({ slug }) => ({ project: slug, role: 'reader' })) });
    const { results } = await reader.post('/v1/search', { query: word });
    expect(results.map(({ project }) => project).sort()).toEqual([a.slug, b.slug].sort());
    expect((await reader.try('POST', '/v1/search', { query: word, projects: [hidden.slug] })).status).toBe(403);
  });

  test('a project cannot take the name of another', async () => {
    const [project, taken] = [api.project(), api.project()];
    await Promise.all([project.add('x'), taken.add('x')]);
    expect((await project.try('PATCH', '', { slug: taken.slug })).status).toBe(409);
  });

  describe('a project that is renamed, deleted and made again', () => {
    const seen = {};
    let project, renamed, reader;

    beforeAll(async () => {
      [project, renamed] = [api.project(), api.project()];
      await project.add('Kept through a rename');
      reader = await api.issue({ grants: [{ project: project.slug, role: 'reader' }] });
      await project.patch('', { slug: renamed.slug });
      seen.foundAfterRename = await reader.project(renamed.slug).texts('rename');
      await eventually(async () => (await reader.get('/v1/me')).grants[0].project === renamed.slug);

      seen.unconfirmedStatus = (await renamed.try('DELETE', '?confirm=wrong')).status;
      seen.deletion = await renamed.delete(`?confirm=${renamed.slug}`);
      await renamed.add('A new project');
    });

    test('stays open to its tokens under the new name', () => {
      expect(seen.foundAfterRename).toHaveLength(1);
    });

    test('is deleted only when the request confirms its name', () => {
      expect(seen.unconfirmedStatus).toBe(400);
      expect(seen.deletion).toEqual({ slug: renamed.slug, erasedMemories: 1 });
    });

    test('has none of the old memories', async () => {
      expect(await renamed.texts('rename', { mode: 'lexical' })).toEqual([]);
    });

    test("is closed to the old project's tokens", async () => {
      expect((await reader.project(renamed.slug).try('GET', '/memories')).status).toBe(403);
      await eventually(async () => (await reader.get('/v1/me')).grants.length === 0);
    });
  });
});
