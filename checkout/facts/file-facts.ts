import { posix } from 'node:path';
import { parse as parseYaml } from 'yaml';
import type { Place } from '../anchors/anchor.ts';
import { frontMatterOf } from '../front-matter.ts';
import { globsOf } from '../instructions.ts';
import { blockParser } from '../outline.ts';
import { withoutOwnBlock } from '#contracts/own-files';
import { anyOf, type NamedPattern } from '#contracts/patterns';
import { collapseWhitespace } from '#contracts/text';
import {
  at,
  bulleted,
  shortLine,
  code,
  codes,
  entriesOf,
  keysOf,
  textsOf,
  type Fact,
  type RepositoryFile,
} from './fact.ts';
import { MANIFESTS } from './manifests.ts';

const MAX_COMMANDS = 16;
const MAX_RULES = 25;
const RULE_LENGTH = 400;
/** A command that installs dependencies: `npm ci`, `uv sync`. */
const SETS_UP = /^\S+ (?:install|ci|sync)(?: |$)/;
/** The commands that a developer needs most, which are listed before the others: `make test`. */
const EVERYDAY_COMMAND = /\b(?:test|pytest|lint|build|check|typecheck|fmt|format|dev|start)\b/;
/** A step of CI that starts a known tool or a script of the repository, perhaps after variables: `CI=1 npm test`. */
const RUNS_A_TOOL =
  /^(?:\w+=\S* )*(?:npm|npx|pnpm|yarn|bun|deno|node|uvx?|poetry|pdm|hatch|python3?|pytest|tox|nox|ruff|mypy|pyright|pre-commit|(?:rich)?go|golangci-lint|cargo|mvn|gradle|make|just|task|bundle|rake|composer|dotnet|mix|cmake|ctest|bazel|bash|(?:\.\/|scripts?\/|bin\/|\.ci\/)[\w./-]+)(?: |$)/;
/** A step of CI that checks a change: `cargo clippy`, `go vet ./...`. */
const CHECKS =
  /test|lint|check|build|verify|vet\b|clippy|fmt|format|tox|nox|mypy|pyright|ruff|tsc|pre-commit|\.ci\/|^make$/i;

/** Steps of CI that may have a word such as "test" in them, and check nothing. */
export const NO_CHECK = anyOf([
  [
    'an install or a release',
    'pip install pytest',
    /^(?:\S+ ){1,3}(?:install|add|sync|publish|deploy|release|download|config)\b/,
  ],
  ['a command that is cut off', 'pytest \\', /\\$/],
  ["a tool's version", 'ruff --version', /--version/],
]);

