import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const ROOT = resolve(fileURLToPath(import.meta.url), '../../..');
export const CLI = join(ROOT, 'dist/cli/memory.js');

/** Makes a folder inside the run's scratch folder, which the teardown removes. */
export function scratchFolder(name = 'scratch') {
  return mkdtempSync(join(process.env.TEST_SCRATCH ?? tmpdir(), `${name}-`));
}

let agentsFolder;

/** Gives this process's environment without the developer's own settings, servers or git identity. */
export function cleanEnvironment(extra = {}) {
  const isOwn = (name) =>
    /^(MEMORY_(?!MODEL_CACHE)|DEEPSEEK_|CLAUDE_\w*SESSION_ID|CODEX_(THREAD|SESSION)_ID|DATABASE_URL|NATS_URL|TEMPORAL_|GIT_(?!SSL)|FORCE_COLOR|npm_(?!config_(registry|cache)))/.test(
      name,
    );
  const inherited = Object.entries(process.env).filter(([name]) => !isOwn(name));
  // Set-up writes to the user's settings of Claude Code, and a watcher reads every agent's transcripts.
  const agents = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'GEMINI_CLI_HOME', 'XDG_DATA_HOME'].map((name) => [
    name,
    extra.HOME ? undefined : join((agentsFolder ??= scratchFolder('agents')), name),
  ]);
  return { ...Object.fromEntries([...inherited, ...agents]), GIT_CONFIG_GLOBAL: '/dev/null', ...extra };
}

export function start(command, args, { env, ...options } = {}) {
  const child = spawn(command, args, { env: cleanEnvironment(env), ...options });
  child.output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (child.output[stream] += text));
  child.stdin.on('error', () => {});
  child.ended = once(child, 'close').then(([code]) => ({ code, ...child.output }));
  return child;
}

export function run(command, args, { input = '', ...options } = {}) {
  const child = start(command, args, options);
  child.stdin.end(input);
  return child.ended;
}

export async function mustRun(command, args, options) {
  const result = await run(command, args, options);
  if (result.code !== 0)
    throw new Error(`${command} ${args.join(' ')} exited with ${result.code}:\n${result.stdout}${result.stderr}`);
  return result;
}

export async function stop(child, signal = 'SIGTERM') {
  child.kill(signal);
  return child.ended;
}

export const isAlive = async (pid) => /^[^Z]/.test((await run('ps', ['-o', 'stat=', '-p', pid])).stdout.trim());

/** Gives the first truthy result of `check`. It asks ever more rarely, to leave the cores to what it waits for. */
export async function eventually(check, what = check.toString()) {
  const began = Date.now();
  for (let waited = 0; waited < 120_000; waited = Date.now() - began) {
    const result = await check();
    if (result) return result;
    await sleep(Math.min(25 + waited / 8, 500));
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export async function untilPrinted(child, stream, pattern) {
  return eventually(() => {
    const match = pattern.exec(child.output[stream]);
    if (!match && child.exitCode !== null)
      throw new Error(`${child.spawnargs.join(' ')} ended:\n${child.output.stderr}`);
    return match;
  }, String(pattern));
}

export const untilAnswering = (url) =>
  eventually(
    () =>
      fetch(url).then(
        ({ ok }) => ok,
        () => false,
      ),
    url,
  );

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}
