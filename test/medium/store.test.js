import fs, { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { ALL_MIGRATIONS } from '../../server/application.ts';
import { listSnapshots } from '../../server/embedded/snapshots.ts';
import { openStore } from '../../server/embedded/store.ts';
import { adoptSettings, moveTo, spacesInUse } from '../../services/memory/spaces/space-table.ts';
import { scratchFolder } from '../support/processes.js';

class Later9000000000000 {
  up = (runner) => runner.query('CREATE TABLE memory.later ()');
}

const home = scratchFolder('home');
async function inStore(migrations, work) {
  const store = await openStore(home, migrations, () => undefined);
  return Promise.resolve(work?.(store.database)).finally(store.close);
}

test("an admin's options for the model last until the model's settings change", () =>
  inStore(ALL_MIGRATIONS, async (sql) => {
    const options = { pooling: 'mean', documentPrefix: '', minSimilarity: 0.3 };
    const choosing = (queryPrefix) => ({ identity: 'model', name: 'model', choice: { ...options, queryPrefix } });
    const prefixAfterStart = async (configured) => {
      await adoptSettings(sql, choosing(configured));
      return (await spacesInUse(sql))[0].choice.queryPrefix;
    };
    expect(await prefixAfterStart('first')).toBe('first');
    await moveTo(sql, choosing('chosen'));
    expect(await prefixAfterStart('first')).toBe('chosen');
    expect(await prefixAfterStart('second')).toBe('second');
  }));

test('the store recovers from a full disk, without the writes that it refused', () =>
  inStore(ALL_MIGRATIONS, async (database) => {
    const add = (slug) =>
      database.transaction((sql) => sql.query('INSERT INTO memory.projects (slug) VALUES ($1)', [slug]));
    const slugs = async () =>
      (await database.prepared.query('SELECT slug FROM memory.projects ORDER BY id')).map(({ slug }) => slug);
    await add('before');
    expect(await slugs()).toEqual(['before']);
    const write = jest.spyOn(fs, 'writeSync').mockImplementation(() => {
      throw Object.assign(new Error('no space left on device'), { code: 'ENOSPC' });
    });
    try {
      await expect(add('refused')).rejects.toThrow('The disk is full');
      await expect(add('refused again')).rejects.toThrow('The disk is full');
    } finally {
      write.mockRestore();
    }
    await add('after');
    expect(await slugs()).toEqual(['before', 'after']);
  }));

test('an upgrade takes a snapshot first', async () => {
  expect(await listSnapshots(home)).toEqual([]);
  await inStore([...ALL_MIGRATIONS, Later9000000000000]);
  expect(await listSnapshots(home)).toHaveLength(1);
});

test('an earlier release refuses the upgraded store', async () => {
  await expect(inStore(ALL_MIGRATIONS)).rejects.toThrow('is of a later release');
});

test('PGlite is of the major version that released stores have, since it opens no other', () => {
  expect(readFileSync(join(home, 'data/PG_VERSION'), 'utf8').trim()).toBe('19');
});
