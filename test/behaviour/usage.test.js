import { once } from 'node:events';
import { realpathSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { apiOf, behaviour, NOTES, shared } from '../support/api.js';
import { agentIn, PATIENT } from '../support/hooks.js';
import { cliFor, createRepository } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const QUESTION = 'Why are the checkout tests flaky in CI?';

async function repository(url = server.url) {
  const project = api.project();
  const files = { 'src/tax.ts': 'export const rate = 0.2;\n', 'src/ship.ts': 'export const fee = 5;\n' };
  const folder = await createRepository({ remote: `https://example.com/acme/${project.slug}`, files });
  const memory = cliFor({ url, token: server.token }, PATIENT, realpathSync(folder));
  const add = async (...args) => (await memory.json(['add', ...args])).id;
  return { project, memory, add, flaky: await add('--importance', '2', NOTES[3]) };
}

/** Passes requests on to the server. While `onReport` is set, it gets the reports of what was told instead. */
async function startRelay() {
  const relay = createServer((incoming, response) => {
    if (relay.onReport && incoming.method === 'POST' && incoming.url.endsWith('/tellings'))
      return relay.onReport(response);
    const { method, headers } = incoming;
    const onward = request(server.url + incoming.url, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward.on('error', () => response.destroy()));
  }).listen(0, '127.0.0.1');
  await once(relay, 'listening');
  const stop = () => relay.close().closeAllConnections();
  return Object.assign(relay, { url: `http://127.0.0.1:${relay.address().port}`, stop });
}

behaviour('usage', () => {
  describe('after a session in which each hook has told a memory', () => {
    const seen = {};
    let memory, add, flaky, given, tellings;

    beforeAll(async () => {
      ({ memory, add, flaky } = await repository());
      const rule = await add('--importance', '5', 'Never deploy on Fridays');
      const tax = await add('--file', 'src/tax.ts', 'The rate is set by the finance team');
      const fee = await add('--file', 'src/ship.ts', 'The fee covers packaging');
      const refused = await add(
        '--importance',
        '2',
        'npm test fails with ECONNREFUSED 5432 until docker compose is up',
      );
      const agent = agentIn(memory);
      const failure = { tool_name: 'Bash', tool_input: { command: 'npm test' }, error: 'Error: ECONNREFUSED 5432' };
      given = [
        ['briefing', rule, await agent('SessionStart', { source: 'startup' })],
        ['prompt', flaky, await agent.prompt(QUESTION)],
        ['read', tax, await agent.read('src/tax.ts')],
        ['edit', fee, await agent.edit('src/ship.ts')],
        ['failure', refused, await agent('PostToolUseFailure', failure)],
      ];
      seen.repeatedPrompt = await agent.prompt(QUESTION);
      seen.repeatedEdit = await agent.edit('src/tax.ts');
      await memory.json(['automation', 'flush']);

      ({ tellings } = await memory.json(['told', agent.session_id]));
    });

    test('the record has the memories and characters of each hook that spoke', () => {
      expect(seen.repeatedPrompt).toBe('');
      expect(seen.repeatedEdit).toBe('');
      expect(tellings.toSorted((a, b) => a.at.localeCompare(b.at))).toMatchObject(
        given.map(([via, id, text]) => ({ via, characters: text.length, memories: [{ id, form: 'whole' }] })),
      );
    });

    test("a memory's usage shows when it was told", async () => {
      expect((await memory(['usage', flaky])).stdout).toMatch(/told: +1 time\n[^]*\tprompt\t/);
    });
  });

  describe('a memory that is marked wrong', () => {
    const seen = {};
    let memory, flaky;

    beforeAll(async () => {
      ({ memory, flaky } = await repository());
      const agent = agentIn(memory);
      seen.beforeMark = await agent.prompt(QUESTION);
      await memory.json(['mark', flaky, 'wrong', '--reason', 'It is the clock']);
      seen.afterMark = await agent.prompt(QUESTION);
      seen.usage = (await memory(['usage'])).stdout;
      await memory.json(['mark', flaky, 'wrong', '--undo']);
    });

    test('is told again, with the mark, to a session that had it', () => {
      expect(seen.beforeMark).toContain(flaky);
      expect(seen.afterMark).toMatch(/\{marked wrong by owner on [\d-]+: It is the clock\} Flaky/);
    });

    test('is listed by memory usage', () => {
      expect(seen.usage).toContain(`Marked wrong:\n${flaky}\t`);
    });

    test('is told plainly once the mark is taken back', async () => {
      expect(await agentIn(memory).prompt(QUESTION)).toContain(`(${flaky}) Flaky`);
    });
  });

  describe('a prompt that found nothing', () => {
    const seen = {};
    let memory, agent, prompt;

    beforeAll(async () => {
      ({ memory } = await repository());
      [agent, prompt] = [agentIn(memory), 'Which wine goes with grilled salmon tonight?'];
      await agent.prompt(prompt);
      const error = 'Error: the quokka feeder jammed overnight';
      await agent('PostToolUseFailure', { tool_name: 'Bash', tool_input: { command: 'feed' }, error });
      seen.unanswered = (await memory.json(['usage'])).unansweredPrompts;
    });

    test('is listed, unlike a failure that found nothing', () => {
      expect(seen.unanswered).toMatchObject([{ text: prompt }]);
    });

    test('is erased by --forget-prompts', async () => {
      expect((await memory(['usage', '--forget-prompts'])).stdout).toBe('Erased 1 prompt.\n');
    });
  });

  test.each([
    ['fails', (response) => response.writeHead(502).end()],
    ['gets no answer', () => {}],
  ])('a report that %s is delivered later from the queue', async (_, onReport) => {
    const relay = Object.assign(await startRelay(), { onReport });
    try {
      const { project, memory, flaky } = await repository(relay.url);
      const agent = agentIn(memory);
      expect(await agent.prompt(QUESTION)).toContain(flaky);
      expect((await project.get('/tellings')).tellings).toEqual([]);
      relay.onReport = undefined;
      relay.closeAllConnections();
      await memory(['automation', 'flush']);
      expect((await project.get('/tellings')).tellings).toMatchObject([{ via: 'prompt', memories: [{ id: flaky }] }]);
    } finally {
      relay.stop();
    }
  });
});
