import { setImmediate as breathe } from 'node:timers/promises';
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isForAny } from '#contracts/globs';
import { isInstructions } from '#checkout/instructions';
import { isCode, isDocument, isGenerated, isManifest, isTest } from '#checkout/paths';
import { importsOf } from '../imports.ts';
import { isProductCode } from '../modules.ts';
import { onlyIn, type FileChange, type Line } from './changes.ts';
import { isUnder, wordsOf, type Finding, type Known, type Review } from './finding.ts';
import { rulesIn, type Rule, type Term } from './rules.ts';

const MAX_LINES = 50;
/** A document with a name such as `docs/code-style.md` speaks to the project's developers, and not to its users. */
const FOR_DEVELOPERS =
  /(?:^|\/)[^/]*(?:architecture|conventions?|style|develop|hacking|review|guidelines|skill)[^/]*$/i;
/** Files that hold command lines: scripts, YAML, `package.json`, and those without an extension, such as `Makefile`. */
const RUNS_COMMANDS = /\.(?:sh|bash|ya?ml|mk)$|(?:^|\/)(?:[^./]+|package\.json)$/i;
/** A banned term such as `# noqa` or `@ts-ignore` is looked for in comments too. */
const IN_A_COMMENT = /^(?:#|\/\/|@ts-|eslint-|TODO|FIXME|noqa|nolint|pragma)/;
/** A banned term with quotes, or SQL such as `SELECT *`, is looked for in strings too. */
const IN_A_STRING = /['"]|^[A-Z]+ /;
/** Words such as those of "anywhere in our codebase" do not narrow a rule. */
const NO_CONDITION = /\b(?:code(?:base)?|repo(?:sitory)?|project|anywhere|inside|our)\b/gi;
/** An instruction file in the root, in `docs/` or in a folder such as `.github/` holds for the whole repository. */
const WHOLE_REPOSITORY = /^(?:\.|docs?\/|[^/]+$)/;

/** Reports each rule that a file's new lines break, once, at the first such line. */
export async function breaches({ files, memories }: Review): Promise<Finding[]> {
  const rules = [];
  for (const memory of memories.filter(speaksToDevelopers)) {
    rules.push(...rulesIn(memory.text).map((rule) => ({ rule, memory, breaks: testOf(rule) })));
    await breathe();
  }
  const findings = new Map<string, Finding>();
  for (const file of files) {
    if ((isDocument(file.path) && !isCode(file.path)) || isGenerated(file.path)) continue;
    const [added, removed] = [onlyIn(file.added, file.removed), onlyIn(file.removed, file.added)];
    for (const { rule, memory, breaks } of rules) {
      if (!applies(rule, memory, file.path)) continue;
      if (added.length > 1000) await breathe();
      const count = (lines: Line[]): Line[] => lines.filter((line) => breaks(file.path, line));
      const lines = count(added)
        .slice(0, MAX_LINES)
        .filter((line) => meetsCondition(rule, memory, file, line));
      // Editing a line that broke the rule before is no new breach.
      if (lines.length === 0 || count(added).length <= count(removed).length) continue;
      const { number, text } = lines[0]!;
      const key = JSON.stringify([file.path, number, rule.kind]);
      const others =
        lines.length > 1 ? `, as does line ${lines[1]!.number}${lines.length > 2 ? ', among others' : ''}` : '';
      const severity = rule.isSoft || memory.staleReason ? 'low' : 'high';
      if (!findings.has(key) || (severity === 'high' && findings.get(key)?.severity === 'low'))
        findings.set(key, {
          kind: rule.kind === 'ban' ? 'broken_rule' : 'import_boundary',
          severity,
          message: `This line ${rule.kind === 'ban' ? 'breaks a remembered rule' : 'has an import that a remembered rule forbids'}${others}.${memory.staleReason ? ' The memory is marked stale.' : ''}`,
          file: file.path,
          line: number,
          evidence: text.trim(),
          memoryId: memory.id,
          quote: rule.sentence,
        });
    }
    await breathe();
  }
  return [...findings.values()];
}

/** A manual's "do not use" is advice to the product's users, and a commit's "use X instead of Y" is about that commit. */
export const speaksToDevelopers = ({ type, sources, externalId }: Known): boolean =>
  !externalId?.startsWith('commit:') &&
  (type !== 'documentation' || sources.length === 0 || sources.some(({ path = '' }) => FOR_DEVELOPERS.test(path)));

function applies(rule: Rule, { sources }: Known, path: string): boolean {
  if (rule.outside.some((name) => isNamedBy(path, name))) return false;
  if (
    rule.kind === 'boundary' &&
    (isNamedBy(path, rule.target) || (isTest(path) && !rule.within.some((name) => /test/i.test(name))))
  )
    return false;
  if (rule.within.length > 0) return rule.within.some((name) => isNamedBy(path, name));
  if (sources[0]?.globs) return isForAny(sources[0].globs, [path]);
  const anchors = sources.flatMap((source) => source.path ?? []);
  const reaches = (anchor: string): boolean => {
    if (isInstructions(anchor)) return WHOLE_REPOSITORY.test(anchor) || isUnder(path, posix.dirname(anchor));
    // A guide to writing tests is about tests.
    if (isDocument(anchor) && /\btest(?:s|ing)?\b/i.test(anchor)) return isTest(path);
    if (isDocument(anchor) || (posix.extname(anchor) && !isCode(anchor))) return true;
    // "Use this instead of that" is anchored to this, which is the one place where that is right.
    const isAlternative = isCode(anchor) && rule.kind === 'ban' && rule.hasAlternative;
    return isUnder(path, anchor) || isAlternative || (rule.kind === 'boundary' && rule.outside.length > 0);
  };
  return anchors.length === 0 || anchors.some(reaches);
}

/** Whether a path lies in what a person calls `ui`, `src/ui/`, `app.models` or `src/**`. */
function isNamedBy(path: string, name: string): boolean {
  if (/^tests?$/i.test(name)) return isTest(path);
  if (/^(?:production|library|source)$/i.test(name)) return isProductCode(path);
  const wanted = name.toLowerCase().replace(/^\.?\/|^#|\/\*{0,2}$/g, '');
  const lower = path.toLowerCase().replace(/^#/, '');
  if (wanted.includes('*')) return wanted.split('*').length <= 5 && picomatch.isMatch(lower, [wanted, `**/${wanted}`]);
  const forms = [wanted, wanted.replace(/\.\w{1,3}$/, ''), wanted.replace(/\.|::/g, '/')];
  const segments = [`/${lower}/`, `/${lower.replace(/\.\w+$/, '')}/`];
  return forms.some((form) => segments.some((whole) => whole.includes(`/${form}/`)));
}

function testOf(rule: Rule): (path: string, line: Line) => boolean {
  if (rule.kind === 'ban') return usesTerm(rule.term);
  // A relative import is resolved from the root, and a name such as `src/db` may be imported as `@/db`.
  const names = [rule.target, rule.target.replace(/^src\//, '')];
  return (path, { code }) => importsOf(path, code).some((target) => names.some((name) => isNamedBy(target, name)));
}

function usesTerm({ text, isPlain }: Term): (path: string, line: Line) => boolean {
  const literal = text.replace(/\((?:\.{3}|…)?\)$/, '(');
  const escaped = literal.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&').replace(/ +/g, ' ?');
  // "Never use floats" is about `float`.
  const word = isPlain ? `${escaped.replace(/(?<=\w{4})s$/, 's?')}(?:32|64)?` : escaped;
  const start = /^\w/.test(literal)
    ? /^\w+$/.test(literal) && isPlain
      ? '(?<![\\w.-])'
      : '(?<![\\w-])'
    : /^[=!]/.test(literal)
      ? '(?<![=!])'
      : '';
  const use = new RegExp(`${start}${word}${/\w$/.test(literal) ? '(?![\\w-])' : literal.endsWith('=') ? '(?!=)' : ''}`);
  const isInComments = IN_A_COMMENT.test(literal);
  const isInStrings = IN_A_STRING.test(literal);
  const library = text.toLowerCase().replace(/\.js$/, '');
  return (path, line) => {
    if (isInComments) return use.test(line.text) && isCode(path);
    if (isManifest(path) && line.code.toLowerCase().startsWith(`"${library}":`)) return true;
    if (RUNS_COMMANDS.test(path))
      return (
        use.test(line.code) &&
        (literal.includes(' ') ||
          literal.startsWith('@') ||
          new RegExp(`(?:^|run: |RUN |&& |": ")${escaped} `).test(line.code))
      );
    if (!isCode(path)) return false;
    return (
      use.test(isInStrings ? line.code : line.bare) ||
      (line.code.toLowerCase().includes(library) &&
        importsOf(path, line.code).some((target) => isUnder(target.toLowerCase(), library)))
    );
  };
}

/** "For money" or "when catching exceptions" must show in the hunk, unless the memory is anchored to this very code. */
function meetsCondition(rule: Rule, { sources }: Known, file: FileChange, line: Line): boolean {
  if (rule.kind !== 'ban' || sources.some(({ path }) => path && isUnder(file.path, path))) return true;
  const wanted = [...wordsOf(rule.condition.replace(NO_CONDITION, ''))];
  if (wanted.length === 0 || importsOf(file.path, line.code).length > 0) return true;
  const near = file.added.filter(({ number }) => Math.abs(number - line.number) <= 10).map(({ text }) => text);
  const hunk = file.hunks.find(({ added }) => added.length < 30 && added.includes(line));
  const present = wordsOf([file.path, hunk?.text, ...near].join('\n'));
  return wanted.some((word) => present.has(word));
}
