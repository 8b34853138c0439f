import { anyOf } from './signs.ts';

// Where a CI service says that a command began, and how it ended.

const BEGINS = /^(?:\$ |##\[group\]Run |##\[section\]Starting: )(.+)/;
/** The command that it quotes may have several lines. */
const QUOTE = /^The command "(.*?)(?:" (?:failed|exited) .{0,60})?$/;
const QUOTE_END = /" (?:(?:failed and )?exited with (\d+)|failed\. Retrying|failed \d+ times).{0,40}$/;
const LONGEST_QUOTE = 200;
const FAILED = anyOf(
  /^##\[error\](?:Process completed with exit code|.{0,40} exited with code|The process .* failed with exit code)|^ERROR: Job failed|^Exited with code /,
  /^ERROR: script returned exit code|^Build step .* marked build as failure|^.{0,3}Error: The command exited with status|^Command exited with code [1-9]/,
);
/** The service itself ended the job, and the line says why. */
export const STOPPED = anyOf(
  /^No output has been received in the last|^The job exceeded the maximum|^The log length has exceeded|^Too long with no output/,
  /^##\[error\](?:The operation was canceled|The runner has received a shutdown|.{0,200}(?:exceeded the maximum execution time|has timed out after))/,
);
const CLEAN_UP = /^Post job cleanup\.|^Cleaning up orphan processes|^Done\. Your build exited/;
const MOST_STEPS = 2000;

export interface Step {
  command: string | null;
  startLine: number;
  /** The line that tells how it ended. */
  endLine: number;
  hasFailed: boolean;
}

/** Is given the lines in order. */
export class StepReader {
  readonly #steps: Step[] = [];
  #begun: { command: string; line: number; isCertain: boolean }[] = [];
  #quote: { command: string; line: number } | undefined;
  #annotated = 0;
  #isInScript = false;

  /** True for a line that is the service's own, and no command's output. */
  read(text: string, line: number): boolean {
    const command = BEGINS.exec(text)?.[1];
    if (command) {
      // Yarn prints "$ " too, so that alone does not end the step before.
      const isCertain = text.startsWith('#');
      if (isCertain) this.#close();
      this.#isInScript = text.startsWith('##[group]');
      if (this.#begun.length < MOST_STEPS) this.#begun.push({ command, line, isCertain });
      return true;
    }
    // Actions shows a step's script and variables before its output.
    if (this.#isInScript && text === '##[endgroup]') {
      this.#begun.at(-1)!.line = line;
      this.#isInScript = false;
    }
    const quoted = QUOTE.exec(text)?.[1];
    if (quoted !== undefined) this.#quote = { command: quoted, line };
    const quote = this.#quote;
    const end = quote && line - quote.line < LONGEST_QUOTE && QUOTE_END.exec(text);
    if (end) {
      if (end[1]) this.#end(quote.line, end[1] !== '0', quote.command);
      this.#quote = undefined;
    } else if (FAILED.test(text)) this.#end(line, true);
    else if (CLEAN_UP.test(text)) this.#close();
    else {
      if (STOPPED.test(text)) this.#end(line, true);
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
    if (this.#steps.length < MOST_STEPS)
      this.#steps.push({ command: named ?? begun?.command ?? null, startLine, endLine, hasFailed });
    [this.#begun, this.#annotated, this.#isInScript] = [[], 0, false];
  }
}
