import { existsSync, mkdirSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { mustRun, run } from './processes.js';

// Not under the home folder: as root, Postgres runs as another user, who must be able to read it.
const TOOLS = join(tmpdir(), `team-memory-test-tools-${userInfo().uid}`);

const onPath = (name, ...more) =>
  [...process.env.PATH.split(delimiter), ...more].map((folder) => join(folder, name)).find(existsSync);

/** The folder of a Postgres with pgvector: one that is installed, or else conda-forge's. */
export async function findPostgres() {
  const own = join(TOOLS, 'postgres');
  for (const pgConfig of [join(own, 'bin/pg_config'), onPath('pg_config')].filter((path) => path && existsSync(path))) {
    const [bin, share] = (await mustRun(pgConfig, ['--bindir', '--sharedir'])).stdout.split('\n');
    if (existsSync(join(bin, 'initdb')) && existsSync(join(share, 'extension/vector.control'))) return bin;
  }
  if (!onPath('micromamba')) throw new Error('there is no Postgres with pgvector, and no micromamba to install one');
  console.error('Installing Postgres and pgvector from conda-forge (once)…');
  await mustRun('micromamba', [
    'create',
    '-y',
    '-q',
    '-p',
    own,
    '-c',
    'conda-forge',
    'postgresql=18.6',
    'pgvector=0.8.1',
  ]);
  return join(own, 'bin');
}

/** An installed `temporal`, or else conda-forge's. */
export async function findTemporal() {
  const own = join(TOOLS, 'temporal');
  const found = onPath('temporal', join(own, 'bin'));
  if (found) return found;
  if (!onPath('micromamba')) throw new Error('there is no temporal, and no micromamba to install it');
  console.error('Installing Temporal from conda-forge (once)…');
  await mustRun('micromamba', ['create', '-y', '-q', '-p', own, '-c', 'conda-forge', 'temporalio-cli=1.7.0']);
  return join(own, 'bin/temporal');
}

/** An installed nats-server, or else Debian's, unpacked without installing it. */
export async function findNats() {
  const own = join(TOOLS, 'nats/usr/sbin/nats-server');
  const found = onPath('nats-server', '/usr/sbin', dirname(own));
  if (found) return found;
  if (!onPath('apt-get')) throw new Error('there is no nats-server, and no apt-get to fetch one');
  console.error("Fetching Debian's nats-server (once)…");
  const cwd = join(TOOLS, 'nats');
  mkdirSync(cwd, { recursive: true });
  // Only root can update the lists; for anyone else those that are there must do.
  await run('apt-get', ['update', '-qq']);
  await mustRun('apt-get', ['download', '-qq', 'nats-server'], { cwd });
  await mustRun('dpkg-deb', ['-x', (await readdir(cwd)).find((name) => name.endsWith('.deb')), '.'], { cwd });
  return own;
}

/** An installed Chromium, or else Debian's, which only root can install. */
export async function findChromium() {
  const find = () => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => onPath(name)).find(Boolean);
  if (find()) return find();
  if (!onPath('apt-get') || process.getuid() !== 0) throw new Error('there is no chromium on the PATH; install it');
  console.error("Installing Debian's Chromium (once)…");
  await run('apt-get', ['update', '-qq']);
  const options = ['-y', '-qq', '--no-install-recommends', '-o', 'Dpkg::Options::=--force-unsafe-io'];
  await mustRun('apt-get', ['install', ...options, 'chromium'], { env: { DEBIAN_FRONTEND: 'noninteractive' } });
  return find();
}
