// Reads where a CI service says that a command began, and how it ended.
import { anyOf } from '#contracts/patterns';

/**
 * Captures the command of `$ make` (Travis, GitLab), `##[group]Run make` (Actions) or `##[section]Starting: make`
 * (Azure).
 */
const STEP_START = /^(?:\$ |##\[group\]Run |##\[section\]Starting: )(.+)/;
/** Travis ends a step with `The command "make" exited with 2.` The quoted command may span several lines. */
const QUOTE_START = /^The command "(.*?)(?:" (?:failed|exited) .{0,60})?$/;
/** Captures the exit code at the end of that sentence, unless Travis is going to retry. */
const QUOTE_END = /" (?:(?:failed and )?exited with (\d+)|failed\. Retrying|failed \d+ times).{0,40}$/;
const MAX_QUOTED_LINES = 200;

export const STEP_FAILED = anyOf([
  [
    'Actions and Azure',
    '##[error]Process completed with exit code 1.',
    /^##\[error\](?:Process completed with exit code|.{0,40} exited with code|The process .* failed with exit code)/,
  ],
  ['GitLab', 'ERROR: Job failed: exit code 1', /^ERROR: Job failed/],
  ['CircleCI', 'Exited with code exit status 1', /^Exited with code /],
  ['Jenkins', 'ERROR: script returned exit code 1', /^ERROR: script returned exit code/],
]);

/** The service itself ended the job, and the line says why. */
export const JOB_STOPPED = anyOf([
  ['Travis, after silence', 'No output has been received in the last 5m', /^No output has been received in the last/],
  [
    'Travis, at a limit',
    'The job exceeded the maximum time',
    /^The job exceeded the maximum|^The log length has exceeded/,
  ],
  ['CircleCI, after silence', 'Too long with no output', /^Too long with no output/],
  [
    'Actions, on being cancelled',
    '##[error]The operation was canceled.',
    /^##\[error\](?:The operation was canceled|The runner has received a shutdown)/,
  ],
  [
    'Actions, at a time limit',
    '##[error]The step has timed out after 5 minutes',
    /^##\[error\].{0,200}(?:exceeded the maximum execution time|has timed out after)/,
  ],
]);

/** Actions prints this after the job's last step. Errors that follow it are not the job's failure. */
const CLEAN_UP = 'Post job cleanup.';
const MAX_STEPS = 2000;

export interface Step {
  command: string | null;
  startLine: number;
  /** The line that says how the step ended. */
  endLine: number;
  hasFailed: boolean;
}

/** Divides a log into steps. Call `read` with each line in order, and then `finish`. */
export class StepReader {
  readonly #steps: Step[] = [];
  #begun: { command: string; line: number; isCertain: boolean }[] = [];
  #quote: { command: string; line: number } | undefined;
  #annotated = 0;
  #isInScript = false;

  /** Returns true if the CI service printed the line, and false if a command did. */
  read(text: string, line: number): boolean {
    const command = STEP_START.exec(text)?.[1];
    if (command) {
      // Yarn prints "$ " too, so that alone does not end the step before.
      const isCertain = text.startsWith('#');
      if (isCertain) this.#close();
      this.#isInScript = text.startsWith('##[group]');
      if (this.#begun.length < MAX_STEPS) this.#begun.push({ command, line, isCertain });
      return true;
    }
    // Actions shows a step's script and variables before its output.
    if (this.#isInScript && text === '##[endgroup]') {
      this.#begun.at(-1)!.line = line;
      this.#isInScript = false;
    }
    const quoted = QUOTE_START.exec(text)?.[1];
    if (quoted !== undefined) this.#quote = { command: quoted, line };
    const quote = this.#quote;
    const end = quote && line - quote.line < MAX_QUOTED_LINES && QUOTE_END.exec(text);
    if (end) {
      if (end[1]) this.#end(quote.line, end[1] !== '0', quote.command);
      this.#quote = undefined;
    } else if (STEP_FAILED.test(text)) this.#end(line, true);
    else if (text.startsWith(CLEAN_UP)) this.#close();
    else {
      if (JOB_STOPPED.test(text)) this.#end(line, true);
      else if (text.startsWith('##[error]')) this.#annotated = line;
      return false;
    }
    return true;
  }

  finish(): Step[] {
    this.#close();
    return this.#steps;
  }

  /** An action that fails gives no exit code, only an annotation. */
  #close(): void {
    if (this.#annotated) this.#end(this.#annotated, true);
  }

  #end(endLine: number, hasFailed: boolean, named?: string): void {
    const begun =
      this.#begun.findLast(({ command, isCertain }) => isCertain || command.trim() === named?.trim()) ??
      (named === undefined ? this.#begun.at(-1) : undefined);
    const startLine = begun?.line ?? (this.#steps.at(-1)?.endLine ?? 0) + 1;
    if (this.#steps.length < MAX_STEPS)
      this.#steps.push({ command: named ?? begun?.command ?? null, startLine, endLine, hasFailed });
    [this.#begun, this.#annotated, this.#isInScript] = [[], 0, false];
  }
}
