import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { deploy, startServer } from '../support/deployment.js';
import { browse, startOAuthService, visit } from '../support/oauth-service.js';
import { cleanEnvironment, CLI, eventually, scratchFolder, start, stop, untilPrinted } from '../support/processes.js';
import { cliFor } from '../support/shell.js';

const PATH = '/v1/me/workspace-services';
const TOOLS = ['tracker', 'wiki'].flatMap((name) => ['greet', 'echo_token', 'flood'].map((tool) => `${name}__${tool}`));
const QUESTION = ['POST', '/v1/projects/shop/query', { query: 'When do deploys go out?' }];
const IMPATIENT = { MEMORY_CONSENT_SECONDS: '3', MEMORY_WORKSPACE_TOOL_SECONDS: '3' };
const isCluster = globalThis.MODE === 'cluster';

behaviour('with no bundle', () => {
  test('the prompt does not offer the commands for workspace services', async () => {
    const { stdout, stderr } = await cliFor(shared[globalThis.MODE])([], { input: 'help\n/tools-connect\ntools\n' });
    expect(stdout).not.toContain('/tools-');
    expect(stdout).toContain('This server has no workspace services.');
    expect(stderr).toContain('does not offer /tools-connect');
    expect((await apiOf().try('POST', `${PATH}/connect`)).body.detail).toContain('MEMORY_WORKSPACE_SERVICES');
  });
});

