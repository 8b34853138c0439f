import { redactByPatterns } from '#contracts/secret-patterns';
import { shortened } from '../transcripts/shortened.ts';
import { fieldsOf, integerOf, stringOf, type Fields } from '../transcripts/values.ts';

const STATED_EXIT = /^(?:Exit code:?|Process exited with code) (-?\d+)\r?$/m;
/** Enough to take a command for failed where its agent gives no exit code. */
const ERROR_HEADING =
  /^\W{0,4}(?:\w*(?:error|exception)(?:\[\w+\])?:|fatal:|panic:|fail(?:ed)?\b|npm err|traceback \()|: error\b|command not found/im;
const ERROR_WORD =
  /error|exception|fail|fatal|panic|cannot|can't|could not|unable|denied|refused|not found|no such|timed out/i;
const READ = 20_000;
const LINES = 3;
const LINE_LENGTH = 200;

/** What to search for after a shell command: the command, and the lines that say what went wrong. Nothing if it worked. */
export function failureQuery(command: string, event: Fields): string | undefined {
  const response = fieldsOf(event.tool_response);
  const whole = [event.error, event.tool_response, response.output, response.stdout, response.stderr]
    .map(stringOf)
    .join('\n');
  // eslint-disable-next-line no-control-regex -- colour codes
  const output = edgesOf(whole, READ).replace(/\x1b\[[\d;]*m/g, '');
  if (event.is_interrupt === true || !hasFailed(event, output)) return undefined;

  // Redacted before lines are picked, since one line of a key is not recognised.
  const lines = [...new Set(linesOf(output.replace(STATED_EXIT, '')))].filter(Boolean);
  const telling = [ERROR_HEADING, ERROR_WORD]
    .map((sign) => lines.filter((line) => sign.test(line)))
    .find((found) => found.length > 0);
  return [linesOf(command.slice(0, READ))[0], ...(telling?.slice(0, LINES) ?? lines.slice(-LINES))].join('\n');
}

function hasFailed(event: Fields, output: string): boolean {
  if (event.hook_event_name === 'PostToolUseFailure') return true;
  const response = fieldsOf(event.tool_response);
  const exitCode = integerOf(response.exit_code ?? response.exitCode ?? fieldsOf(response.metadata).exit_code);
  if (exitCode !== undefined) return exitCode !== 0;
  // Claude Code's response is an object, and comes only after success.
  if (typeof event.tool_response !== 'string') return false;
  const stated = STATED_EXIT.exec(output.slice(0, 500))?.[1];
  return stated ? stated !== '0' : ERROR_HEADING.test(output);
}

/** The first and the last so many characters. */
export function edgesOf(text: string, length: number): string {
  return text.length > 2 * length ? `${text.slice(0, length)}\n${text.slice(-length)}` : text;
}

function linesOf(text: string): string[] {
  return shortened(text, Infinity, redactByPatterns)
    .split('\n')
    .map((line) => line.trim().slice(0, LINE_LENGTH).toWellFormed());
}
