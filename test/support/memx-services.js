import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';

/** Runs `work` with a loopback server. `answer` gives a JSON body, or a function that writes the response itself. */
export async function withServer(answer, work) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    const { pathname: path, searchParams: query } = new URL(incoming.url, 'http://127.0.0.1');
    const body = JSON.parse((await text(incoming)) || 'null');
    const request = { route: `${incoming.method} ${path}`, query, body, key: incoming.headers.authorization };
    requests.push(request);
    const reply = answer(request) ?? status(404);
    if (typeof reply === 'function') reply(response);
    else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  try {
    return await work(`http://127.0.0.1:${server.address().port}`, requests);
  } finally {
    server.close().closeAllConnections();
  }
}

export const status = (code) => (response) => response.writeHead(code).end('{}');
export const chatReply = (content) => ({ choices: [{ index: 0, message: { role: 'assistant', content } }] });

const wordsOf = (line) => line.toLowerCase().match(/\w{5,}/g) ?? [];
const matching = (memories, query) =>
  memories.filter(({ memory }) => wordsOf(memory).some((word) => wordsOf(query).includes(word)));
/** A page is smaller than any client asks for, so that clients must follow the pages. */
const PAGE = 3;
const pageOf = (items, page) => items.slice((page - 1) * PAGE, page * PAGE);

/** Stands in for hosted Mem0. A memory appears only after the client has polled its event to success. */
export function mem0Service() {
  const [memories, events] = [[], []];
  return ({ route, query, body, key }) => {
    if (key !== 'Token key') return status(401);
    if (route === 'POST /v3/memories/add/') return { status: 'PENDING', event_id: String(events.push(body) - 1) };
    const event = events[/^GET \/v1\/event\/(\d+)\/$/.exec(route)?.[1]];
    if (event) {
      if ((event.polls = (event.polls ?? 0) + 1) === 1) return { status: 'RUNNING' };
      for (const { content } of event.messages)
        memories.push({ id: `m${memories.length}`, memory: content, user_id: event.user_id, metadata: event.metadata });
      return { status: 'SUCCEEDED' };
    }
    if (!body?.filters?.user_id || body.user_id) return status(400);
    const own = memories.filter(({ user_id }) => user_id === body.filters.user_id);
    const latest = own.filter(({ memory }) => !memory.includes('accordions'));
    if (route === 'POST /v3/memories/search/') return { results: matching(latest, body.query).slice(0, body.top_k) };
    if (route !== 'POST /v3/memories/') return undefined;
    const [listed, page] = [body.latest_only ? latest : own, Number(query.get('page'))];
    return { count: listed.length, next: page * PAGE < listed.length ? 'more' : null, results: pageOf(listed, page) };
  };
}

/** Stands in for Supermemory. It is busy at first, and links its last memory to the first, which stays active. */
export function supermemoryService() {
  const [memories, documents] = [[], []];
  let isBusy = true;
  return ({ route, body, key }) => {
    if (key !== 'Bearer key') return status(401);
    if (route === 'POST /v3/documents') {
      if (isBusy) return ((isBusy = false), status(429));
      if (![body.containerTag, body.customId].every((id) => /^[\w:-]{1,100}$/.test(id))) return status(400);
      return { id: String(documents.push(body) - 1), status: 'queued' };
    }
    const id = /^GET \/v3\/documents\/(\d+)$/.exec(route)?.[1];
    if (id) {
      const document = documents[id];
      if (id === '0' && !document.isPolled)
        return ((document.isPolled = true), { status: 'done', dreamingStatus: 'queued' });
      for (const memory of document.content.split('\n')) {
        const parentMemoryId = memory.includes('Porto') ? 'm0' : null;
        const { containerTag, metadata } = document;
        memories.push({ id: `m${memories.length}`, memory, isLatest: true, parentMemoryId, containerTag, metadata });
      }
      return { status: 'done' };
    }
    const own = memories.filter(({ containerTag }) => containerTag === (body.containerTag ?? body.containerTags[0]));
    if (route === 'POST /v4/search') {
      const chunkOf = ({ id, memory, metadata }) => ({ id: `chunk-${id}`, chunk: memory, metadata, similarity: 0.5 });
      return { results: matching(own, `${body.q} Porto`).reverse().slice(0, body.limit).map(chunkOf) };
    }
    if (route === 'POST /v4/memories/list')
      return { memoryEntries: pageOf(own, body.page), pagination: { totalPages: Math.ceil(own.length / PAGE) } };
  };
}

/** These files make a package with the interface, the defaults and the refusals of `mem0ai/oss`. */
export const OPEN_SOURCE_MEM0 = {
  'node_modules/mem0ai/package.json': JSON.stringify({ name: 'mem0ai', exports: { './oss': './oss.js' } }),
  'node_modules/mem0ai/oss.js': `exports.Memory = class {
    all = Array.from({ length: 20 }, (_, index) => ({ id: 'old' + index, memory: 'Filler', userId: 'talk-1' }));
    constructor(config) { require('node:fs').writeFileSync('mem0.json', JSON.stringify({ ...config, telemetry: process.env.MEM0_TELEMETRY })); }
    async add(messages, { userId, metadata, timestamp }) {
      if (timestamp) throw new Error('timestamp is not supported');
      for (const { content } of messages) this.all.push({ id: 'm' + this.all.length, memory: content, userId, metadata });
    }
    async getAll({ filters, topK = 20 }) { return { results: this.all.filter(({ userId }) => userId === filters.user_id).slice(0, topK) }; }
    async search(query, { filters, topK }) {
      const { results } = await this.getAll({ filters, topK: Infinity });
      return { results: results.filter(({ memory }) => memory.includes('greyhound')).slice(0, topK) };
    }
  };`,
};
