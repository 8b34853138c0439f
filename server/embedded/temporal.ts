import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Logger } from '@nestjs/common';
import { execa, type ResultPromise } from 'execa';
import { messageOf, ProblemError } from '#contracts';
import { TemporalServer, type TemporalTarget } from '#platform/temporal-server';
import { temporalProgram } from './temporal-program.ts';

const HOST = '127.0.0.1';
const RESTART_MS = 2000;
/** A failed install or start is tried again after this long. */
const FAILURE_KEPT_MS = 30_000;
/** This wrapper kills the program when its input closes, which also happens if this process is killed. */
const KILL_WITH_PARENT =
  'exec 3<&0; "$@" </dev/null & child=$!; (cat <&3; kill -9 $child) >/dev/null 2>&1 & wait $child';

/** Runs Temporal's development server as a child process, on a file in the home. It starts on first use. */
export class EmbeddedTemporal extends TemporalServer {
  private starting?: Promise<TemporalTarget>;
  private child?: ResultPromise;
  private failure?: { message: string; at: number };
  private readonly stopping = new AbortController();

  constructor(private readonly home: string) {
    super();
  }

  unavailableReason(): string | undefined {
    return this.failure && Date.now() - this.failure.at < FAILURE_KEPT_MS ? this.failure.message : undefined;
  }

  reach(): Promise<TemporalTarget> {
    return (this.starting ??= this.start().catch((error: unknown) => {
      const cause = messageOf(error).trim().split('\n').at(-1)?.slice(0, 300);
      const message = `Loops need Temporal, which could not be installed or started (${cause}). Install its CLI (https://docs.temporal.io/cli) so that "temporal" is on the PATH, and restart with "memory down".`;
      [this.starting, this.failure] = [undefined, { message, at: Date.now() }];
      throw new ProblemError('unavailable', message);
    }));
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    const { child } = this;
    if (!child) return;
    if (process.platform === 'win32') child.kill();
    else child.stdin?.end();
    await child;
  }

  private async start(): Promise<TemporalTarget> {
    const [program, port] = [await temporalProgram(this.home, this.stopping.signal), await freePort()];
    await this.launch(program, port);
    this.failure = undefined;
    void this.child?.then(() => this.relaunch(program, port));
    return { address: `${HOST}:${port}`, namespace: 'default' };
  }

  /** The port stays the same, so that the client and the worker find Temporal again. */
  private async relaunch(program: string, port: number): Promise<void> {
    for (await sleep(RESTART_MS); !this.stopping.signal.aborted; await sleep(RESTART_MS * 5)) {
      Logger.warn('Temporal has ended; starting it again', 'Temporal');
      if (
        await this.launch(program, port).then(
          () => true,
          () => false,
        )
      )
        return void this.child?.then(() => this.relaunch(program, port));
    }
  }

  private async launch(program: string, port: number): Promise<void> {
    this.stopping.signal.throwIfAborted();
    const args = [
      'server',
      'start-dev',
      '--headless',
      '--log-level',
      'error',
      '--ip',
      HOST,
      '--port',
      String(port),
      '--db-filename',
      join(this.home, 'temporal.db'),
    ];
    const [command, ...rest] =
      process.platform === 'win32'
        ? [program, ...args]
        : ['/bin/sh', '-c', KILL_WITH_PARENT, 'temporal', program, ...args];
    const child = execa(command, rest, {
      stdout: 'ignore',
      buffer: false,
      reject: false,
      // Its own process group keeps Ctrl-C from reaching it before the worker has stopped.
      detached: process.platform !== 'win32',
    });
    this.child = child;
    let errorText = '';
    child.stderr.on('data', (text: Buffer) => (errorText = text.toString()));
    void child.then(() => {
      if (this.child === child) this.child = undefined;
    });
    while (!(await isListening(port))) {
      if (this.child !== child) throw new Error(errorText || 'it ended at once');
      await sleep(100);
    }
  }
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

function isListening(port: number): Promise<boolean> {
  const socket = connect(port, HOST);
  return once(socket, 'connect').then(
    () => !!socket.destroy(),
    () => false,
  );
}
