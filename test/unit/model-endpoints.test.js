import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { Chat } from '#platform/chat';
import { Embedder } from '../../services/memory/embedding/embedder.ts';
import { EndpointModel } from '../../services/memory/embedding/endpoint-model.ts';
import { eventually } from '../support/processes.js';

const toClose = [];
afterEach(() => toClose.splice(0).forEach((close) => close()));

/** `answer` gives [status, body, headers] for a request's body. */
async function endpoint(answer) {
  const bodies = [];
  const server = createServer(async (request, response) => {
    bodies.push(await json(request));
    const [status, body, headers] = await answer(bodies.at(-1));
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  toClose.push(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, bodies };
}

const refusal = (message, status = 400, headers = {}) => [status, { error: { message } }, headers];

describe('a chat model', () => {
  const QUESTION = {
    instructions: 'Answer.',
    content: 'Which queue does billing use?',
    maxTokens: 50,
    timeoutMs: 60_000,
  };
  const reply = (content, ending = 'stop', usage = {}) => [
    200,
    {
      choices: [{ message: { content }, finish_reason: ending }],
      usage: { prompt_tokens: 9, completion_tokens: 5, ...usage },
    },
  ];
  async function chatWith(answer, model = 'model') {
    const { url, bodies } = await endpoint(answer);
    const chat = new Chat({ url, model, key: 'the-key-of-this-team' });
    return { bodies, ask: (more) => chat.ask({ ...QUESTION, ...more }) };
  }

  /** Refuses and replies in the words of OpenAI's reasoning models. */
  function reasoningModel(body) {
    if ('max_tokens' in body)
      return refusal(
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
      );
    if ('temperature' in body) return refusal("Unsupported value: 'temperature' does not support 0.2 with this model.");
    const usage = { completion_tokens_details: { reasoning_tokens: 50 } };
    return body.max_completion_tokens < 500 ? reply('', 'length', usage) : reply('Kafka', 'stop', usage);
  }

  describe('that refuses a parameter and runs out of tokens while thinking', () => {
    let answer;

    beforeAll(async () => {
      const { ask } = await chatWith(reasoningModel);
      answer = await ask({ temperature: 0.2, thinkingTokens: 1000 });
    });

    test('is asked again until it answers', () => {
      expect(answer.text).toBe('Kafka');
    });

    test('has both replies counted', () => {
      expect(answer).toEqual({ text: expect.any(String), inputTokens: 18, outputTokens: 10 });
    });
  });

  test('that refused a parameter is asked without it the next time', async () => {
    const { ask, bodies } = await chatWith(reasoningModel);
    await ask({ temperature: 0.2, thinkingTokens: 1000 });
    bodies.length = 0;
    await ask({ temperature: 0.2, thinkingTokens: 1000 });
    expect(bodies).toMatchObject([{ max_completion_tokens: 1050 }]);
  });

  test('is never asked without its limit', async () => {
    const { ask, bodies } = await chatWith(() => refusal('max_tokens and max_completion_tokens are too large'));
    await expect(ask()).rejects.toThrow('too large');
    expect(bodies.map((body) => body.max_tokens ?? body.max_completion_tokens)).toEqual([50, 50]);
  });

  test("of DeepSeek's is told not to think", async () => {
    const { ask, bodies } = await chatWith(() => reply('Kafka'), 'deepseek-flash');
    await ask();
    expect(bodies).toMatchObject([{ thinking: { type: 'disabled' }, max_tokens: 50 }]);
  });

  test.each([
    ['length', 'cut off'],
    ['content_filter', 'content filter'],
  ])('that ends for %s has not answered', async (ending, fault) => {
    const { ask } = await chatWith(() => reply('Billing uses', ending));
    expect((await ask()).fault).toContain(fault);
  });

  test.each([
    [4096, 20_000, true],
    [2050, 60_000, true],
    [5000, 20_000, false],
    [4096, 16_000, false],
  ])('that counts %i tokens in %i characters has dropped some: %s', async (tokens, characters, hasDropped) => {
    const { ask } = await chatWith(() => reply('Kafka', 'stop', { prompt_tokens: tokens }));
    const { fault = '' } = await ask({ content: 'x'.repeat(characters) });
    if (hasDropped) expect(fault).toContain('OLLAMA_CONTEXT_LENGTH');
    else expect(fault).not.toContain('OLLAMA_CONTEXT_LENGTH');
  });

  test.each([
    ['Insufficient Balance', 'it answered HTTP 402: Insufficient Balance'],
    ['Cannot parse "queue does billing use"', 'it answered HTTP 402'],
    ['No credit on the-key-of-this-team', 'it answered HTTP 402'],
  ])('that fails with "%s" is reported as "%s"', async (reason, message) => {
    const { ask } = await chatWith(() => refusal(reason, 402));
    await expect(ask()).rejects.toMatchObject({ message });
  });
});

describe('an embedding endpoint', () => {
  const vectors = ({ input }) => [200, { data: input.map((_, index) => ({ index, embedding: [1, 0] })) }];
  async function ready(answer) {
    const { url, bodies } = await endpoint(answer);
    const failures = [];
    const embedder = new Embedder(new EndpointModel('model', url), { report: (failure) => failures.push(failure) });
    toClose.push(() => embedder.close());
    await eventually(() => embedder.status().state !== 'loading');
    return { embedder, bodies, failures };
  }

  test('may take longer to load its model than a search would wait', async () => {
    let loading;
    const { embedder } = await ready(async (body) => (await (loading ??= sleep(3300)), vectors(body)));
    expect(embedder.status().state).toBe('ready');
  });

  test('that has reached its rate limit is paused without counting as failed', async () => {
    const { embedder, bodies, failures } = await ready((body) =>
      body.input[0] === 'one' ? refusal('Rate limit reached', 429, { 'retry-after': '120' }) : vectors(body),
    );
    await expect(embedder.embed(['one'], 'document', '')).rejects.toThrow('HTTP 429');
    for (const purpose of ['query', 'document'])
      await expect(embedder.embed(['two'], purpose, '')).rejects.toThrow('asked for a pause');
    expect(embedder.status().state).toBe('ready');
    expect(bodies.at(-1).input).toEqual(['one']);
    expect(failures).toEqual([]);
  });

  test('is used again after the pause', async () => {
    const { embedder } = await ready((body) =>
      body.input[0] === 'one' ? refusal('Slow down', 429, { 'retry-after': '1' }) : vectors(body),
    );
    await expect(embedder.embed(['one'], 'document', '')).rejects.toThrow('HTTP 429');
    expect(await embedder.embed(['two'], 'document', '')).toHaveLength(1);
  });
});