/** A paragraph that tells a developer what to do. */
export const IS_RULE = anyOf(
  [
    ['an obligation', 'Every fix must have a test', /\b(?:must|always|required|only use)\b/],
    ['a prohibition', 'Never edit src/gen', /\b(?:never|do not|don['’]t|avoid|forbidden|should not)\b/],
    ['a preference', 'We prefer small commits', /\b(?:prefer|instead of|rather than)\b/],
    ['a command', 'Run the linter first', /^(?:use|run|keep|follow|write|add|no|put) /],
  ],
  'i',
);
/** A guide for contributors also has rules that are not about code: "You must sign the CLA". */
const IS_ABOUT_PEOPLE =
  /\b(?:licen[cs]e|CLA|conduct|thank|maintainers?|issues?|fork|discord|e-?mail|questions?|we|us|one time|contribut\w+)\b/i;

const orWholeFile = (places: Place[] | undefined, path: string): Place[] => (places?.length ? places : [{ path }]);

export function manifestFacts(file: RepositoryFile): Fact[] {
  const { path } = file;
  const { commands, commandsAt, traits = [], traitsAt } = MANIFESTS.get(posix.basename(path).toLowerCase())!(file);
  const where = path.includes('/') ? `in ${code(posix.dirname(path))}` : "in the repository's root";
  const rank = (run: string): number =>
    SETS_UP.test(run) ? 0 : !EVERYDAY_COMMAND.test(run) ? 3 : /\w[:_-]\w+$/.test(run) ? 2 : 1;
  const chosen = commands
    .toSorted((a, b) => rank(a.run) - rank(b.run) || (a.run < b.run ? -1 : 1))
    .slice(0, MAX_COMMANDS);
  const facts: Fact[] = [];
  if (chosen.length > 0)
    facts.push({
      key: `commands:${path}`,
      type: 'command',
      summary: `Commands to build, test and check, from ${path}`,
      text: bulleted(
        `Commands to build, test and check, from ${code(path)}. Run them ${where}:`,
        chosen.map(({ run, does }) => (does ? `${code(run)}: ${does}` : code(run))),
      ),
      places: orWholeFile(commandsAt, path),
    });
  // A name alone is not worth remembering.
  if (traits.some((trait) => !trait.startsWith('It is the ')))
    facts.push({
      key: `project:${path}`,
      type: 'architecture',
      summary: `What the project is and needs, from ${path}`,
      text: bulleted(`The project ${where}, by ${code(path)}:`, traits),
      places: orWholeFile(traitsAt, path),
    });
  return facts;
}

/** The settings of a CI service: `.github/workflows/test.yml`, `.gitlab-ci.yml`. */
const CI_FILE =
  /^(?:\.github\/workflows\/[^/]+|\.gitlab-ci|\.circleci\/config|\.travis|azure-pipelines|bitbucket-pipelines)\.ya?ml$/;

export const isCiFile = (path: string): boolean => CI_FILE.test(path);

/** The checks that a change has to pass. A workflow for releases or housekeeping gives none. */
export function ciFacts({ path, text }: RepositoryFile): Fact[] {
  const yaml: unknown = parseYaml(text, { logLevel: 'error', uniqueKeys: false });
  const on = at(yaml, 'on');
  const events = [...textsOf(on), ...keysOf(on)];
  const isForTags = at(on, 'push', 'tags') && !at(on, 'push', 'branches');
  const isOnChange = events.some(
    (event) => /^(?:pull_request|merge_group|workflow_call)$/.test(event) || (event === 'push' && !isForTags),
  );
  if (path.startsWith('.github/') && (!isOnChange || /release|publish|deploy|codeql/i.test(path))) return [];

  const scripts = (value: unknown, depth: number): string[] =>
    entriesOf(depth > 0 && value).flatMap(([key, inner]) => [
      ...(/^(?:run|script|command|bash)$/.test(key) ? textsOf(inner) : []),
      ...scripts(inner, depth - 1),
    ]);
  const steps = scripts(yaml, 8).flatMap((script) =>
    script
      .replace(/\\\n/g, ' ')
      .split('\n')
      .map((line) => line.trim()),
  );
  const checks = [...new Set(steps)]
    .filter((step) => step.length < 300 && RUNS_A_TOOL.test(step) && CHECKS.test(step) && !NO_CHECK.test(step))
    .slice(0, MAX_COMMANDS);
  if (checks.length === 0) return [];
  const lines = text.split('\n');
  const places = checks.flatMap((check) => {
    const startLine = lines.findIndex((line) => line.includes(check.split('  ')[0]!)) + 1;
    return startLine > 0 ? { path, startLine, endLine: startLine } : [];
  });
  return [
    {
      key: `ci:${path}`,
      type: 'command',
      summary: `What CI checks, from ${path}`,
      text: bulleted(`CI (${code(path)}) checks a change with these commands:`, checks.map(code)),
      places: orWholeFile(places, path),
    },
  ];
}

/** The paragraphs and items that tell a developer what to do, word for word and under their headings. */
export function instructionFacts({ path, text }: RepositoryFile): Fact[] {
  const isForPeople = /contributing/i.test(path);
  const { fields, body } = frontMatterOf(withoutOwnBlock(text));
  // Rules for some files are told with those files.
  if (globsOf(path, fields).length > 0) return [];
  const tokens = blockParser.parse(body, {});
  const rules: { heading: string; rule: string; place: Place }[] = [];
  let heading = '';
  for (const [index, { type, content, map }] of tokens.entries()) {
    if (type !== 'inline' || !map) continue;
    const rule = collapseWhitespace(content);
    if (tokens[index - 1]?.type === 'heading_open') heading = shortLine(rule);
    else if (
      rule.length <= RULE_LENGTH &&
      !rule.endsWith(':') &&
      IS_RULE.test(rule.replaceAll('*', '')) &&
      !(isForPeople && IS_ABOUT_PEOPLE.test(`${heading.replace(/contributing/i, '')} ${rule}`))
    )
      rules.push({ heading, rule, place: { path, startLine: map[0] + 1, endLine: map[1] } });
  }
  const kept = rules.slice(0, MAX_RULES);
  if (kept.length === 0) return [];
  const lines = kept.flatMap(({ heading, rule }, index) =>
    heading && heading !== kept[index - 1]?.heading ? [`## ${heading}`, `- ${rule}`] : `- ${rule}`,
  );
  return [
    {
      key: `rules:${path}`,
      type: 'convention',
      summary: `Rules for changing the code, from ${path}`,
      text: [`Rules for changing the code, from ${code(path)}:`, ...lines].join('\n'),
      places: kept.map(({ place }) => place),
    },
  ];
}

/** Each linter or formatter, and the name of its settings file. */
export const STYLE_TOOLS: NamedPattern[] = [
  ['ESLint', 'eslint.config.js', /^(?:eslint\.config\.|\.eslintrc)/],
  ['Prettier', '.prettierrc', /^(?:prettier\.config\.|\.prettierrc)/],
  ['Biome', 'biome.json', /^biome\.jsonc?$/],
  ['Ruff', 'ruff.toml', /^\.?ruff\.toml$/],
  ['Flake8', '.flake8', /^\.flake8$/],
  ['golangci-lint', '.golangci.yml', /^\.golangci\./],
  ['rustfmt', 'rustfmt.toml', /^\.?rustfmt\.toml$/],
  ['Clippy', 'clippy.toml', /^\.?clippy\.toml$/],
  ['RuboCop', '.rubocop.yml', /^\.rubocop\.yml$/],
  ['clang-format', '.clang-format', /^\.clang-format$/],
  ['pre-commit', '.pre-commit-config.yaml', /^\.pre-commit-config\.yaml$/],
  ['Lefthook', 'lefthook.yml', /^\.?lefthook\.yml$/],
  ['commitlint', '.commitlintrc', /^(?:commitlint\.config\.|\.commitlintrc)/],
  ['EditorConfig', '.editorconfig', /^\.editorconfig$/],
];

export function styleFacts(paths: string[]): Fact[] {
  const inRoot = paths.filter((path) => !path.includes('/'));
  const tools = STYLE_TOOLS.map(([tool, , name]) => ({ tool, files: inRoot.filter((path) => name.test(path)) })).filter(
    ({ files }) => files.length > 0,
  );
  if (tools.length === 0) return [];
  return [
    {
      key: 'style',
      type: 'convention',
      summary: 'The tools that lint and format the code',
      text: bulleted(
        'These tools lint and format the code:',
        tools.map(({ tool, files }) => `${tool}, set up in ${codes(files)}`),
      ),
      places: tools.flatMap(({ files }) => files.map((path) => ({ path }))),
    },
  ];
}
