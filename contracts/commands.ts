import { asCode } from './markdown.ts';
import type { TranscriptEntry } from './schemas/session.ts';
import type { Skill } from './skill.ts';

// What agents' recorded commands teach: for skill mining, and for learning from one session.

const LONGEST = 300;
/** How many commands and edits later a success still answers a failure. */
const PATIENCE = 8;
const MOST_REMEDIES = 3;
const PIECE = /'[^']*'|"(?:\\.|[^"\\])*"|&&|\|\||\d?>&\d|[\d&]?>\s*\/dev\/null|[;|]|\\.|[^'"&|;\\\s]+|\s+|./g;
const LOOKS_AROUND =
  /^(?:cd|pwd|ls|tree|cat|head|tail|less|grep|rg|find|fd|sed|awk|wc|sort|diff|echo|printf|which|type|stat|file|env|date|sleep|ps|jq|true|test|mkdir|touch|cp|mv|memory|git(?! (?:submodule|lfs|fetch|clean)))(?: |$)/;
const ONE_OFF =
  /(?:^|[\s='"])(?:~|\/(?:tmp|var|private|home|Users|dev\/stdin))\b|\b[\da-f]{7,}\b|\[(?:REDACTED|PURGED)|\$\(|`|<<|\p{C}/u;
const VALIDATES =
  /\b(?:tests?|pytest|jest|vitest|rspec|tox|lint|eslint|ruff|clippy|vet|check|typecheck|tsc|mypy|build|verify)\b/;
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

/** The commands in a shell line that do some work and would run as well another day, without what only trims their output. */
export function commandsIn(line: string): string[] {
  if (line.length > 4 * LONGEST || line.includes('\n')) return [];
  const parts = [''];
  let isPiped = false;
  for (const [piece] of line.matchAll(PIECE)) {
    if (piece === '&&' || piece === ';') [isPiped, parts[parts.length]] = [false, ''];
    else if (piece === '|' || piece === '||') isPiped = true;
    else if (!isPiped && !/^[\d&]?>(?:&\d|\s*\/dev\/null)$/.test(piece)) parts[parts.length - 1] += piece.trim() || ' ';
  }
  const commands = parts.map((part) => part.trim());
  // What follows a move into a scratch folder is an experiment.
  if (commands.some((command) => /^cd \/(?:tmp|private|var)\b/.test(command))) return [];
  return commands.flatMap((command, index) => {
    if (!command || command.length > LONGEST || LOOKS_AROUND.test(command) || ONE_OFF.test(command)) return [];
    const moves = commands.slice(0, index).filter((earlier) => /^cd [\w.][\w./-]*$/.test(earlier));
    return moves.length > 0 ? `(${[...moves, command].join(' && ')})` : command;
  });
}

export const validates = (command: string): boolean => VALIDATES.test(command);

export function complaintIn(output = ''): string | null {
  const lines = output.split('\n').map((line) => line.trim());
  const line = lines.find((line) => line.length <= LONGEST && COMPLAINT.test(line) && !ONE_OFF.test(line));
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
    const later = steps.slice(index + 1, index + 1 + PATIENCE).filter(({ entry }) => entry.outcome === 'ok');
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
    if (remedy.items.length === 0 || remedy.items.length > MOST_REMEDIES || (variant && edited.length > 0)) continue;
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

/** The same job by another program, in another environment or with more flags. Running fewer tests is not the same job. */
function isVariant(failed: string, other: string): boolean {
  const [words, others] = [failed.split(' '), other.split(' ')];
  const rest = words.slice(1).join(' ');
  if (other.endsWith(` ${failed}`) || (rest !== '' && others[0] !== words[0] && others.slice(1).join(' ') === rest))
    return true;
  const added = others.filter((word) => !words.includes(word));
  const keepsAll = words.every((word) => others.includes(word));
  return keepsAll && added.length > 0 && added.every((word) => /^--?\w/.test(word)) && !/\btests?\b/.test(failed);
}
