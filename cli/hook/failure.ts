import { getSystemErrorMap } from 'node:util';
import { redactByPatterns } from '#contracts/secret-patterns';
import { shortened } from '../transcripts/shortened.ts';
import { fieldsOf, integerOf, stringOf, type Fields } from '../transcripts/values.ts';

const STATED_EXIT = /^(?:Exit code:?|Process exited with code) (-?\d+)\r?$/m;
/** Output that matches this counts as a failure when the agent reports no exit code. */
const ERROR_HEADING =
  /^\W{0,4}(?:\w*(?:error|exception)(?:\[\w+\])?:|fatal:|panic:|fail(?:ed)?\b|npm err|traceback \()|: error\b|command not found/im;
const ERROR_WORD =
  /error|exception|fail|fatal|panic|cannot|can't|could not|unable|denied|refused|not found|no such|timed out/i;
/** A pipe or a list reports only the exit code of its last command. */
const HIDES_EXIT_CODE = /[|;\n]/;
const READ = 20_000;
const LINES = 3;
const LINE_LENGTH = 200;

/** Builds a search query from a failed shell command and its error lines. Returns undefined if the command worked. */
export function failureQuery(command: string, event: Fields, printsFiles = false): string | undefined {
  const response = fieldsOf(event.tool_response);
  const whole = [event.error, event.tool_response, response.output, response.stdout, response.stderr]
    .map(stringOf)
    .join('\n');
  // eslint-disable-next-line no-control-regex -- colour codes
  const output = edgesOf(whole, READ).replace(/\x1b\[[\d;]*m/g, '');
  if (event.is_interrupt === true || !(statedFailure(command, event, output) ?? (!printsFiles && showsFailure(output))))
    return undefined;

  // The output is redacted before lines are picked, since a single line of a key would not be recognised.
  const lines = [...new Set(linesOf(output.replace(STATED_EXIT, '')))].filter(Boolean);
  const errorLines = [showsFailure, (line: string) => ERROR_WORD.test(line)]
    .map((sign) => lines.filter(sign))
    .find((found) => found.length > 0);
  return [linesOf(command.slice(0, READ))[0], ...(errorLines?.slice(0, LINES) ?? lines.slice(-LINES))].join('\n');
}

/** Returns undefined if the agent reports no exit code, or if a pipe or a list may hide a failure. */
function statedFailure(command: string, event: Fields, output: string): boolean | undefined {
  if (event.hook_event_name === 'PostToolUseFailure') return true;
  const response = fieldsOf(event.tool_response);
  const exitCode = integerOf(response.exit_code ?? response.exitCode ?? fieldsOf(response.metadata).exit_code);
  // Claude Code's response is an object, and comes only after success.
  const stated =
    exitCode ?? (typeof event.tool_response === 'string' ? STATED_EXIT.exec(output.slice(0, 500))?.[1] : 0);
  if (stated === undefined) return undefined;
  return Number(stated) !== 0 || (HIDES_EXIT_CODE.test(command) ? undefined : false);
}

/** System errors are recognised by their names, such as ECONNREFUSED, and by their messages. */
function showsFailure(text: string): boolean {
  if (ERROR_HEADING.test(text)) return true;
  const [words, lowered] = [new Set(text.match(/\bE[A-Z_]{4,}\b/g)), text.toLowerCase()];
  return [...getSystemErrorMap().values()].some(
    ([name, message]) => words.has(name) || lowered.includes(`: ${message}`),
  );
}

/** Returns the first and the last `length` characters of a long text. */
export function edgesOf(text: string, length: number): string {
  return text.length > 2 * length ? `${text.slice(0, length)}\n${text.slice(-length)}` : text;
}

function linesOf(text: string): string[] {
  return shortened(text, Infinity, redactByPatterns)
    .split('\n')
    .map((line) => line.trim().slice(0, LINE_LENGTH).toWellFormed());
}
