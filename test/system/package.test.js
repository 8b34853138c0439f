import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { copyEmptyStore } from '../support/deployment.js';
import { mustRun, ROOT, scratchFolder, start, untilPrinted } from '../support/processes.js';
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

test('the demo answers three questions with citations, and leaves nothing behind', async () => {
  const temporary = scratchFolder();
  const { stdout } = await mustRun('npm', ['run', 'demo'], { cwd: ROOT, env: { TMPDIR: temporary } });
  const answers = stdout.split('$ memory query').slice(1);
  expect(answers).toEqual(Array(3).fill(expect.stringMatching(/^\[1\] docs\/\S+\.md:\d+/m)));
  expect(readdirSync(temporary).filter((name) => name.startsWith('memory-demo'))).toEqual([]);
});

test('npm start serves until it is stopped', async () => {
  const home = scratchFolder('home');
  copyEmptyStore(home);
  const npm = start('npm', ['start'], { cwd: ROOT, env: { MEMORY_HOME: home, MEMORY_PORT: '0' } });
  await untilPrinted(npm, 'stdout', /running at/);
  const { url, pid } = JSON.parse(readFileSync(join(home, 'server.json')));
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  process.kill(pid, 'SIGINT');
  expect((await npm.ended).code).toBe(0);
});

// npm builds a git URL into a tarball and installs that, so this covers both ways to install.
test(
  'packed from a git URL and installed, it does the main job',
  async () => {
    const prefix = scratchFolder('global');
    const options = { cwd: prefix, env: { ...FROM_CACHE, npm_config_prefix: prefix } };
    await mustRun('npm', ['pack', `git+file://${await bareClone()}`], options);
    await mustRun('npm', ['install', '--global', join(prefix, readdirSync(prefix)[0])], options);
    await doesTheMainJob(join(prefix, 'bin/memory'));
  },
  INSTALLING_MS,
);
