import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readClusterSettings, readSettings } from '#platform/config';
import { ROOT, run, scratchFolder } from '../support/processes.js';
import { writeFiles } from '../support/shell.js';

describe("the linter's import rules", () => {
  const CASES = [
    ['contracts/a.ts', '#platform/ids', 'contracts'],
    ['platform/b.ts', '../services/memory/target.ts', 'platform'],
    ['services/memory/a/c.ts', '../../mcp-gateway/target.ts', 'services'],
    ['cli/d.ts', '../server/target.ts', 'cli'],
    ['cli/e.ts', '#platform/ids', 'cli'],
    ['cli/f.ts', '../services/evals/target.ts', 'cli'],
    ['services/evals/engine/g.ts', '../target.ts', 'evals-engine'],
    ['services/memory/a/h.ts', '../target.ts', undefined],
    ['services/memory/i.ts', '#platform/ids', undefined],
    ['cli/j.ts', '#checkout/git', undefined],
    ['cli/k.ts', '#engine/target', undefined],
    ['services/evals/l.ts', './engine/target.ts', undefined],
  ];
  const SPELLINGS = {
    type: (specifier) => `import type { A } from '${specifier}';`,
    export: (specifier) => `export * from '${specifier}';`,
    dynamic: (specifier) => `void import('${specifier}');`,
  };
  const spelt = (file, spelling) => file.replace('.ts', `-${spelling}.ts`);
  let violations;

  beforeAll(async () => {
    const folder = scratchFolder('layout');
    const folders = ['server', 'services/memory', 'services/mcp-gateway', 'services/evals', 'services/evals/engine'];
    const targets = ['platform/ids.ts', 'checkout/git.ts', ...folders.map((name) => `${name}/target.ts`)];
    const importers = CASES.flatMap(([file, specifier]) =>
      Object.entries(SPELLINGS).map(([spelling, code]) => [spelt(file, spelling), code(specifier)]),
    );
    writeFiles(folder, {
      ...Object.fromEntries([...targets.map((file) => [file, 'export type A = 1;']), ...importers]),
      'package.json': readFileSync(join(ROOT, 'package.json'), 'utf8'),
      'cli/one.ts': SPELLINGS.type('./other.ts'),
      'cli/other.ts': SPELLINGS.type('./one.ts'),
    });
    const options = ['--config', join(ROOT, '.dependency-cruiser.js'), '--output-type', 'json'];
    const { stdout } = await run(join(ROOT, 'node_modules/.bin/depcruise'), [...options, '.'], { cwd: folder });
    ({ violations } = JSON.parse(stdout).summary);
  }, 60_000);

  const ruleBrokenBy = (file) => violations.find(({ from }) => from === file)?.rule.name;

  test.each(CASES)('judge %s importing %s by the rule %s, however it is spelt', (file, _specifier, rule) => {
    for (const spelling of Object.keys(SPELLINGS)) expect(ruleBrokenBy(spelt(file, spelling))).toBe(rule);
  });

  test('refuse a circle of types', () => expect(ruleBrokenBy('cli/one.ts')).toBe('no-circles'));
});

describe('settings', () => {
  const read = () => readSettings({ MEMORY_PORT: 'abc', MEMORY_ADMIN_TOKEN: 'short-secret', MEMORY_LOG_LEVEL: 'loud' });

  test('name every mistake at once', () => {
    expect(read).toThrow(/MEMORY_PORT[^]*MEMORY_ADMIN_TOKEN[^]*MEMORY_LOG_LEVEL/);
  });

  test('never quote a mistaken value', () => {
    expect(read).not.toThrow(/short-secret/);
  });

  test("need a model's name along with its URL", () => {
    expect(() => readSettings({ MEMORY_LLM_URL: 'http://localhost:1' })).toThrow(
      'MEMORY_LLM_MODEL: must be set along with MEMORY_LLM_URL',
    );
  });

  test('need a database and a bus in a cluster', () => {
    expect(() => readClusterSettings({})).toThrow(/DATABASE_URL[^]*NATS_URL/);
  });

  test('take a value in any letter case', () => {
    expect(readSettings({ MEMORY_LOG_LEVEL: 'DEBUG' }).MEMORY_LOG_LEVEL).toBe('debug');
  });

  test('take an empty value for none', () => {
    expect(readSettings({ MEMORY_PORT: '' })).toEqual(readSettings({}));
  });

  test("leave another program's DATABASE_URL alone", () => {
    expect(() => readSettings({ DATABASE_URL: 'mysql://x' })).not.toThrow();
  });
});

test('the reference in the manual is what the code gives', async () => {
  expect(await run(process.execPath, ['scripts/reference.js', '--check'], { cwd: ROOT })).toMatchObject({
    code: 0,
    stderr: '',
  });
});
