import { Agent, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

// An idle connection is closed here before the server closes it, which could meet a new request.
const agent = new Agent({ keepAlive: true, timeout: 30_000 });

async function sendTo({ url, token }, path, body) {
  const options = {
    agent,
    method: body ? 'POST' : 'GET',
    headers: { authorization: `Bearer ${token}`, 'content-type': 'application/json' },
  };
  const response = await new Promise((resolve, reject) =>
    request(`${url}/v1${path}`, options, resolve).on('error', reject).end(JSON.stringify(body)),
  );
  const reply = await json(response);
  if (response.statusCode >= 300) throw new Error(reply.detail);
  return reply;
}

/** Reaches one project of a running server through the public API. */
export function projectOn(server, slug) {
  const call = (path, body) => sendTo(server, `/projects/${slug}${path}`, body);

  return {
    call,

    search: (query, options) => call('/search', { query, limit: 10, ...options }),

    suggest: async (query) => (await call('/suggestions', { query })).results,

    async runLoop(name, request) {
      let run = await call(`/loops/${name}/runs`, request);
      while (!run.finishedAt) {
        await sleep(100);
        run = await sendTo(server, `/loops/runs/${run.id}`);
      }
      if (run.status !== 'succeeded') throw new Error(`${name} ended as ${run.status}: ${run.error}`);
      return run;
    },

    /** Returns the ids of the added memories. */
    async add(memories) {
      const ids = [];
      for (let start = 0; start < memories.length; start += 1000) {
        const { results } = await call('/memories/batch', { memories: memories.slice(start, start + 1000) });
        const refused = results.find(({ error }) => error);
        if (refused) throw new Error(refused.error.detail);
        ids.push(...results.map(({ id }) => id));
      }
      return ids;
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
      const ids = await this.add(memories);
      await this.embedded();
      return ids;
    },
  };
}

/** Returns the server with a member's token. The admin's token is never looked up, and would flatter each request. */
export async function asMember(server) {
  const { token } = await sendTo(server, '/tokens', { name: 'bench', kind: 'person', globalRole: 'writer' });
  return { ...server, token };
}
