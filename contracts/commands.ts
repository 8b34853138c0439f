import { asCode } from './markdown.ts';
import { anyOf } from './patterns.ts';
import type { TranscriptEntry } from './schemas/session.ts';
import type { Skill } from './skill.ts';

// What agents' recorded commands teach: for skill mining, and for learning from one session.

/** A longer command or error message is too specific to be worth keeping. */
const LONGEST_LINE = 300;
/** A success counts as the recovery from a failure if it comes within this many commands and edits. */
const STEPS_TO_RECOVER = 8;
const MAX_REMEDIES = 3;

/** Cuts a shell line into pieces, so that an operator inside quotes does not split a command. */
export const SHELL_PIECE = anyOf(
  [
    ['a quoted word', '"a && b"', /'[^']*'|"(?:\\.|[^"\\])*"/],
    ['a logical operator', '&&', /&&|\|\|/],
    ['a redirection that only hides output', '2>&1', /\d?>&\d|[\d&]?>\s*\/dev\/null/],
    ['a separator or a pipe', ';', /[;|]/],
    ['an escaped character', '\\;', /\\./],
    ['a word, a space or any other character', 'make', /[^'"&|;\\\s]+|\s+|./],
  ],
  'g',
);

/** Commands such as `ls` and `git status` only look around or move files, and teach nothing about a project. */
const LOOKS_AROUND =
  /^(?:cd|pwd|ls|tree|cat|head|tail|less|grep|rg|find|fd|sed|awk|wc|sort|diff|echo|printf|which|type|stat|file|env|date|sleep|ps|jq|true|test|mkdir|touch|cp|mv|memory|git(?! (?:submodule|lfs|fetch|clean)))(?: |$)/;

/** What would not work, or would not be safe to repeat, on another day or machine. */
export const ONE_OFF = anyOf(
  [
    [
      'a personal or temporary path',
      'node /tmp/try.js',
      /(?:^|[\s='"])(?:~|\/(?:tmp|var|private|home|Users|dev\/stdin))\b/,
    ],
    ['a hash', 'git fetch origin 4f2a9c1e', /\b[\da-f]{7,}\b/],
    ['text that was removed', 'deploy --token [REDACTED]', /\[(?:REDACTED|PURGED)/],
    ['a substitution or a here-document', 'kill $(cat pid)', /\$\(|`|<</],
    ['a hidden character', 'make\u200b', /\p{C}/u],
  ],
  'u',
);

/** A command that checks a change: `npm test`, `cargo clippy`. */
const VALIDATES =
  /\b(?:tests?|pytest|jest|vitest|rspec|tox|lint|eslint|ruff|clippy|vet|check|typecheck|tsc|mypy|build|verify)\b/;
/** A line of output that says why a command failed: "TypeError: no rate", "ECONNREFUSED". */
const COMPLAINT =
  /\b(?:error|fatal|fail\w*|cannot|can't|not found|no such|refused|denied|missing|unknown|invalid)\b|\b\w+Error\b|\bE[A-Z]{4,}\b/i;

export type Step = Pick<TranscriptEntry, 'id' | 'kind' | 'text' | 'outcome' | 'output' | 'files'>;

export interface Recovery<Entry extends Step = Step> {
  command: string;
  /** The line of its output that says why it failed. */
  complaint: string | null;
  /** Commands to run `first`, one to run `instead`, or the files of an `edit`. */
  remedy: { kind: 'first' | 'instead' | 'edit'; items: string[] };
  /** The failure, the remedy and the success. */
  entries: Entry[];
}

/**
 * The commands in a shell line that do some work and would run as well another day, without what only trims their
 * output.
 */
export function commandsIn(line: string): string[] {
  if (line.length > 4 * LONGEST_LINE || line.includes('\n')) return [];
  const parts = [''];
  let isPiped = false;
  for (const [piece] of line.matchAll(SHELL_PIECE)) {
    if (piece === '&&' || piece === ';') [isPiped, parts[parts.length]] = [false, ''];
    else if (piece === '|' || piece === '||') isPiped = true;
    else if (!isPiped && !/^[\d&]?>(?:&\d|\s*\/dev\/null)$/.test(piece)) parts[parts.length - 1] += piece.trim() || ' ';
  }
  const commands = parts.map((part) => part.trim());
  // What follows a move into a scratch folder is an experiment.
  if (commands.some((command) => /^cd \/(?:tmp|private|var)\b/.test(command))) return [];
  return commands.flatMap((command, index) => {
    if (!command || command.length > LONGEST_LINE || LOOKS_AROUND.test(command) || ONE_OFF.test(command)) return [];
    const moves = commands.slice(0, index).filter((earlier) => /^cd [\w.][\w./-]*$/.test(earlier));
    return moves.length > 0 ? `(${[...moves, command].join(' && ')})` : command;
  });
}

export const validates = (command: string): boolean => VALIDATES.test(command);

export function complaintIn(output = ''): string | null {
  const lines = output.split('\n').map((line) => line.trim());
  const line = lines.find((line) => line.length <= LONGEST_LINE && COMPLAINT.test(line) && !ONE_OFF.test(line));
  return line ?? null;
}

/** Each command that failed, with what made it work. One that worked on a plain second try teaches nothing. */
export function recoveriesIn<Entry extends Step>(entries: Entry[]): Recovery<Entry>[] {
  const steps = entries
    .map((entry) => ({ entry, commands: entry.kind === 'command' ? commandsIn(entry.text) : [] }))
    .filter(({ entry, commands }) => commands.length > 0 || (entry.kind === 'edit' && entry.outcome === 'ok'));
  const everWorked = new Set(steps.flatMap(({ entry, commands }) => (entry.outcome === 'ok' ? commands : [])));
  const recoveries = new Map<string, Recovery<Entry>>();
  for (const [index, { entry: failure, commands }] of steps.entries()) {
    const command = commands.at(-1);
    if (failure.outcome !== 'failed' || !command) continue;
    const later = steps.slice(index + 1, index + 1 + STEPS_TO_RECOVER).filter(({ entry }) => entry.outcome === 'ok');
    const replaces = (other: string): boolean => !everWorked.has(command) && isVariant(command, other);
    const end = later.findIndex(({ commands }) => commands.some((other) => other === command || replaces(other)));
    if (end < 0) continue;
    const taken = later.slice(0, end + 1);
    const edited = [...new Set(taken.flatMap(({ entry }) => (entry.kind === 'edit' ? (entry.files ?? ['']) : [])))];
    const tried = taken.flatMap((step) => step.commands);
    const variant = tried.find(replaces);
    const prepared = [...new Set(tried.slice(0, tried.indexOf(command)))].filter(
      (other) => !commands.includes(other) && !/\btests?\b/.test(other),
    );
    const remedy: Recovery['remedy'] =
      edited.length > 0
        ? { kind: 'edit', items: edited }
        : variant
          ? { kind: 'instead', items: [variant] }
          : { kind: 'first', items: prepared };
    if (remedy.items.length === 0 || remedy.items.length > MAX_REMEDIES || (variant && edited.length > 0)) continue;
    recoveries.set(JSON.stringify([command, remedy]), {
      command,
      complaint: complaintIn(failure.output),
      remedy,
      entries: [failure, ...taken.map(({ entry }) => entry)],
    });
  }
  return [...recoveries.values()];
}

export function skillOf({ command, complaint, remedy: { kind, items } }: Recovery): Skill {
  const commands = { first: [...items, command], instead: items, edit: [command] }[kind];
  const last = asCode(commands.at(-1)!);
  const preparations = items.map((item) => `${kind === 'edit' ? 'Change' : 'Run'} ${asCode(item)}.`);
  return {
    title: `Get ${asCode(command)} to work`,
    conditions: `When ${asCode(command)} fails${complaint ? ` with ${asCode(complaint)}` : ''}.`,
    steps: kind === 'instead' ? [`Run ${last} instead.`] : [...preparations, `Run ${last} again.`],
    commands,
    validation: `${last} exits with 0.`,
  };
}

/**
 * Whether `other` does the same job by another program, in another environment or with more flags. Running fewer tests
 * is not the same job.
 */
function isVariant(failed: string, other: string): boolean {
  const [words, others] = [failed.split(' '), other.split(' ')];
  const rest = words.slice(1).join(' ');
  if (other.endsWith(` ${failed}`) || (rest !== '' && others[0] !== words[0] && others.slice(1).join(' ') === rest))
    return true;
  const added = others.filter((word) => !words.includes(word));
  const keepsAll = words.every((word) => others.includes(word));
  return keepsAll && added.length > 0 && added.every((word) => /^--?\w/.test(word)) && !/\btests?\b/.test(failed);
}
