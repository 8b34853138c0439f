import { join } from 'node:path';
import { Linter } from 'eslint';
import { readClusterSettings, readSettings } from '#platform/config';
import { importRules } from '../../scripts/import-rules.js';
import { ROOT, run } from '../support/processes.js';

test.each([
  ['contracts/a.js', '#platform/ids', false],
  ['platform/a.js', '../services/memory/a.ts', false],
  ['services/memory/a/b.js', '../../mcp-gateway/a.ts', false],
  ['cli/a.js', '../server/main.ts', false],
  ['cli/a.js', '#platform/config', false],
  ['services/memory/a/b.js', '../c/d.ts', true],
  ['services/memory/a.js', '#platform/config', true],
  ['cli/a.js', '#checkout/git', true],
  ['cli/a.js', '../services/evals/engine/a.ts', true],
  ['cli/a.js', '../services/evals/a.ts', false],
  ['services/evals/engine/a.js', '../a.ts', false],
])('%s may import %s: %s', (file, specifier, isAllowed) => {
  const config = { plugins: { layout: { rules: { imports: importRules } } }, rules: { 'layout/imports': 'error' } };
  const messages = new Linter({ cwd: ROOT }).verify(
    `import '${specifier}'; export * from '${specifier}'; import('${specifier}');`,
    config,
    join(ROOT, file),
  );
  expect(messages.map(({ messageId }) => messageId)).toEqual(isAllowed ? [] : ['crossed', 'crossed', 'crossed']);
});

describe('settings', () => {
  test('name every mistake at once, and never a value', () => {
    const read = () =>
      readSettings({ MEMORY_PORT: 'abc', MEMORY_ADMIN_TOKEN: 'short-secret', MEMORY_LOG_LEVEL: 'loud' });
    expect(read).toThrow(/MEMORY_PORT[^]*MEMORY_ADMIN_TOKEN[^]*MEMORY_LOG_LEVEL/);
    expect(read).not.toThrow(/short-secret/);
    expect(() => readSettings({ MEMORY_LLM_URL: 'http://localhost:1' })).toThrow(
      'MEMORY_LLM_MODEL: must be set along with MEMORY_LLM_URL',
    );
    expect(() => readClusterSettings({})).toThrow(/DATABASE_URL[^]*NATS_URL/);
  });

  test("take any letter case, an empty value for none, and leave another program's DATABASE_URL alone", () => {
    expect(readSettings({ MEMORY_LOG_LEVEL: 'DEBUG', MEMORY_PORT: '', DATABASE_URL: 'mysql://x' })).toMatchObject({
      MEMORY_LOG_LEVEL: 'debug',
    });
  });
});

test('the reference in the manual is what the code gives', async () => {
  expect(await run(process.execPath, ['scripts/reference.js', '--check'], { cwd: ROOT })).toMatchObject({
    code: 0,
    stderr: '',
  });
});
