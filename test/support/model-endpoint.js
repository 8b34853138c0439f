import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const DIMENSIONS = 384;

/** A word in the query picks how the chat model misbehaves. Without one, it restates the first memory and cites it. */
const CHAT = {
  garbled: () => ({ status: 200, body: { choices: [] } }),
  broken: () => ({ status: 500, body: { error: { message: 'The server had an error', type: 'server_error' } } }),
  inventive: () => chatReply('- (m_0000invented) Something that nobody wrote.'),
  verbose: ({ memories }) => chatReply(`- (${memories[0].id}) ${'word '.repeat(2000)}`),
};

export const scripted = (answer) =>
  `MODEL-SAYS-${Buffer.from(typeof answer === 'string' ? answer : JSON.stringify(answer)).toString('hex')}`;

const refusal = (message) => ({ status: 400, body: { error: { message, type: 'invalid_request_error' } } });

function chatReply(content, ending = 'stop') {
  const choices = [{ index: 0, message: { role: 'assistant', content }, finish_reason: ending }];
  return {
    status: 200,
    body: {
      id: 'chatcmpl-1',
      object: 'chat.completion',
      choices,
      usage: { prompt_tokens: 90, completion_tokens: 10, total_tokens: 100 },
    },
  };
}

/** Hashes each word with the model's name, so that two models' vectors share their size and nothing else. */
function embeddingOf(model, text) {
  const vector = Array(DIMENSIONS).fill(0);
  for (const word of text.toLowerCase().match(/\w+/g) ?? [])
    vector[
      createHash('md5')
        .update(model + word)
        .digest()
        .readUInt16BE() % DIMENSIONS
    ]++;
  return vector;
}

/** Stands in for a hosted model on loopback: OpenAI's chat completions and embeddings. `GET /requests` lists what it got. */
export async function startModelEndpoint() {
  const requests = [];
  const endpoint = { isDown: false, requests };

  function answer(path, body) {
    if (endpoint.isDown) return CHAT.broken();
    if (path.endsWith('/embeddings')) {
      if (body.input.some((text) => text.includes('unembeddable'))) return refusal('Invalid input');
      const data = body.input.map((text, index) => ({
        object: 'embedding',
        index,
        embedding: embeddingOf(body.model, text),
      }));
      return { status: 200, body: { object: 'list', model: body.model, data } };
    }
    if (body.model === 'deepseek-chat') return refusal('Model Not Exist');
    if (body.model.startsWith('deepseek') && body.thinking?.type !== 'disabled' && body.max_tokens < 2000)
      return chatReply('', 'length');
    const data = JSON.parse(body.messages.at(-1).content);
    const asks = (word) => body.messages.at(-1).content.includes(word);
    if (asks('MODEL-HANGS')) return undefined;
    if (asks('MODEL-FAILS')) return CHAT.broken();
    if (asks('MODEL-TAKES-NO-SCHEMA') && body.response_format) return { ...CHAT.broken(), status: 400 };
    // A test scripts the answer itself, by putting `scripted(answer)` into a text that the model is given.
    const script = /MODEL-SAYS-([\da-f]+)/.exec(body.messages.at(-1).content)?.[1];
    if (script) return chatReply(Buffer.from(script, 'hex').toString());
    if (body.messages.at(-1).content.includes('MODEL-BREAKS')) return CHAT.broken();
    // Hygiene asks whether two notes can both be true.
    if (data.notes) return chatReply('No.');
    if (!data.query || !data.memories) return CHAT.garbled();
    const behaviour = Object.keys(CHAT).find((word) => data.query.includes(word));
    return behaviour ? CHAT[behaviour](data) : chatReply(`In short: ${data.memories[0].text} [${data.memories[0].id}]`);
  }

  const server = createServer(async (request, response) => {
    let reply = { status: 200, body: requests };
    if (request.method === 'POST') {
      const body = await json(request);
      requests.push({ path: request.url, authorization: request.headers.authorization, body });
      // A text that holds this word gets the start of a reply, and no more.
      if (body.messages?.at(-1).content.includes('MODEL-STALLS'))
        return response.writeHead(200, { 'content-type': 'application/json' }).write('{');
      reply = answer(request.url, body);
    }
    if (!reply) return response.writeHead(200, { 'content-type': 'application/json' }).write('{');
    response
      .writeHead(reply.status, { 'content-type': 'application/json', connection: 'close' })
      .end(JSON.stringify(reply.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(endpoint, {
    url: `http://127.0.0.1:${server.address().port}`,
    stop() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      return closed;
    },
  });
}
