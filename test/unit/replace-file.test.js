import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { replaceFile, writeViaTempFile } from '#contracts/replace-file';
import { run, scratchFolder } from '../support/processes.js';

describe('a file that is replaced through a link', () => {
  let file, link;

  beforeAll(() => {
    [file, link] = ['file', 'link'].map((name) => join(scratchFolder(), name));
    writeFileSync(file, 'old');
    chmodSync(file, 0o640);
    symlinkSync(file, link);
    replaceFile(link, 'new');
  });

  test('gets the new content', () => {
    expect(readFileSync(file, 'utf8')).toBe('new');
  });

  test('keeps its mode', () => {
    expect(statSync(file).mode & 0o777).toBe(0o640);
  });

  test('keeps its link', () => {
    expect(lstatSync(link).isSymbolicLink()).toBe(true);
  });
});

test('a write that fails half way leaves the folder as it was', async () => {
  const folder = scratchFolder();
  const file = join(folder, 'file');
  await writeViaTempFile(file, (draft) => writeFile(draft, 'old'));
  const failing = (draft) => writeFile(draft, 'half').then(() => Promise.reject(new Error('cut off')));
  await expect(writeViaTempFile(file, failing)).rejects.toThrow('cut off');
  expect(readdirSync(folder)).toEqual(['file']);
  expect(readFileSync(file, 'utf8')).toBe('old');
});

test('a read-only file stays read-only when it is replaced', () => {
  const file = join(scratchFolder(), 'file');
  writeFileSync(file, 'old', { mode: 0o444 });
  replaceFile(file, 'new');
  expect(readFileSync(file, 'utf8')).toBe('new');
  expect(statSync(file).mode & 0o777).toBe(0o444);
});

test('a file stays as it was if only part of its new content fits', async () => {
  const [folder, script] = [scratchFolder(), join(scratchFolder(), 'replace.cjs')];
  const file = join(folder, 'file');
  writeFileSync(file, 'old');
  const contents = `require('#contracts/replace-file').replaceFile(process.argv[2], 'x'.repeat(100_000));`;
  buildSync({ stdin: { contents, resolveDir: import.meta.dirname }, bundle: true, platform: 'node', outfile: script });

  // A limit on file size cuts a write short, as a full disk does.
  const { stderr } = await run('sh', ['-c', 'ulimit -f 8; exec "$@"', 'sh', process.execPath, script, file]);

  expect(readFileSync(file, 'utf8')).toBe('old');
  expect(readdirSync(folder)).toEqual(['file']);
  expect(stderr).toContain('EFBIG');
});
