// Each release leaves a backup, an embedded store and its API's replies in test/releases. None is ever made again.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { brotliDecompressSync } from 'node:zlib';
import { apiOf, describeIn } from '../support/api.js';
import { deploy, startServer } from '../support/deployment.js';
import { mustRun, ROOT, scratchFolder, stop } from '../support/processes.js';
import { cliFor, cliWith, createRepository } from '../support/shell.js';

const FOLDER = join(ROOT, 'test/releases');

/** Without these long retention times, some of a release's data would be erased for its age. */
const SETTINGS = {
  MEMORY_ACTIVITY_DAYS: '36500',
  MEMORY_SESSION_DAYS: '36500',
  MEMORY_AUDIT_DAYS: '36500',
  MEMORY_EMBEDDING_MODEL: 'off',
};

async function expectWhole(server, version) {
  const api = await apiOf(server).issue({ person: 'maintainer', globalRole: 'admin' });
  for (const [path, reply] of Object.entries(JSON.parse(readFileSync(join(FOLDER, version, 'replies.json')))))
    expect({ [path]: await api.get(path) }).toMatchObject({ [path]: reply });
  expect(await api.project('shop').texts('deploys', { limit: 1 })).toEqual(['Deploys go out on Wednesday']);
}

describeIn('cluster', 'the backup of a release', () => {
  test.each(readdirSync(FOLDER))('%s gives the same replies once it is restored', async (version) => {
    const cluster = await deploy('cluster', {}, []);
    const env = { ...cluster.stores, ...SETTINGS, MEMORY_HOME: scratchFolder('home') };
    let server;
    try {
      await cliWith(env).json(['backup', 'restore', '--cluster', join(FOLDER, version, 'store.backup.gz')]);
      server = await startServer(['serve'], env);
      await expectWhole({ url: server.url, token: cluster.token }, version);
    } finally {
      await Promise.all([server && stop(server), cluster.remove()]);
    }
  });
});

// This store has what the backup has, a memory under each of two remotes, and a pending lesson of its owner's.
describe('the embedded store of 0.1.0', () => {
  let server;
  beforeAll(async () => {
    const home = scratchFolder('home');
    await mustRun('tar', ['-x', '-C', home], {
      input: brotliDecompressSync(readFileSync(join(FOLDER, '0.1.0/data.tar.br'))),
    });
    server = await startServer(['up'], { ...SETTINGS, MEMORY_HOME: home });
    server.token = JSON.parse(readFileSync(join(home, 'server.json'))).token;
  });
  afterAll(() => server && stop(server));

  test('gives the same replies as it gave in that release', () => expectWhole(server, '0.1.0'));

  test.each([
    ['ssh://git@git.example.com:2222/acme/ledger.git', 'Stored without a port'],
    ['git@ssh.dev.azure.com:v3/acme/shop/billing', 'Stored under the SSH spelling'],
  ])('is still found by a checkout of %s', async (remote, text) => {
    const { memories } = await cliFor(server).json(['list'], { cwd: await createRepository({ remote }) });
    expect(memories).toMatchObject([{ text }]);
  });

  test('shows a pending lesson only to its owner', async () => {
    const colleague = await apiOf(server).issue({ person: 'colleague', globalRole: 'admin' });
    expect(await apiOf(server).project('ledger').proposals()).toMatchObject([{ privateTo: 'owner' }]);
    expect(await colleague.project('ledger').proposals()).toEqual([]);
  });
});
