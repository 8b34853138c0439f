import { randomBytes } from 'node:crypto';
import { operations, ProblemSchema, routes } from '#contracts';
import { eventually } from './processes.js';

export const shared = JSON.parse(process.env.TEST_SERVERS ?? '{}');
export const uniqueName = (prefix = 'p') => `${prefix}-${randomBytes(5).toString('hex')}`;

/** Works like `describe`. If the mode's stores are unavailable, it skips the tests and says why. */
export function describeIn(mode, name, tests) {
  if (mode !== 'cluster' || !process.env.TEST_NO_CLUSTER) describe(name, tests);
  else describe.skip(`${name} (skipped: ${process.env.TEST_NO_CLUSTER})`, tests);
}

export const behaviour = (name, tests) => describeIn(globalThis.MODE, name, tests);

function operationAt(method, path) {
  const name = Object.keys(routes).find(
    (name) =>
      routes[name].method === method &&
      new RegExp(`^${routes[name].path.replace(/\{\w+\}/g, '[^/]+')}(\\?|$)`).test(path),
  );
  return operations[name];
}

/** Calls the API over plain HTTP, as a user's script would, and checks each reply against its declared schema. */
export function apiOf(server = shared[globalThis.MODE], token = undefined) {
  async function request(method, path, body) {
    const response = await fetch(server.url + path, {
      method,
      headers: { authorization: `Bearer ${token ?? server.token}`, 'content-type': 'application/json' },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const reply = JSON.parse(await response.text());
    expect(reply).toEqual((response.ok ? operationAt(method, path).output : ProblemSchema).parse(reply));
    return { status: response.status, body: reply, headers: response.headers };
  }

  const callsUnder = (prefix) => {
    const succeeding = (method) => async (path, body) => {
      const reply = await request(method, prefix + path, body);
      if (reply.status >= 300) throw new Error(`${method} ${prefix}${path} gave ${reply.status}: ${reply.body.detail}`);
      return reply.body;
    };
    return {
      get: succeeding('GET'),
      post: succeeding('POST'),
      patch: succeeding('PATCH'),
      delete: succeeding('DELETE'),
      try: (method, path, body) => request(method, prefix + path, body),
    };
  };

  return {
    ...callsUnder(''),
    as: (otherToken) => apiOf(server, otherToken),

    /** Issues a token, and gives a client that uses it. */
    async issue(request) {
      const issued = await this.post('/v1/tokens', { name: 'test', kind: 'person', ...request });
      return Object.assign(this.as(issued.token), { issued });
    },

    project(slug = uniqueName()) {
      const calls = callsUnder(`/v1/projects/${encodeURIComponent(slug)}`);
      const project = {
        ...calls,
        slug,
        add: (text, fields) => calls.post('/memories', { text, ...fields }),
        addAll: async (items) =>
          (
            await calls.post('/memories/batch', {
              memories: items.map((item) => (typeof item === 'string' ? { text: item } : item)),
            })
          ).results,
        search: (query, options) => calls.post('/search', { query, ...options }),
        texts: async (query, options) => (await project.search(query, options)).results.map(({ text }) => text),
        indexed: () => eventually(async () => (await calls.get('/status')).indexing.pending === 0),
        proposals: async (status = 'pending') => (await calls.get(`/proposals?status=${status}`)).proposals,
      };
      return project;
    },
  };
}

export const NOTES = [
  'We chose PostgreSQL for the ledger because it needs ACID transactions',
  'Deploys go out from the release branch every Tuesday after the smoke tests pass',
  'The frontend is React with TypeScript, and state lives in Zustand',
  'Flaky checkout tests are caused by the shared Redis instance in CI',
  'Invoices are rendered to PDF by the billing worker',
  'Rotate the signing certificates each quarter',
  '日志保留三十天之后自动删除',
];
