import { existsSync, mkdirSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { tmpdir, userInfo } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { mustRun, run } from './processes.js';

// The tools stay out of the home folder, because root runs Postgres as another user, who must be able to read them.
export const TOOLS = join(tmpdir(), `team-memory-test-tools-${userInfo().uid}`);

export const onPath = (name, ...more) =>
  [...process.env.PATH.split(delimiter), ...more].map((folder) => join(folder, name)).find(existsSync);

/** Gives the folder of a Postgres with pgvector, and installs conda-forge's if there is none. */
export async function findPostgres() {
  const own = join(TOOLS, 'postgres');
  for (const pgConfig of [join(own, 'bin/pg_config'), onPath('pg_config')].filter((path) => path && existsSync(path))) {
    const [bin, share] = (await mustRun(pgConfig, ['--bindir', '--sharedir'])).stdout.split('\n');
    if (existsSync(join(bin, 'initdb')) && existsSync(join(share, 'extension/vector.control'))) return bin;
  }
  return installFromConda('postgres', 'postgresql=18.6', 'pgvector=0.8.1');
}

async function installFromConda(name, ...packages) {
  if (!onPath('micromamba')) throw new Error(`there is no ${name}, and no micromamba to install it`);
  process.stderr.write(`Installing ${packages.join(' and ')} from conda-forge (once)…\n`);
  await mustRun('micromamba', ['create', '-y', '-q', '-p', join(TOOLS, name), '-c', 'conda-forge', ...packages]);
  return join(TOOLS, name, 'bin');
}

const CONDA_PACKAGES = {
  temporal: 'temporalio-cli=1.7.0',
  helm: 'kubernetes-helm=4.2.0',
  'kube-apiserver': 'kubernetes-server=1.34.3',
  etcd: 'etcd=3.4.16',
  'docker-compose': 'docker-compose=5.5.1',
  actionlint: 'actionlint=1.7.12',
  strace: 'strace',
  tmux: 'tmux',
  bwrap: 'bubblewrap=0.11.1',
};

/** Gives the path of a program, and installs conda-forge's build if it is missing. */
export async function findProgram(name) {
  const found = [join(TOOLS, name, 'bin', name), onPath(name)].find((path) => path && existsSync(path));
  return found ?? join(await installFromConda(name, CONDA_PACKAGES[name]), name);
}

/** Lets this process and its children find bubblewrap. macOS has a sandbox of its own. */
export async function putSandboxOnPath() {
  if (process.platform === 'linux' && !onPath('bwrap'))
    process.env.PATH += delimiter + dirname(await findProgram('bwrap'));
}

/** Gives the path of nats-server. If it is missing, Debian's package is unpacked without being installed. */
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

/** Gives the path of Chromium. If it is missing, Debian's package is installed, which needs root. */
export async function findChromium() {
  const find = () => ['chromium', 'chromium-browser', 'google-chrome'].map((name) => onPath(name)).find(Boolean);
  if (find()) return find();
  if (!onPath('apt-get') || process.getuid() !== 0) throw new Error('there is no chromium on the PATH; install it');
  process.stderr.write("Installing Debian's Chromium (once)…\n");
  await run('apt-get', ['update', '-qq']);
  const options = ['-y', '-qq', '--no-install-recommends', '-o', 'Dpkg::Options::=--force-unsafe-io'];
  await mustRun('apt-get', ['install', ...options, 'chromium'], { env: { DEBIAN_FRONTEND: 'noninteractive' } });
  return find();
}

/** Each coding agent that the tests drive has a pinned package, and a path to its program. */
const AGENT_PACKAGES = {
  claude: ['@anthropic-ai/claude-code@2.1.328', `@anthropic-ai/claude-code-${process.platform}-${process.arch}/claude`],
  codex: ['@openai/codex@0.169.0', '@openai/codex/bin/codex.js'],
  gemini: ['@google/gemini-cli@0.61.0', '.bin/gemini'],
  opencode: ['opencode-ai@1.18.33', `opencode-${process.platform}-${process.arch}/bin/opencode`],
};

/** Gives the tests' own pinned copy of an agent, and never the one that the developer is signed in to. */
export async function findAgent(name) {
  const [pinned, program] = AGENT_PACKAGES[name];
  const folder = join(TOOLS, `${name}-${pinned.split('@').at(-1)}`);
  const path = join(folder, 'node_modules', program);
  if (existsSync(path)) return path;
  process.stderr.write(`Installing ${pinned} (once)…\n`);
  await mustRun('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund', '--ignore-scripts', pinned]);
  return path;
}
