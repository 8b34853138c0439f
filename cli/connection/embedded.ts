import { spawn, type ChildProcess } from 'node:child_process';
import { accessSync, constants, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { diskFull, isDiskFull } from '#contracts/disk-full';
import { HOME_FILES, type ServerEntry, type ServerInfo } from '#contracts/embedded';
import { hasCode, messageOf, ProblemError, type ErrorCode } from '#contracts/errors';
import { isOlderVersion, VERSION } from '#contracts/version';
import { isAlive } from '../processes.ts';
import { clearProgress, note, progress, warn } from '../render/notes.ts';
import { homeFolder, readHomeFile } from './home.ts';
import { send } from './http.ts';

const TIMEOUT_MS = 120_000;
const HEALTH_MS = 5000;
const POLL_MS = 50;
/** This variable tells a detached server that a command started it on demand. */
const ON_DEMAND = 'MEMORY_STARTED_ON_DEMAND';
/**
 * Without these settings, glibc keeps the 100 MB that compiling Postgres took, and V8 lets its heap grow to four times
 * what is in use.
 */
const LOW_MEMORY = {
  environment: { MALLOC_TRIM_THRESHOLD_: '131072' },
  flags: ['--max-semi-space-size=8', '--heap-growing-percent=30'],
};

const IN_A_SANDBOX = "In an agent's sandbox, use the MCP tools, such as memory_search.";

/** What a detached server tells the command that started it. */
type StartMessage =
  { progress: string } | { warning: string } | { ready: ServerInfo } | { code: ErrorCode; failure: string };

/** The server is another bundle, found by its path, so that no command but `up` and `serve` pays for loading it. */
export async function loadServer(): Promise<ServerEntry> {
  return (await import(new URL('../server/main.js', import.meta.url).href)) as ServerEntry;
}

export async function runningServer(): Promise<ServerInfo | undefined> {
  const info = readHomeFile<ServerInfo>(HOME_FILES.serverInfo);
  if (!info?.pid) return undefined;
  // The server is asked for its pid, since a sandbox has its own process ids, and after a crash another program may
  // have the port.
  const health = await send(info.url, { method: 'GET', path: '/healthz' }, undefined, HEALTH_MS).catch(() => undefined);
  return health?.body.includes(`"pid":${info.pid}}`) ? info : undefined;
}

/** Returns the running server, or starts one in the background if none runs or it is an older version. */
export async function ensureServer({ port, onDemand }: { port?: number; onDemand: boolean }): Promise<ServerInfo> {
  const running = await runningServer();
  if (running && !isOlderVersion(running.version ?? '0', VERSION)) return running;
  if (isHomeReadOnly())
    return (
      running ??
      Promise.reject(
        new ProblemError(
          'unavailable',
          `The server cannot be reached or started from here, since ${homeFolder()} is read-only. ${IN_A_SANDBOX}`,
        ),
      )
    );
  if (!running) return startDetached(port, onDemand);
  note(`Replacing the server, version ${running.version}, by version ${VERSION}.`);
  return restartServer(running);
}

function isHomeReadOnly(): boolean {
  const home = homeFolder();
  try {
    accessSync(existsSync(home) ? home : dirname(home), constants.W_OK);
    return false;
  } catch (error) {
    return hasCode(error, 'EROFS') || hasCode(error, 'EPERM');
  }
}

export async function restartServer(server: ServerInfo): Promise<ServerInfo> {
  await stopServer(server);
  return startDetached(Number(new URL(server.url).port), server.onDemand);
}

/** Stops an on-demand server while `work` has the store to itself, and starts it again afterwards. */
export async function whileStopped<Result>(work: () => Promise<Result>): Promise<Result> {
  const server = await runningServer();
  if (!server) return work();
  // A server that the user started cannot be restarted from here, since its environment and its supervisor are unknown.
  if (!server.onDemand)
    throw new ProblemError(
      'conflict',
      'The server was started with "memory up". Stop it with "memory down", run this again, and start it as before.',
    );
  progress('Stopping the server meanwhile…');
  await stopServer(server);
  try {
    return await work();
  } finally {
    await startDetached(Number(new URL(server.url).port), server.onDemand);
  }
}

export async function stopServer({ pid }: ServerInfo): Promise<void> {
  if (!isAlive(pid) && (await runningServer())?.pid === pid)
    throw new ProblemError('unavailable', 'The server runs outside this sandbox. Stop it from your own shell.');
  if (isAlive(pid)) process.kill(pid, 'SIGTERM');
  let deadline = Date.now() + TIMEOUT_MS;
  const hasLeft = (): boolean => readHomeFile<ServerInfo>(HOME_FILES.serverInfo)?.pid !== pid;
  while (isAlive(pid) && Date.now() < deadline) {
    // The server removes its file last, so that marks its end. In a container that reaps no orphans, its pid never
    // goes.
    if (hasLeft()) deadline = Math.min(deadline, Date.now() + 1000);
    await sleep(POLL_MS);
  }
  if (isAlive(pid) && !hasLeft())
    throw new ProblemError(
      'unavailable',
      `The server does not stop. End process ${pid} yourself; nothing that it acknowledged is lost.`,
    );
}

/** Makes this process the server, unless another process is the server or starts first. */
export async function serveHere(port: number | undefined): Promise<ServerInfo> {
  const tell = (message: StartMessage): Promise<unknown> =>
    new Promise((resolve) => (process.connected ? process.send?.(message, resolve) : resolve(undefined)));
  const onProgress = (step: string): void => {
    progress(`${step}…`);
    void tell({ progress: step });
  };
  const onWarning = (warning: string): void => {
    warn(warning);
    void tell({ warning });
  };
  try {
    const server = await takeOrFindServer({ port, onProgress, onWarning });
    clearProgress();
    await tell({ ready: server });
    return server;
  } catch (error) {
    const failure = messageOf(isDiskFull(error) ? diskFull() : error);
    await tell({ code: hasCode(error, 'invalid_input') ? 'invalid_input' : 'unavailable', failure });
    throw error;
  }
}

async function takeOrFindServer(
  options: Omit<Parameters<ServerEntry['startEmbedded']>[0], 'home' | 'onDemand'>,
): Promise<ServerInfo> {
  const home = homeFolder();
  for (const deadline = Date.now() + TIMEOUT_MS; Date.now() < deadline; await sleep(POLL_MS * 2)) {
    const server =
      (await runningServer()) ??
      (await (await loadServer()).startEmbedded({ ...options, home, onDemand: !!process.env[ON_DEMAND] }));
    if (server) return server;
  }
  throw new ProblemError(
    'unavailable',
    `Another process holds ${home} but does not answer. ${IN_A_SANDBOX} Otherwise look at ${join(home, HOME_FILES.log)}, and end that process.`,
  );
}

/** Starts the server without waiting for it to be ready. */
export function launchServer(): void {
  spawnServer(undefined, true, 'ignore')
    .on('error', () => undefined)
    .unref();
}

/** This uses Node's own API because it is part of the hook's bundle, where loading execa would cost 8 ms. */
function spawnServer(port: number | undefined, onDemand: boolean, channel: 'ipc' | 'ignore'): ChildProcess {
  const script = fileURLToPath(new URL('memory.js', import.meta.url));
  return spawn(
    process.execPath,
    [...LOW_MEMORY.flags, script, 'up', ...(port === undefined ? [] : ['--port', String(port)])],
    {
      detached: true,
      windowsHide: true,
      stdio: ['ignore', 'ignore', 'ignore', channel],
      env: { ...LOW_MEMORY.environment, ...process.env, MEMORY_HOME: homeFolder(), [ON_DEMAND]: onDemand ? '1' : '' },
    },
  );
}

async function startDetached(port: number | undefined, onDemand: boolean): Promise<ServerInfo> {
  progress('Starting the memory server…');
  const child = spawnServer(port, onDemand, 'ipc');
  try {
    return await new Promise<ServerInfo>((resolve, reject) => {
      child.on('error', reject).on('message', (message: StartMessage) => {
        if ('progress' in message) progress(`${message.progress}…`);
        else if ('warning' in message) warn(message.warning);
        else if ('ready' in message) resolve(message.ready);
        else reject(new ProblemError(message.code, message.failure));
      });
      child.on('disconnect', () =>
        reject(new ProblemError('unavailable', 'The server ended while it was starting. Run "memory up" to see why.')),
      );
    });
  } finally {
    clearProgress();
    if (child.connected) child.disconnect();
    child.unref();
  }
}
