import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { CLI, mustRun, run, scratchFolder } from './processes.js';

/** Loading extra certificates doubles Node's start-up time, and these commands reach only loopback. */
const NO_CERTIFICATES = { NODE_EXTRA_CA_CERTS: undefined };

/** Gives a function that runs the built CLI in this folder, with this environment. */
export function cliWith(env, cwd = scratchFolder()) {
  const memory = (args, options = {}) =>
    run(process.execPath, [CLI, ...args], { cwd, ...options, env: { ...NO_CERTIFICATES, ...env, ...options.env } });
  memory.json = async (args, options) => {
    const { code, stdout, stderr } = await memory([...args, '--json'], options);
    if (code !== 0) throw new Error(`memory ${args.join(' ')} exited with ${code}: ${stderr}`);
    return JSON.parse(stdout);
  };
  return Object.assign(memory, { env, cwd });
}

export function cliFor({ url, token }, env = {}, cwd = undefined) {
  return cliWith({ MEMORY_HOME: scratchFolder('home'), MEMORY_URL: url, MEMORY_TOKEN: token, ...env }, cwd);
}

export function writeFiles(folder, files) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

export const git = (cwd, ...args) =>
  mustRun('git', ['-c', 'user.name=Tester', '-c', 'user.email=tester@example.com', ...args], { cwd });

export async function createRepository({
  name = 'repository',
  remote,
  files = { 'README.md': 'Hello' },
  message = 'Start',
} = {}) {
  const folder = join(scratchFolder(), name);
  writeFiles(folder, files);
  await git(folder, 'init', '-q', '-b', 'main');
  if (remote) await git(folder, 'remote', 'add', 'origin', remote);
  await git(folder, 'add', '-A');
  await git(folder, 'commit', '-q', '-m', message);
  return folder;
}
