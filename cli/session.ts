import { CommanderError } from 'commander';
import type { Client } from '#contracts/client';
import { diskFull, isDiskFull } from '#contracts/disk-full';
import { ERROR_KINDS, messageOf, ProblemError, type ErrorCode } from '#contracts/errors';
import {
  DEFAULT_PROJECT,
  orInUserModel,
  parseProjectReference,
  referenceToRemote,
  USER_MODEL,
} from '#contracts/project-reference';
import type { Warning } from '#contracts';
import { repositories } from './agents/repositories.ts';
import { connect, type Connection } from './connection/connect.ts';
import { exitCodeOf, usageError } from './exit-codes.ts';
import { checkoutName } from './projects/checkout-name.ts';
import { warn } from './render/notes.ts';
import { counted, plain } from './render/terminal.ts';

export interface GlobalOptions {
  project?: string;
  user?: boolean;
  json?: boolean;
}

/** Holds the state of one command: its common options, its server, its project and its output format. */
export class Session {
  exitCode = 0;
  /** Why the command failed, if it did. */
  failure?: ErrorCode;
  hasPrinted = false;
  /**
   * A command that starts a server in this process sets this, since a failed start may leave handles that keep the
   * process alive.
   */
  exitsOnFailure = false;
  options: GlobalOptions;
  private readonly names = new Map<string, Promise<string | null>>();
  private connecting?: Promise<Connection>;

  constructor(
    readonly args: string[],
    private readonly repl?: GlobalOptions,
  ) {
    this.options = { ...repl };
  }

  get inRepl(): boolean {
    return !!this.repl;
  }

  /** Prints any failure, and returns the exit code. */
  async run(command: () => Promise<unknown>): Promise<number> {
    try {
      await command();
      return this.exitCode;
    } catch (error) {
      if (error instanceof CommanderError && error.exitCode === 0) return 0;
      const { problem } = asProblem(error);
      this.failure = problem.code;
      // Commander has already printed its own error.
      if (!(error instanceof CommanderError)) warn(plain(problem.detail), 'error');
      if (this.wantsJson() && !this.hasPrinted) this.printJson({ error: problem });
      if (this.exitsOnFailure) process.exit(exitCodeOf(problem.code));
      return exitCodeOf(problem.code);
    }
  }

  useOptions({ project, user, json }: GlobalOptions): void {
    if (user && project !== undefined) throw usageError('Give --user or --project, not both.');
    this.options = {
      project: user ? USER_MODEL : (project ?? this.repl?.project),
      json: json ?? this.repl?.json ?? false,
    };
  }

  /** This also works before the options are parsed, since parsing may be what fails. */
  wantsJson(): boolean {
    return (
      this.options.json ??
      this.args.slice(0, this.args.includes('--') ? this.args.indexOf('--') : undefined).includes('--json')
    );
  }

  refuseInRepl(what: string): void {
    if (this.repl) throw usageError(`Run ${what} from your shell, not from this prompt.`);
  }

  connection(): Promise<Connection> {
    return (this.connecting ??= connect());
  }

  async client(): Promise<Client> {
    return (await this.connection()).client;
  }

  namedProject(): string | undefined {
    return this.options.project ?? (process.env.MEMORY_PROJECT || undefined);
  }

  async project(folder = process.cwd()): Promise<string> {
    const named = this.namedProject();
    if (named !== undefined) {
      parseProjectReference(named);
      return named;
    }
    const remote = await this.checkoutName(folder);
    return remote ? (repositories()[remote]?.project ?? referenceToRemote(remote)) : DEFAULT_PROJECT;
  }

  /** Returns null outside git. The result is cached, so that a warning about a changed remote is printed once. */
  checkoutName(folder = process.cwd()): Promise<string | null> {
    const name =
      this.names.get(folder) ??
      checkoutName(
        folder,
        async (request) => request(await this.client()),
        (message) => warn(plain(message)),
      );
    this.names.set(folder, name);
    return name;
  }

  async open(): Promise<{ client: Client; project: string }> {
    const project = await this.project();
    return { client: await this.client(), project };
  }

  async withMemory<Result>(work: (client: Client, project: string) => Promise<Result>): Promise<Result> {
    const { client, project } = await this.open();
    return orInUserModel(work(client, project), (userModel) => work(client, userModel));
  }

  /** Prints the value with --json. Otherwise it prints the text, and the number of secrets that the server redacted. */
  print(value: unknown, text: () => string): void {
    if (this.wantsJson()) return this.printJson(value);
    const output = text();
    if (output) process.stdout.write(`${output}\n`);
    const redactions = (value as { redactions?: number } | null)?.redactions;
    if (redactions) process.stdout.write(`Redacted ${counted(redactions, 'secret')}.\n`);
    this.hasPrinted = true;
  }

  printJson(value: unknown): void {
    process.stdout.write(`${JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined)}\n`);
    this.hasPrinted = true;
  }

  warnOf(warnings: Warning[]): void {
    for (const { message } of warnings) warn(plain(message));
  }
}

function asProblem(error: unknown): ProblemError {
  if (error instanceof CommanderError) return usageError(error.message.replace(/^error: /, ''));
  if (isDiskFull(error)) return diskFull();
  // The error is recognised by its code, since the server's bundle has its own copy of the class.
  const code =
    error instanceof Error && 'code' in error && Object.hasOwn(ERROR_KINDS, String(error.code))
      ? (error.code as ErrorCode)
      : 'internal';
  return new ProblemError(code, messageOf(error));
}
