import { once } from 'node:events';
import { createServer } from 'node:http';
import { text as textOf } from 'node:stream/consumers';

const named = (events) => events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join('');
const unnamed = (events) => events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');

/** Each function writes one API's stream for a reply, which is a text or a call of a tool. */
const STREAMS = {
  '/v1/messages': ({ text, name, input }, id) =>
    named([
      {
        type: 'message_start',
        message: {
          id: `msg_${id}`,
          type: 'message',
          role: 'assistant',
          model: 'scripted',
          content: [],
          usage: { input_tokens: 10, output_tokens: 1 },
        },
      },
      {
        type: 'content_block_start',
        index: 0,
        content_block: name ? { type: 'tool_use', id: `toolu_${id}`, name, input: {} } : { type: 'text', text: '' },
      },
      {
        type: 'content_block_delta',
        index: 0,
        delta: name ? { type: 'input_json_delta', partial_json: JSON.stringify(input) } : { type: 'text_delta', text },
      },
      { type: 'content_block_stop', index: 0 },
      { type: 'message_delta', delta: { stop_reason: name ? 'tool_use' : 'end_turn' }, usage: { output_tokens: 5 } },
      { type: 'message_stop' },
    ]),
  '/v1/responses': ({ text, item }, id) =>
    named([
      { type: 'response.created', response: { id: `resp_${id}` } },
      {
        type: 'response.output_item.done',
        item: item
          ? { ...item, call_id: `call_${id}` }
          : { type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] },
      },
      {
        type: 'response.completed',
        response: { id: `resp_${id}`, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } },
      },
    ]),
  ':streamGenerateContent': ({ text, name, input }) =>
    unnamed([
      {
        candidates: [
          {
            content: { role: 'model', parts: [name ? { functionCall: { name, args: input } } : { text }] },
            finishReason: 'STOP',
          },
        ],
        usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
      },
    ]),
  '/v1/chat/completions': ({ text, name, input }, id) => {
    const call = { index: 0, id: `call_${id}`, type: 'function', function: { name, arguments: JSON.stringify(input) } };
    const chunks = [
      {
        choices: [
          { index: 0, delta: name ? { role: 'assistant', tool_calls: [call] } : { role: 'assistant', content: text } },
        ],
      },
      {
        choices: [{ index: 0, delta: {}, finish_reason: name ? 'tool_calls' : 'stop' }],
        usage: { prompt_tokens: 10, completion_tokens: 5 },
      },
    ];
    return `${unnamed(chunks)}data: [DONE]\n\n`;
  },
};

const stringsIn = (value) => (typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(stringsIn));

/**
 * Starts a model on loopback that gives these replies in turn, and then "Done.". A reply may be a function, which
 * is awaited. `sent[n]` is all the text that the model had been sent when it gave reply n.
 */
export async function startScriptedModel(replies) {
  const model = { sent: [], requests: [] };
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await textOf(request)) || '{}');
    const stream = Object.entries(STREAMS).find(([path]) => request.url.split('?')[0].endsWith(path))?.[1];
    if (!stream) return response.writeHead(404).end();
    // A request without tools is the agent's own, for a title or a summary.
    const isTurn = body.tools?.length > 0 || JSON.stringify(body.input ?? '').includes('"exec"');
    const step = isTurn ? replies[model.sent.length] : undefined;
    if (isTurn) {
      model.requests.push(body);
      model.sent.push(stringsIn(body).join('\n'));
    }
    const reply = (typeof step === 'function' ? await step() : step) ?? { text: 'Done.' };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(stream(reply, Math.random().toString(36).slice(2)));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(model, {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  });
}
