// These tests cover two obstacles of a company's network: a proxy, and a Postgres with a private authority.
import { once } from 'node:events';
import { chmodSync, chownSync, readFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer } from 'node:tls';
import { shared } from '../support/api.js';
import { makeCertificates } from '../support/certificates.js';
import { startModelEndpoint } from '../support/model-endpoint.js';
import { scratchFolder } from '../support/processes.js';
import { findPostgres } from '../support/programs.js';
import { cliWith } from '../support/shell.js';
import { startPostgres } from '../support/stores.js';

let certificates;
beforeAll(async () => (certificates = await makeCertificates('memory.test', 'models.test', 'localhost')));

describe('behind a proxy', () => {
  const [servers, tunnels] = [[], []];
  let env, models;
  const listening = async (server) => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    servers.push(server);
    return server.address().port;
  };
  const join = (socket, port) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {});

  /** Only the proxy knows these two names, and it leads them to servers on loopback. */
  beforeAll(async () => {
    models = await startModelEndpoint();
    const tls = { cert: readFileSync(certificates.cert), key: readFileSync(certificates.key) };
    const behindTls = (url) => listening(createTlsServer(tls, (socket) => join(socket, new URL(url).port)));
    const ports = {
      'memory.test:443': await behindTls(shared.embedded.url),
      'models.test:443': await behindTls(models.url),
    };
    const proxy = createHttpServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      if (!ports[url]) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      join(socket, ports[url]);
    });
    env = {
      HTTPS_PROXY: `http://127.0.0.1:${await listening(proxy)}`,
      NODE_EXTRA_CA_CERTS: certificates.ca,
      MEMORY_HOME: scratchFolder('home'),
      MEMORY_PROJECT: 'proxied',
    };
  });
  afterAll(async () => {
    servers.forEach((server) => server.close());
    await models.stop();
  });

  test("the CLI reaches a team's server", async () => {
    await cliWith({ ...env, MEMORY_URL: 'https://memory.test', MEMORY_TOKEN: shared.embedded.token }).json(['list']);
    expect(tunnels).toContain('memory.test:443');
  });

  test('the server reaches a model', async () => {
    const settings = {
      MEMORY_PORT: '0',
      MEMORY_EMBEDDING_URL: 'https://models.test/v1',
      MEMORY_EMBEDDING_MODEL: 'small',
    };
    const memory = cliWith({ ...env, ...settings });
    try {
      await memory.json(['add', 'Invoices have no gaps']);
      expect((await memory.json(['status', '--wait'])).indexing).toMatchObject({
        pending: 0,
        model: { state: 'ready' },
      });
      expect(models.requests.at(-1).body.input).toEqual(['Invoices have no gaps']);
    } finally {
      await memory(['down']);
    }
  });
});

describe('with a Postgres whose certificate is from a private authority', () => {
  let postgres;
  beforeAll(async () => {
    const { cert, key } = certificates;
    chmodSync(dirname(key), 0o755);
    if (process.getuid() === 0) chownSync(key, 65534, 65534);
    const settings = ['ssl=on', `ssl_cert_file=${cert}`, `ssl_key_file=${key}`].flatMap((setting) => ['-c', setting]);
    postgres = await startPostgres(await findPostgres(), { settings });
  });
  afterAll(() => postgres.stop());
  const migrate = (query) =>
    cliWith({
      MEMORY_HOME: scratchFolder('home'),
      DATABASE_URL: `postgres://postgres@localhost:${postgres.port}/postgres?${query}`,
    })(['migrate']);

  test('the failure names the certificate, and not pgvector', async () => {
    const { stderr } = await migrate('sslmode=require');
    expect(stderr).toContain('Add sslrootcert=FILE');
    expect(stderr).not.toContain('pgvector');
  });

  test('the option that the failure advises works', async () =>
    expect(await migrate(`sslmode=verify-full&sslrootcert=${certificates.ca}`)).toMatchObject({ code: 0 }));
});
