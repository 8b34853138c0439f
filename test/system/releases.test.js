// Each release leaves a backup here, and what its API gave for that store. Neither is ever made again.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, describeIn } from '../support/api.js';
import { deploy, startServer } from '../support/deployment.js';
import { ROOT, scratchFolder, stop } from '../support/processes.js';
import { cliWith } from '../support/shell.js';

const FOLDER = join(ROOT, 'test/releases');

describeIn('cluster', 'the store of a release', () => {
  test.each(readdirSync(FOLDER))('%s is restored whole, and its routes give all that they gave', async (version) => {
    const cluster = await deploy('cluster', {}, []);
    // Or its age alone would erase some of it.
    const kept = { MEMORY_ACTIVITY_DAYS: '36500', MEMORY_SESSION_DAYS: '36500', MEMORY_AUDIT_DAYS: '36500' };
    const env = { ...cluster.stores, ...kept, MEMORY_EMBEDDING_MODEL: 'off', MEMORY_HOME: scratchFolder('home') };
    let server;
    try {
      await cliWith(env).json(['backup', 'restore', '--cluster', join(FOLDER, version, 'store.backup.gz')]);
      server = await startServer(['serve'], env);
      const api = await apiOf({ url: server.url, token: cluster.token }).issue({
        person: 'maintainer',
        globalRole: 'admin',
      });
      for (const [path, reply] of Object.entries(JSON.parse(readFileSync(join(FOLDER, version, 'replies.json')))))
        expect({ [path]: await api.get(path) }).toMatchObject({ [path]: reply });
      expect(await api.project('shop').texts('deploys', { limit: 1 })).toEqual(['Deploys go out on Wednesday']);
    } finally {
      await Promise.all([server && stop(server), cluster.remove()]);
    }
  });
});
