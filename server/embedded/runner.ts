import { once } from 'node:events';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa, type ResultPromise } from 'execa';
import { messageOf, ProblemError } from '#contracts';
import { HOME_FILES } from '#contracts/embedded';
import type { Config } from '#platform/config';
import { RunnerHost } from '#platform/runner-host';
import { SETTING_NAMES } from '#platform/settings';
import type { TemporalServer } from '#platform/temporal-server';
import { Sandbox } from '../../services/runner/sandbox/sandbox.ts';
import { environmentOf } from '../home.ts';

/** This path is relative to the server's bundle. */
const CLI = fileURLToPath(new URL('../cli/memory.js', import.meta.url));
const RUNNER_SETTING = /^MEMORY_(?:RUNNER|TEMPORAL_TASK_QUEUE)/;
const WHERE = `in the home's ${HOME_FILES.settings}; then restart with "memory down".`;

/** Starts the runner as a child process with the first job. It gets only its own settings, and none of the server's. */
export class EmbeddedRunner extends RunnerHost {
  gatewayUrl?: string;
  private starting?: Promise<void>;
  private child?: ResultPromise;
  /** The server opens a sandbox only to test it, so that a run is refused before anybody is asked to approve it. */
  private sandbox?: Sandbox;

  constructor(
    private readonly config: Config,
    private readonly temporal: TemporalServer,
  ) {
    super();
  }

  unavailableReason(): string | undefined {
    const { settings, home } = this.config;
    if (!settings.MEMORY_RUNNER)
      return `No runner is configured. Set MEMORY_RUNNER to claude, codex or a command ${WHERE}`;
    try {
      if (this.isConfined) this.sandbox ??= Sandbox.open([home], settings, environmentOf(home));
      return undefined;
    } catch (error) {
      return `${messageOf(error)} Settings go ${WHERE}`;
    }
  }

  /** The runner is confined unless the user opts out, since it runs beside their tokens. */
  private get isConfined(): boolean {
    return this.config.settings.MEMORY_RUNNER_SANDBOX ?? true;
  }

  reach(): Promise<void> {
    return (this.starting ??= this.start().catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    }));
  }

  async stop(): Promise<void> {
    if (this.child?.kill()) await this.child;
  }

  private async start(): Promise<void> {
    const { home } = this.config;
    const { address } = await this.temporal.reach();
    const inherited = Object.entries(environmentOf(home)).filter(
      ([name]) => RUNNER_SETTING.test(name) || !(name.startsWith('MEMORY_') || SETTING_NAMES.includes(name)),
    );
    const own = {
      MEMORY_HOME: join(home, 'runner'),
      MEMORY_URL: this.gatewayUrl,
      TEMPORAL_ADDRESS: address,
      MEMORY_RUNNER_SANDBOX: String(this.isConfined),
      MEMORY_RUNNER_SERVER_HOME: home,
    };
    const child = execa(process.execPath, [CLI, 'serve', '--service', 'runner'], {
      env: { ...Object.fromEntries(inherited), ...own },
      extendEnv: false,
      // The runner stops when this channel closes, which also happens if the server is killed.
      ipc: true,
      buffer: false,
      reject: false,
      // The runner has its own time limit for stopping.
      forceKillAfterDelay: false,
    });
    this.child = child;
    let errorText = '';
    child.stderr.on('data', (text: Buffer) => (errorText = text.toString().trim()));
    const ended = child.then(() => (this.child = this.starting = undefined));
    if (!(await Promise.race([once(child.stdout, 'data'), ended])))
      throw new ProblemError('unavailable', `The runner did not start: ${errorText.slice(-300)}`);
  }
}
