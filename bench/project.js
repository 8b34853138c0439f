import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const agent = new Agent({ keepAlive: true });

/** One project of a running server, through the public API. */
export function projectOn({ url, token }, slug) {
  async function call(path, body) {
    const options = {
      agent,
      method: body ? 'POST' : 'GET',
      headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
    };
    const response = await new Promise((resolve, reject) =>
      request(`${url}/v1/projects/${slug}${path}`, options, resolve).on('error', reject).end(JSON.stringify(body)),
    );
    const reply = await json(response);
    if (response.statusCode >= 300) throw new Error(reply.detail);
    return reply;
  }

  return {
    search: (query, options) => call('/search', { query, limit: 10, ...options }),

    suggest: async (query) => (await call('/suggestions', { query })).results,

    async add(memories) {
      for (let start = 0; start < memories.length; start += 1000) {
        const { results } = await call('/memories/batch', { memories: memories.slice(start, start + 1000) });
        const refused = results.find(({ error }) => error);
        if (refused) throw new Error(refused.error.detail);
      }
    },

    async embedded() {
      for (;;) {
        const { pending, model } = (await call('/status')).indexing;
        if (model.state === 'unavailable') throw new Error(model.reason);
        if (pending === 0 && model.state === 'ready') return;
        if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${slug}: ${pending} to embed\r`);
        await sleep(pending > 500 ? 1000 : 100);
      }
    },

    async load(memories) {
      await this.add(memories);
      await this.embedded();
    },
  };
}
