import { setTimeout as sleep } from 'node:timers/promises';

const REST_MS = 100;
export const PROJECT_PATH = '/v1/projects/chaos';
export const textOf = (key) => `Shipment ${key} left the warehouse`;

/** An outcome is `ok`, `keywords` for a search without vectors, a problem's code, or `no connection`. */
export async function request(url, token, path, body, method = body ? 'POST' : 'GET') {
  const began = performance.now();
  const ended = (outcome, reply) => ({ outcome, reply, url, ms: performance.now() - began });
  try {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const reply = await response.json();
    return ended(response.ok ? (reply.mode === 'lexical' ? 'keywords' : 'ok') : (reply.code ?? 'unavailable'), reply);
  } catch {
    return ended('no connection');
  }
}

/** Sends writes and searches through each gateway in turn. A failed write is sent again with the same key. */
export function startTraffic(urls, token, { writers, searchers }) {
  const traffic = { acknowledged: new Map(), replies: [], underWay: new Set(), isStopping: false };
  let turn = 0;
  async function send(path, body) {
    const sent = request(urls[turn++ % urls.length], token, PROJECT_PATH + path, body);
    traffic.underWay.add(sent);
    const result = await sent;
    traffic.underWay.delete(sent);
    traffic.replies.push(result);
    await sleep(REST_MS);
    return result;
  }
  async function write(writer) {
    for (let count = 0; !traffic.isStopping;) {
      const externalId = `w${writer}n${count}`;
      const { outcome, reply } = await send('/memories', { text: textOf(externalId), externalId });
      if (outcome !== 'ok') continue;
      traffic.acknowledged.set(reply.id, externalId);
      count++;
    }
  }
  async function search() {
    while (!traffic.isStopping) await send('/search', { query: 'which parcels were sent from the warehouse' });
  }
  const ended = Promise.all([
    ...Array.from({ length: writers }, (_, writer) => write(writer)),
    ...Array.from({ length: searchers }, search),
  ]);
  return Object.assign(traffic, { stop: () => ((traffic.isStopping = true), ended) });
}
