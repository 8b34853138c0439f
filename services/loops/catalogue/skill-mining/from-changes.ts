import { basename } from 'node:path/posix';
import type { Commit } from '#checkout/codebase';
import { isDocument, isGenerated, isLockFile, isManifest, isTest } from '#checkout/paths';
import type { Source } from '#contracts';
import { commandsIn, validates } from '#contracts/commands';
import { asCode } from '#contracts/markdown';
import { MAX_SOURCES, type Recipe } from './recipe.ts';

/** A commit of more files is a sweeping change, and does not show that its files belong together. */
const LARGEST_COMMIT = 15;
const MIN_COMMITS = 5;
const MIN_SHARE = 0.75;
/** A line that starts a script or a known build tool, perhaps after variables: `CI=1 make proto`. */
const RUNS_A_TOOL =
  /^(?:\w+=\S* )*(?:\.\/\S+|npm|npx|pnpm|yarn|bun|node|deno|make|just|mise|task|go|cargo|python3?|pytest|tox|nox|uv|poetry|pip|ruff|mvn|gradle|bundle|rake|composer|dotnet|mix|docker|bazel|cmake|ctest)(?: |$)/;
/** A command such as `npm ci` is run for any change, so it is no recipe. */
const ROUTINE_COMMAND = /\b(?:install|ci|start|dev|serve|fmt|format)$/;

/** A change that was accepted: a merged pull request, or a draft whose checks passed. */
export interface Change {
  title: string;
  paths: string[];
  commands: string[];
  source: Source;
}

/** Finds the commands in a description's code spans and blocks. */
export function commandsInText(text: string): string[] {
  const parts = text.replace(/<!--[^]*?(?:-->|$)/g, '').split('```');
  const lines = parts.flatMap((part, index) =>
    index % 2 === 1
      ? part.split('\n')
      : part
          .split('\n')
          .filter((line) => !/^\s*[-*] \[ \]/.test(line))
          .flatMap((line) => line.split('`').filter((_, at) => at % 2 === 1)),
  );
  const commands = lines
    .map((line) => line.trim().replace(/^\$ /, ''))
    .filter((line) => RUNS_A_TOOL.test(line) && line.includes(' '));
  return [...new Set(commands.flatMap(commandsIn))];
}

/** Files that the history changes together. With a change, only those that it touched; `existing` are today's files. */
export function companionsIn(history: Commit[], existing: Set<string>, change?: Change): Recipe[] {
  const commitsOf = new Map<string, Commit[]>();
  for (const commit of history.filter(({ paths }) => paths.length <= LARGEST_COMMIT))
    for (const path of commit.paths.filter((path) => existing.has(path) && !changesWithDependencies(path)))
      commitsOf.set(path, [...(commitsOf.get(path) ?? []), commit]);

  const recipes: Recipe[] = [];
  const used = new Set<string>();
  for (const [path, commits] of [...commitsOf].sort(([, a], [, b]) => b.length - a.length)) {
    if (commits.length < MIN_COMMITS || used.has(path) || isTest(path) || isGenerated(path) || isDocument(path))
      continue;
    if (change && !change.paths.includes(path)) continue;
    const countOf = (other: string): number => commits.filter(({ paths }) => paths.includes(other)).length;
    const companions = [...new Set(commits.flatMap(({ paths }) => paths))]
      .filter(
        (other) =>
          other !== path && commitsOf.has(other) && countOf(other) >= Math.max(MIN_COMMITS, MIN_SHARE * commits.length),
      )
      .sort();
    if (companions.every((other) => isObvious(path, other))) continue;
    for (const other of [path, ...companions]) used.add(other);
    const commands = change?.commands ?? [];
    const examples = commits.filter(({ paths }) => companions.every((other) => paths.includes(other)));
    recipes.push({
      kind: 'change',
      key: [path, ...companions].sort().join('\n'),
      commands,
      title: `Keep ${asCode(basename(companions.find((other) => !isObvious(path, other))!))} in step with ${asCode(path)}`,
      conditions: `When a task changes ${asCode(path)}.`,
      steps: [
        `Change ${asCode(path)}.`,
        ...companions.map(stepFor),
        ...commands.map((command) => `Run ${asCode(command)}.`),
      ],
      validation: validationOf(commands, companions.filter(isTest)),
      support: `Of its last ${commits.length} changes, ${companions.map((other) => `${countOf(other)} changed ${asCode(other)}`).join(', ')} too.`,
      sources: [
        ...(change ? [change.source] : []),
        ...examples.map(({ id }): Source => ({ kind: 'commit', commit: id })),
      ].slice(0, MAX_SOURCES),
    });
  }
  return recipes;
}

/** A change that took more than editing and testing, such as running a generator. */
export function recipeOf({ title, paths, commands, source }: Change): Recipe[] {
  const doing = commands.filter((command) => !validates(command) && !ROUTINE_COMMAND.test(command));
  const written = paths
    .filter((path) => !isGenerated(path) && !isTest(path) && !isDocument(path))
    .slice(0, MAX_SOURCES);
  if (doing.length === 0 || written.length === 0 || paths.length > LARGEST_COMMIT) return [];
  const recipe: Recipe = {
    kind: 'change',
    key: doing.toSorted().join('\n'),
    commands,
    sources: [source],
    title: `Make a change that needs ${asCode(doing[0]!)}`,
    conditions: `For a change like ${asCode(title)}.`,
    steps: [
      `Change what applies of ${written.map(asCode).join(', ')}.`,
      ...commands.map((command) => `Run ${asCode(command)}.`),
    ],
    validation: validationOf(commands, paths.filter(isTest)),
    support: 'One accepted change was made this way.',
  };
  return [recipe];
}

/** Updates of dependencies change these files together, whether or not they are related. */
const changesWithDependencies = (path: string): boolean => path.startsWith('.') || isManifest(path) || isLockFile(path);

/** Nobody needs to be told of a file's own test. */
function isObvious(path: string, other: string): boolean {
  const stem = basename(path).split('.')[0]!.toLowerCase();
  return isTest(other) && other.toLowerCase().includes(stem);
}

function stepFor(path: string): string {
  if (isTest(path)) return `Cover it in ${asCode(path)}.`;
  if (isGenerated(path)) return `Generate ${asCode(path)} again.`;
  return isDocument(path) ? `Describe it in ${asCode(path)}.` : `Change ${asCode(path)} to match.`;
}

function validationOf(commands: string[], tests: string[]): string {
  const checks = commands.filter(validates);
  if (checks.length > 0) return `${checks.map(asCode).join(' and ')} must pass.`;
  return tests.length > 0
    ? `The tests in ${tests.slice(0, MAX_SOURCES).map(asCode).join(', ')} must pass.`
    : 'Unknown: no check was recorded.';
}
