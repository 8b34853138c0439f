import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readPath } from '../../cli/transfer/reading.ts';
import { mustRun, scratchFolder } from '../support/processes.js';

async function ingestFile(name) {
  const folder = scratchFolder();
  await mustRun('git', ['init', '--quiet'], { cwd: folder });
  writeFileSync(join(folder, '.gitignore'), 'ignored.md\n');
  writeFileSync(join(folder, name), 'We deploy on Tuesdays.\n');
  return readPath(join(folder, name), [], 0);
}

test('a document that git ignores is refused for that reason', () =>
  expect(ingestFile('ignored.md')).rejects.toThrow('is not ingested, since git ignores it'));

test('a file of another format is refused for that reason', () =>
  expect(ingestFile('notes.json')).rejects.toThrow('is not a document'));
