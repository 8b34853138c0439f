import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requireCached } from '../../cli/cached-bundle.ts';
import { scratchFolder } from '../support/processes.js';

function bundle() {
  const folder = scratchFolder('bundle');
  const file = join(folder, 'hook.js');
  writeFileSync(file, `module.exports = { name: () => require('node:path').basename(__filename) }; // The end.`);
  return {
    file,
    caches: () =>
      readdirSync(folder)
        .filter((name) => name.endsWith('.cache'))
        .map((name) => join(folder, name)),
  };
}

test('a bundle runs the same from the cache that its first run leaves', () => {
  const { file, caches } = bundle();
  expect(requireCached(file).name()).toBe('hook.js');
  expect(caches()).toHaveLength(1);
  expect(requireCached(file).name()).toBe('hook.js');
});

test.each(['', 'not a cache'])('a bundle runs although its cache holds %j', (content) => {
  const { file, caches } = bundle();
  requireCached(file);
  writeFileSync(caches()[0], content);
  expect(requireCached(file).name()).toBe('hook.js');
});
