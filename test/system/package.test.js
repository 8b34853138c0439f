import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, mustRun, ROOT, run, scratchFolder, start, untilPrinted } from '../support/processes.js';
import { git } from '../support/shell.js';

const INSTALLING_MS = 600_000;
/** This checkout's own install has filled npm's cache. */
const FROM_CACHE = { npm_config_prefer_offline: 'true', npm_config_audit: 'false' };

/** The working tree as a new repository, so that what is tested is what would be committed. */
async function bareClone() {
  const folder = scratchFolder('clone');
  const { stdout } = await git(ROOT, 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const path of stdout.split('\0').filter((path) => path && existsSync(join(ROOT, path))))
    cpSync(join(ROOT, path), join(folder, path));
  await git(folder, 'init', '-q');
  await git(folder, 'add', '-A');
  await git(folder, 'commit', '-q', '-m', 'Add the whole product');
  return folder;
}

async function doesTheMainJob(program) {
  const options = { cwd: scratchFolder(), env: { MEMORY_HOME: scratchFolder('home'), MEMORY_PORT: '0' } };
  const memory = async (...args) => JSON.parse((await mustRun(program, [...args, '--json'], options)).stdout);
  try {
    const { id } = await memory('add', 'We chose PostgreSQL for the ledger because it needs ACID transactions');
    await memory('status', '--wait');
    expect(await memory('search', 'which database stores financial records')).toMatchObject({
      mode: 'hybrid',
      results: [{ id }],
    });
    expect((await memory('mcp', 'status')).tools).toContain('memory_write');
    expect((await mustRun(join(program, '../memx'), ['datasets', 'list'], options)).stdout).toContain('locomo');
  } finally {
    await memory('down');
  }
}

let clone;
beforeAll(async () => (clone = await bareClone()));

test(
  'on a bare clone, the demo installs, answers three questions with citations, and leaves nothing behind',
  async () => {
    const temporary = scratchFolder();
    const { stdout } = await mustRun('npm', ['run', 'demo'], { cwd: clone, env: { ...FROM_CACHE, TMPDIR: temporary } });
    const answers = stdout.split('$ memory query').slice(1);
    expect(answers).toEqual(Array(3).fill(expect.stringMatching(/^\[1\] docs\/\S+\.md:\d+/m)));
    expect(readdirSync(temporary).filter((name) => name.startsWith('memory-demo'))).toEqual([]);
    await eventually(async () => (await run('pgrep', ['-f', `${clone}/dist`])).code === 1);
    expect((await git(clone, 'status', '--porcelain')).stdout).toBe('');
  },
  INSTALLING_MS,
);

test('npm start serves until it is stopped', async () => {
  const home = scratchFolder('home');
  const npm = start('npm', ['start'], { cwd: clone, env: { MEMORY_HOME: home, MEMORY_PORT: '0' } });
  await untilPrinted(npm, 'stdout', /running at/);
  const { url, pid } = JSON.parse(readFileSync(join(home, 'server.json')));
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  process.kill(pid, 'SIGINT');
  expect((await npm.ended).code).toBe(0);
});

test(
  'installed from npm pack, it does the main job',
  async () => {
    const prefix = scratchFolder('global');
    await mustRun('npm', ['pack', '--pack-destination', prefix], { cwd: clone });
    await mustRun('npm', ['install', '--global', join(prefix, readdirSync(prefix)[0])], {
      cwd: prefix,
      env: { ...FROM_CACHE, npm_config_prefix: prefix },
    });
    await doesTheMainJob(join(prefix, 'bin/memory'));
  },
  INSTALLING_MS,
);

test(
  'installed from a git URL, it does the main job',
  async () => {
    const cwd = scratchFolder('application');
    await mustRun('npm', ['init', '-y'], { cwd });
    await mustRun('npm', ['install', `git+file://${clone}`], { cwd, env: FROM_CACHE });
    await doesTheMainJob(join(cwd, 'node_modules/.bin/memory'));
  },
  INSTALLING_MS,
);
