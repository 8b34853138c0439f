import { z } from 'zod';
import { chatModel } from '#engine/chat-model';
import { hostedApi } from '#engine/memx/adapters/hosted-api';
import { modelAnswer } from '#engine/run/model-answers';
import { chatReply, withServer } from '../support/memx-services.js';

const inTurn =
  (...replies) =>
  () =>
    replies.shift();
const modelAt = (url) => chatModel('groq/small', { GROQ_API_KEY: 'key', GROQ_BASE_URL: url });

test("a rate limit does not end a suite's run", () => {
  const limited = (response) => response.writeHead(429, { 'retry-after-ms': '1' }).end('{}');
  return withServer(inTurn(limited, chatReply('Kafka')), async (url) =>
    expect((await modelAnswer(modelAt(url), 'Which queue?', [])).text).toBe('Kafka'),
  );
});

test.each([
  ['a web page', (response) => response.writeHead(200, { 'content-type': 'text/html' }).end('<html>')],
  ['an error under HTTP 200', { error: { message: 'No credit' } }],
  ['no choice', { choices: [] }],
])('a model that answers with %s fails with advice to check its URL', (_, reply) =>
  withServer(inTurn(reply), (url) => expect(modelAt(url).ask('', '')).rejects.toThrow('check its base URL')),
);

test('a dropped connection to a hosted store is tried again', () =>
  withServer(
    inTurn((response) => response.destroy(), { status: 'done' }),
    async (url) => {
      const service = { name: 'Store', defaultUrl: url, prefix: 'STORE', scheme: 'Bearer' };
      const api = hostedApi(service, { STORE_API_KEY: 'key' });
      expect(await api('/job', z.object({ status: z.string() }))).toEqual({ status: 'done' });
    },
  ));