behaviour('workspace services', () => {
  // Any port will do for a redirect to loopback (RFC 8252).
  const client = {
    client_id: 'given',
    client_secret: uniqueName('secret'),
    redirect_uris: ['http://127.0.0.1/oauth/callback/wiki'],
  };
  const cleanUps = [];
  let tracker, wiki, deployment, replica;

  beforeAll(async () => {
    [tracker, wiki] = await Promise.all([startOAuthService(), startOAuthService({ client, hasSessions: true })]);
    cleanUps.push(tracker.stop, wiki.stop);
    const settings = {
      MEMORY_EMBEDDING_MODEL: 'off',
      MEMORY_LOG_LEVEL: 'debug',
      MEMORY_WORKSPACE_SERVICES_REQUIRED: 'true',
      MEMORY_WORKSPACE_SERVICES: JSON.stringify({
        tracker: { url: tracker.url },
        wiki: { url: wiki.url, clientId: client.client_id, clientSecret: client.client_secret },
      }),
    };
    deployment = await deploy(globalThis.MODE, settings, ['memory,mcp-gateway']);
    cleanUps.push(deployment.remove);
    await apiOf(deployment).project('shop').add('Deploys go out on Tuesdays');
    if (!isCluster) return;
    const env = { ...deployment.stores, ...settings, ...IMPATIENT, MEMORY_HOME: deployment.home };
    replica = await startServer(['serve', '--service', 'mcp-gateway'], env);
    cleanUps.push(() => stop(replica));
  });
  afterEach(() => Object.assign(tracker, { outage: undefined, lifetime: 3600 }));
  afterAll(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  const grants = [{ project: 'shop', role: 'writer' }];
  const newPerson = () => apiOf(deployment).issue({ person: uniqueName(), grants });
  const cliOf = ({ issued }, env) =>
    cliFor({ url: deployment.url, token: issued.token }, { MEMORY_PROJECT: 'shop', BROWSER: 'none', ...env });
  const nextStop = async (url) => (await visit(url, 'account')).next;

  async function enrolled(account) {
    const person = await newPerson();
    await browse((await person.post(`${PATH}/connect`)).consentUrl, account);
    return person;
  }

  async function mcpOver(transport) {
    const mcp = new Client({ name: 'test', version: '1' });
    await mcp.connect(transport);
    cleanUps.push(() => mcp.close());
    return Object.assign(mcp, {
      serviceTools: async () =>
        (await mcp.listTools()).tools.map(({ name }) => name).filter((name) => name.includes('__')),
      text: async (name, input = { word: 'Hello' }) => (await mcp.callTool({ name, arguments: input })).content[0].text,
    });
  }

  const mcpOf = ({ issued }, { url } = deployment) =>
    mcpOver(
      new StreamableHTTPClientTransport(new URL(`${url}/mcp`), {
        requestInit: { headers: { authorization: `Bearer ${issued.token}` } },
      }),
    );

  function launch(person, args, env) {
    const child = start(process.execPath, [CLI, ...args], { env: cliOf(person, env).env, cwd: scratchFolder() });
    cleanUps.push(() => stop(child));
    return child;
  }

  describe('a person who consents to each service in turn', () => {
    const seen = {};
    let person, other, link, more, consentUrl, page, job, size;

    beforeAll(async () => {
      [person, other] = [await newPerson(), await enrolled('second')];
      const mcp = await mcpOf(person);
      const calls = await Promise.all([1, 2].map(() => person.post(`${PATH}/connect`)));
      [link, ...more] = calls.flatMap((call) => call.consentUrl ?? []);
      consentUrl = await nextStop(link);

      const callback = await nextStop(consentUrl);
      const secondConsent = await nextStop(callback);
      seen.reusedCallback = (await browse(callback)).text;
      seen.toolsHalfWay = await mcp.serviceTools();
      seen.callHalfWay = await mcp.text('tracker__greet');
      seen.questionHalfWay = await person.try(...QUESTION);
      seen.searchHalfWay = await person.project('shop').texts('deploys');

      const lastCallback = await nextStop(secondConsent);
      page = await browse(lastCallback.replace(deployment.url, (replica ?? deployment).url));
      seen.tools = await mcp.serviceTools();
      seen.requiredInput = (await mcp.listTools()).tools.at(-3).inputSchema.required;
      seen.ownGreeting = await mcp.text('wiki__greet');
      seen.othersGreeting = await (await mcpOf(other)).text('wiki__greet');
      seen.echo = await mcp.text('tracker__echo_token');
      seen.missingTool = await mcp.text('tracker__missing');
      seen.questionStatus = (await person.try(...QUESTION)).status;
      seen.headers = [...tracker.seenHeaders, ...wiki.seenHeaders].join();
      await eventually(() => wiki.sessions.size === 0);

      job = await person.issue({ kind: 'agent', grants });
      const agent = await person.issue({ kind: 'agent', grants, userModel: true });
      seen.agentsTools = await (await mcpOf(agent)).serviceTools();
      seen.jobsTools = await (await mcpOf(job)).serviceTools();
      seen.jobsCall = await (await mcpOf(job)).text('wiki__greet');
      seen.jobsStatus = (await job.try('GET', PATH)).status;
      seen.agentsDisconnect = (await agent.try('DELETE', PATH)).status;

      ({ size } = wiki.refreshTokens);
      seen.disconnection = await person.delete(PATH);
      seen.toolsAtEnd = await mcp.serviceTools();
      seen.refreshTokenCount = wiki.refreshTokens.size;
    });

    test('gets one link from two requests at once', () => {
      expect(more).toEqual([]);
    });

    test('is sent to a consent that uses PKCE and names the resource', () => {
      expect(Object.fromEntries(new URL(consentUrl).searchParams)).toMatchObject({
        code_challenge_method: 'S256',
        resource: tracker.url,
      });
    });

    test('cannot use a callback twice', () => {
      expect(seen.reusedCallback).toContain('was used');
    });

    test('gets no tool until every service has consented', () => {
      expect(seen.toolsHalfWay).toEqual([]);
      expect(seen.callHalfWay).toContain('not connected');
    });

    test('can search but not ask questions until then', () => {
      expect(seen.questionHalfWay).toMatchObject({ status: 403, body: { code: 'enrollment_required' } });
      expect(seen.searchHalfWay).toHaveLength(1);
    });

    test('gets all the tools after the last consent', () => {
      expect(page.text).toContain(`connected for ${person.issued.person}`);
      expect(seen.tools).toEqual(TOOLS);
      expect(seen.requiredInput).toEqual(['word']);
    });

    test('can ask questions after the last consent', () => {
      expect(seen.questionStatus).toBe(200);
    });

    test('calls a tool with their own account', () => {
      expect(seen.ownGreeting).toBe('Hello, account');
      expect(seen.othersGreeting).toBe('Hello, second');
    });

    test('is not shown a token that a service echoes', () => {
      expect(seen.echo).toBe('You sent [redacted]');
    });

    test('is told of a tool that does not exist', () => {
      expect(seen.missingTool).toContain('no such tool');
    });

    test('does not have their token of this server sent to a service', () => {
      expect(seen.headers).not.toContain('tmem_');
    });

    test('shares the tools only with an agent that has their user model', () => {
      expect(seen.agentsTools).toEqual(TOOLS);
      expect(seen.jobsTools).toEqual([]);
      expect(seen.jobsCall).toContain('not found');
    });

    test('cannot have the connection managed by an agent', () => {
      expect(seen.jobsStatus).toBe(403);
      expect(seen.agentsDisconnect).toBe(403);
    });

    test('loses the tools and the refresh token on disconnecting', () => {
      expect(seen.disconnection).toMatchObject({ status: 'disconnected' });
      expect(seen.toolsAtEnd).toEqual([]);
      expect(seen.refreshTokenCount).toBe(size - 1);
    });

    test('has agents that can ask questions without a connection', async () => {
      expect((await job.try(...QUESTION)).status).toBe(200);
    });
  });

  test("a service's address that is passed on to another browser connects nothing", async () => {
    const person = await newPerson();
    const { consentUrl: link } = await person.post(`${PATH}/connect`);
    const passedOn = await nextStop(link);
    expect((await browse(link, 'victim', {})).text).toContain('was used');
    expect((await browse(passedOn, 'victim', {})).text).toContain('another browser');
    expect(await person.get(PATH)).toMatchObject({
      status: 'failed',
      services: [{ connected: false }, { connected: false }],
    });
  });

  describe('a consent that stops half way', () => {
    const nothing = { services: [{ connected: false }, { connected: false }] };
    const seen = {};
    let denied, afterTampering;

    beforeAll(async () => {
      const person = await newPerson();
      const halfWay = async () =>
        nextStop(await nextStop(await nextStop((await person.post(`${PATH}/connect`)).consentUrl)));

      seen.denialPage = await browse(await halfWay());
      denied = await person.get(PATH);

      const consentUrl = await halfWay();
      seen.outdatedCancel = (await person.try('POST', `${PATH}/cancel`, { id: denied.id })).status;
      await person.post(`${PATH}/cancel`);
      seen.lateConsent = (await browse(consentUrl, 'late')).status;
      seen.cancelled = await person.get(PATH);

      afterTampering = [];
      for (const change of [
        ['/callback/wiki', '/callback/tracker'],
        ['iss=http', 'iss=https'],
        ['code=', 'code=0'],
      ]) {
        await browse((await nextStop(await halfWay())).replace(...change));
        afterTampering.push(await person.get(PATH));
      }
    });

    test("shows the service's denial as plain text", () => {
      expect(seen.denialPage).toMatchObject({
        type: 'text/plain; charset=utf-8',
        text: expect.stringContaining('<b>Not today</b>'),
      });
    });

    test('keeps nothing after a denial', () => {
      expect(denied).toMatchObject({ ...nothing, status: 'denied', reason: 'Consent to wiki was denied.' });
    });

    test('is not cancelled by the id of an earlier attempt', () => {
      expect(seen.outdatedCancel).toBe(409);
    });

    test('keeps nothing after a cancel', () => {
      expect(seen.lateConsent).toBe(400);
      expect(seen.cancelled).toMatchObject({ ...nothing, status: 'cancelled' });
    });

    test('keeps nothing after a callback that was tampered with', () => {
      for (const state of afterTampering) expect(state).toMatchObject({ ...nothing, status: 'failed' });
    });
  });

  describe('a refresh token', () => {
    const seen = {};
    let before, replies;

    beforeAll(async () => {
      const person = await enrolled('first');
      const clients = await Promise.all([deployment, replica ?? deployment].map((server) => mcpOf(person, server)));
      const [mcp] = clients;
      await clients[1].text('tracker__greet');
      before = tracker.refreshes;
      tracker.accessTokens.clear();
      replies = await Promise.all([...clients, ...clients].map((each) => each.text('tracker__greet')));
      seen.refreshesTogether = tracker.refreshes;

      tracker.accessTokens.clear();
      tracker.refreshTokens.clear();
      seen.withdrawnCall = await mcp.text('tracker__greet');
      seen.withdrawnTools = await mcp.serviceTools();
      seen.reason = (await person.get(PATH)).reason;

      tracker.lifetime = 0.001;
      await browse((await person.post(`${PATH}/connect`)).consentUrl, 'again');
      tracker.outage = 'down';
      seen.duringOutage = await mcp.text('tracker__greet');
      Object.assign(tracker, { outage: undefined, refreshes: 0 });
      seen.afterOutage = await mcp.text('tracker__greet');
      seen.refreshesAfterOutage = tracker.refreshes;
      seen.otherService = await mcp.text('wiki__greet');
    });

    test('is spent once by requests that come together', () => {
      expect(new Set(replies)).toEqual(new Set(['Hello, first']));
      expect(seen.refreshesTogether).toBe(before + 1);
    });

    test('leads to a request for new consent if it is withdrawn', () => {
      expect(seen.withdrawnCall).toContain('needs new consent');
      expect(seen.withdrawnTools).toEqual([]);
      expect(seen.reason).toBe('New consent is needed for tracker.');
    });

    test('outlasts an outage of its service', () => {
      expect(seen.duringOutage).toContain('The service tracker');
      expect(seen.afterOutage).toBe('Hello, again');
      expect(seen.refreshesAfterOutage).toBe(1);
    });

    test('is renewed without a new consent to the other service', () => {
      expect(seen.otherService).toBe('Hello, first');
    });
  });

  describe('a service that misbehaves', () => {
    const seen = {};
    let floods;

    beforeAll(async () => {
      const [person, newcomer] = [await enrolled('first'), await newPerson()];
      const mcp = await mcpOf(person);
      floods = [await mcp.text('tracker__flood'), await mcp.text('wiki__flood')];
      tracker.outage = 'down';
      seen.failedCall = await mcp.text('tracker__greet');
      seen.otherService = await mcp.text('wiki__greet');
      seen.connected = await person.post(`${PATH}/connect`);
      seen.newcomer = await newcomer.post(`${PATH}/connect`);
    });

    test('has a reply that is too large refused', () => {
      for (const text of floods) expect(text).toContain('sent more than 4');
    });

    test('fails alone when it is down', () => {
      expect(seen.failedCall).toBe('The service tracker answered with HTTP 503.');
      expect(seen.otherService).toBe('Hello, first');
    });

    test('leaves a connected person connected while it is down', () => {
      expect(seen.connected).toMatchObject({
        status: 'connected',
        reason: expect.stringContaining('503'),
      });
    });

    test('cannot be connected while it is down', () => {
      expect(seen.newcomer).toMatchObject({ status: 'failed' });
    });
  });

  test('the prompt sends a refused question once, when consent is finally given', async () => {
    const repl = launch(await newPerson(), []);
    const type = async (line, awaited) => {
      const from = repl.output.stdout.length;
      if (line) repl.stdin.write(`${line}\n`);
      return (await eventually(() => awaited.exec(repl.output.stdout.slice(from)), String(awaited)))[0].trim();
    };
    await type('query dropped by the cancel\n/tools-connect\n/tools-cancel', /cancelled\. Dropped 1 kept question/);
    await type('query when do deploys go out\n'.repeat(2) + 'help', /\/tools-cancel/);
    await Promise.all([browse(await type('/tools-connect', /http\S+\n/)), untilPrinted(repl, 'stdout', /was denied/)]);
    const consentUrl = await type('/tools-connect', /http\S+\n/);
    await type('/tools-connect\ntools status', /Waiting for consent[^]*memory tools cancel/);
    expect(repl.output.stdout).not.toContain('Tuesdays');
    await browse(consentUrl, 'first');
    await untilPrinted(repl, 'stdout', /Tuesdays/);
    repl.stdin.end('/tools-connect\n');
    const { code, stdout } = await repl.ended;
    expect(code).toBe(0);
    expect(stdout.match(/Sending .*/g)).toEqual(['Sending what you asked before: query when do deploys go out']);
  });

  describe('"memory tools connect"', () => {
    const seen = {};

    beforeAll(async () => {
      const person = await newPerson();
      const { env, cwd } = cliOf(person);
      const mcp = await mcpOver(
        new StdioClientTransport({
          command: process.execPath,
          args: [CLI, 'mcp', 'run'],
          env: cleanEnvironment(env),
          cwd,
        }),
      );
      const told = new Promise((resolve) => mcp.setNotificationHandler(ToolListChangedNotificationSchema, resolve));
      seen.toolsBefore = await mcp.serviceTools();

      const BROWSER = join(cwd, 'browser');
      writeFileSync(BROWSER, '#!/bin/sh\nprintf %s "$1" > "$0.new" && mv "$0.new" "$0.url"\n', { mode: 0o755 });
      const connecting = launch(person, ['tools', 'connect', '--json'], { BROWSER });
      await eventually(() => existsSync(`${BROWSER}.url`));
      await browse(readFileSync(`${BROWSER}.url`, 'utf8'), 'first');
      seen.result = JSON.parse((await connecting.ended).stdout);
      await told;
      seen.toolsAfter = await mcp.serviceTools();
      seen.greeting = await mcp.text('tracker__greet');
    });

    test('opens the browser and waits for the consent', () => {
      expect(seen.result).toMatchObject({ status: 'connected' });
    });

    test('gives a running agent its new tools', () => {
      expect(seen.toolsBefore).toEqual([]);
      expect(seen.toolsAfter).toEqual(TOOLS);
      expect(seen.greeting).toBe('Hello, first');
    });
  });

  describe('with short time limits', () => {
    const seen = {};
    let kept, secrets;

    beforeAll(async () => {
      const [person, { issued }] = [await enrolled('first'), await newPerson()];
      if (!isCluster) await deployment.restart(IMPATIENT);
      const server = replica ?? deployment;
      const latecomer = apiOf(server, issued.token);
      const mcp = await mcpOf(person, server);
      seen.greeting = await mcp.text('wiki__greet');
      const { consentUrl } = await latecomer.post(`${PATH}/connect`);

      tracker.outage = 'silent';
      const unanswered = mcp.text('tracker__greet');
      seen.toolsMeanwhile = await mcp.serviceTools();
      seen.searchMeanwhile = await mcp.text('memory_search', { query: 'deploys' });
      seen.unanswered = await unanswered;
      tracker.outage = undefined;

      await eventually(async () => (await latecomer.get(PATH)).status === 'expired');
      seen.lateConsent = (await browse(consentUrl, 'late')).text;
      const pending = await apiOf(deployment, issued.token).post(`${PATH}/connect`);
      const state = new URL(await nextStop(pending.consentUrl)).searchParams.get('state');
      seen.errors = deployment.errors();

      await deployment.stop();
      const log = replica?.output.stderr ?? readFileSync(join(deployment.home, 'server.log'), 'utf8');
      kept = (await deployment.dump()) + log;
      secrets = [
        ...tracker.secrets,
        ...wiki.secrets,
        client.client_secret,
        state,
        pending.consentUrl.split('/').at(-1),
      ];
    });

    test('a silent service holds up no other tool', () => {
      expect(seen.greeting).toBe('Hello, first');
      expect(seen.toolsMeanwhile).toEqual(TOOLS);
      expect(seen.searchMeanwhile).toContain('Tuesdays');
    });

    test('a call to a silent service times out', () => {
      expect(seen.unanswered).toBe('The service tracker did not answer in 3 s.');
    });

    test('a link to a consent expires', () => {
      expect(seen.lateConsent).toContain('has expired');
    });

    test('the server logs no error', () => {
      expect(seen.errors).toEqual([]);
    });

    test('no secret is stored or logged', () => {
      expect(kept).toContain(tracker.url);
      expect(secrets.filter((secret) => kept.includes(secret))).toEqual([]);
    });
  });
});
