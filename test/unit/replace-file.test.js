import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { replaceFile, throughDraft } from '#contracts/replace-file';
import { scratchFolder } from '../support/processes.js';

test('a file is replaced behind its link, and keeps its mode', () => {
  const [file, link] = ['file', 'link'].map((name) => join(scratchFolder(), name));
  writeFileSync(file, 'old');
  chmodSync(file, 0o640);
  symlinkSync(file, link);
  replaceFile(link, 'new');
  expect([readFileSync(file, 'utf8'), statSync(file).mode & 0o777]).toEqual(['new', 0o640]);
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
});

test('a write that fails half way leaves the old file, and no draft', async () => {
  const folder = scratchFolder();
  const file = join(folder, 'file');
  await throughDraft(file, (draft) => writeFile(draft, 'old'));
  const failing = (draft) => writeFile(draft, 'half').then(() => Promise.reject(new Error('cut off')));
  await expect(throughDraft(file, failing)).rejects.toThrow('cut off');
  expect([readdirSync(folder), readFileSync(file, 'utf8')]).toEqual([['file'], 'old']);
});
