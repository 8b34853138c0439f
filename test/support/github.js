import { execFileSync } from 'node:child_process';
import { createHmac, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { buffer } from 'node:stream/consumers';
import { createRepository } from './shell.js';

const PAGE = 2;

/** Gives real webhook payloads, from the package in which GitHub's SDK publishes them. */
export function examplesOf(event) {
  return createRequire(import.meta.url)('@octokit/webhooks-examples').find(({ name }) => name === event).examples;
}

export function deliver(url, secret, event, payload, delivery = randomUUID()) {
  const body = typeof payload === 'string' ? payload : JSON.stringify(payload, null, 1);
  const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
  const headers = { 'x-github-event': event, 'x-github-delivery': delivery, 'x-hub-signature-256': signature };
  return fetch(url, { method: 'POST', body, headers: { 'content-type': 'application/json', ...headers } });
}

/**
 * Stands in for GitHub Enterprise Server on loopback: one private repository by git's own HTTP backend, and the REST
 * routes that loops use, with small pages. `answer` may take a request over.
 */
export async function startGitHub(name = 'acme/shop', files = undefined) {
  const folder = await createRepository({ files });
  const github = {
    folder,
    token: `ghs_${randomUUID()}`,
    comments: [],
    pulls: [],
    labels: [],
    writers: [],
    answer: () => undefined,
  };
  const page = (items, url, wrap = (items) => items) => {
    const number = Number(url.searchParams.get('page') ?? 1);
    url.searchParams.set('page', number + 1);
    const headers = items.length > number * PAGE ? { link: `<${url}>; rel="next"` } : {};
    return [200, wrap(items.slice((number - 1) * PAGE, number * PAGE)), headers];
  };
  const created = (list, item) => [
    201,
    list[list.push({ ...item, html_url: `${github.origin}/${name}/${list.length}` }) - 1],
  ];
  // A job may have `annotations`, and `hasLog: false`.
  github.jobs = ['success', 'failure', 'success', 'failure'].map((conclusion, id) => ({ id, conclusion }));

  function rest(request, url, body) {
    const route = `${request.method} ${url.pathname.replace(`/api/v3/repos/${name}`, '')}`;
    const job = /^GET \/actions\/jobs\/(\d+)\/logs$/.exec(route)?.[1];
    if (job && github.jobs[job]?.hasLog !== false) return [302, '', { location: `${github.origin}/signed/${job}` }];
    const check = /^GET \/check-runs\/(\d+)\/annotations$/.exec(route)?.[1];
    if (check) return [200, github.jobs[check].annotations ?? []];
    const user = /^GET \/collaborators\/(.+)\/permission$/.exec(route)?.[1];
    if (user) return [200, { permission: github.writers.includes(user) ? 'write' : 'read' }];
    const wantsDiff = request.headers.accept.includes('diff');
    const routes = {
      'GET /issues/1': () => [200, examplesOf('issues').find(({ action }) => action === 'opened').issue],
      'GET /pulls/2': () => [200, wantsDiff ? 'diff --git a/a b/a' : examplesOf('pull_request')[0].pull_request],
      'GET /actions/runs/3': () => [200, examplesOf('workflow_run')[0].workflow_run],
      'GET /actions/runs/3/jobs': () => page(github.jobs, url, (jobs) => ({ total_count: github.jobs.length, jobs })),
      'GET /issues/1/comments': () => page(github.comments, url),
      'POST /issues/1/comments': () => created(github.comments, JSON.parse(body)),
      'POST /issues/1/labels': () => [200, (github.labels = JSON.parse(body).labels).map((name) => ({ name }))],
      'GET /pulls': () => page(github.pulls, url),
      'POST /pulls': () => created(github.pulls, JSON.parse(body)),
    };
    return routes[route]?.() ?? [404, { message: 'Not Found' }];
  }

  function gitBackend(request, url, input) {
    const env = {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: folder,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'token',
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname.replace(`/${name}.git`, '/.git'),
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
    };
    const output = execFileSync('git', ['http-backend'], { env, input, maxBuffer: Infinity });
    const end = output.indexOf('\r\n\r\n');
    return [200, output.subarray(end + 4), { 'content-type': /Content-Type: (.*)/.exec(output)[1] }];
  }

  function answer(request, url, body) {
    if (url.pathname.startsWith('/signed/')) return [200, `log of job ${url.pathname.slice(8)}`];
    const isGit = url.pathname.startsWith(`/${name}.git/`);
    const expected = isGit ? `Basic ${btoa(`x-access-token:${github.token}`)}` : `token ${github.token}`;
    if (request.headers.authorization !== expected) return [401, { message: 'Bad credentials' }];
    return isGit ? gitBackend(request, url, body) : rest(request, url, body);
  }

  const server = createServer(async (request, response) => {
    const given = [request, new URL(request.url, github.origin), await buffer(request)];
    const [status, body, headers] = (await github.answer(request, () => answer(...given))) ?? answer(...given);
    const isJson = typeof body === 'object' && !Buffer.isBuffer(body);
    response.writeHead(status, { 'content-type': isJson ? 'application/json' : 'text/plain', ...headers });
    response.end(isJson ? JSON.stringify(body) : body);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${server.address().port}`;
  return Object.assign(github, {
    origin,
    url: `${origin}/${name}.git`,
    remote: `${new URL(origin).host}/${name}`.toLowerCase(),
    stop: () => server.close().closeAllConnections(),
  });
}
