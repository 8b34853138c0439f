// Checks on the change as a whole: missing tests, unrelated files and sensitive code.
import { posix } from 'node:path';
import { isCode, isDocument, isExample, isGenerated, isTest } from '#checkout/paths';
import { asCode } from '#contracts/markdown';
import { anyOf } from '#contracts/patterns';
import { importsOf } from '../imports.ts';
import { isProductCode } from '../modules.ts';
import { sensitiveInLine, sensitiveInPath, sensitiveInText, type Area } from '../sensitive.ts';
import { testOf } from '../test-files.ts';
import { speaksToDevelopers } from './breaches.ts';
import { onlyIn, type FileChange, type Line } from './changes.ts';
import { firstLineOf, isUnder, namesIn, wordsOf, type Finding, type Review } from './finding.ts';
import { sentencesOf } from './rules.ts';

/** Rust keeps tests beside the code: `#[test]`, `assert_eq!`. */
const INLINE_TEST = /#\[(?:\w+::)?test\]|#\[cfg\(test\)\]|^assert(?:_eq|_ne)?!/;
/** A rule such as "Every fix needs a test". */
const ASKS_FOR_TESTS = /\b(?:add|write|include|needs?|requires?|have|with)\b[^.]{0,40}\btests?\b/i;
/** Nobody expects tests for `scripts/seed.js`, `vite.config.ts`, type declarations, shell scripts or SQL. */
const TOOLING = /(?:^|\/)(?:scripts?|tools|hack|migrations?)\/|\.config\.\w+$|\.d\.ts$|\.(?:sh|sql)$/;
/** The comments and check boxes of a pull request's template do not describe the change. */
const TEMPLATE_TEXT = /<!--[^]*?(?:-->|$)|^.*\[[ x]\].*$/gim;
const CI_FILE = /^\.(?:github|circleci|ci|husky)\/|^\.gitlab-ci/;

/** Lines of a CI file that bear on what CI is allowed to do. */
export const CI_PRIVILEGE = anyOf(
  [
    ['a secret', 'env: ${{ secrets.NPM }}', /secrets\.|_token\b/],
    ['a permission', 'contents: write', /permissions:|: write/],
    ['a trigger that gives a fork access to secrets', 'on: pull_request_target', /pull_request_target|workflow_run/],
    ['a download or a release', 'run: npm publish', /\b(?:curl|wget|deploy|publish)\b/],
  ],
  'i',
);
/** Matches `migrations/001.py` and `schema.sql`, but not `migrate/steps/a.ts`, which may migrate anything. */
const DATABASE_MIGRATION = /migrat[^/]{0,80}(?:\/[^/]+)?$|\/versions\/|\.(?:sql|prisma|rb)$/i;

/** The lines that change what the code does: no comment, import, wording or move. */
function logicOf({ path, added, removed }: FileChange): Line[] {
  const asLogic = (lines: Line[]): Line[] =>
    lines
      .filter(({ code, bare }) => /\w/.test(bare.replace(/\b[fr]""/g, '')) && importsOf(path, code).length === 0)
      .map((line) => ({ ...line, text: line.bare }));
  return [...onlyIn(asLogic(added), asLogic(removed)), ...onlyIn(asLogic(removed), asLogic(added))];
}

export function missingTests({ files, memories, paths }: Review): Finding[] {
  const hasTests = files.some(
    ({ path, status, added }) =>
      (isTest(path) && status !== 'deleted') ||
      (path.endsWith('.rs') && added.some(({ code }) => INLINE_TEST.test(code))),
  );
  const untested = files
    .filter(({ path }) => isProductCode(path) && !TOOLING.test(path))
    .map((file) => ({ file, logic: logicOf(file) }))
    .filter(({ file, logic }) => logic.length > 0 && file.added.some(({ code }) => code))
    .sort((a, b) => b.logic.length - a.logic.length);
  if (hasTests || !untested[0]) return [];
  const { file, logic } = untested[0];
  const home = paths && testOf(file.path, paths);
  const rule = memories
    .filter(speaksToDevelopers)
    .flatMap((memory) => sentencesOf(memory.text).map(({ sentence }) => ({ memoryId: memory.id, quote: sentence })))
    .find(({ quote }) => ASKS_FOR_TESTS.test(quote) && !/\b(?:not|never|no)\b|n't/i.test(quote));
  const others = untested.length > 1 ? ` and in ${untested.length - 1} more files` : '';
  const message = `The logic changes here${others}, and no test does.${home ? ` Its tests seem to be in ${asCode(home)}.` : ''}`;
  return [
    {
      kind: 'missing_tests',
      severity: rule ? 'medium' : 'low',
      file: file.path,
      line: logic[0]!.number,
      message,
      memoryId: null,
      ...rule,
    },
  ];
}

/** Code that shares no word with the description, and no name with the files that do. */
export function unrelatedChanges({ files, title, body }: Review): Finding[] {
  if (/^Merge (?:remote-tracking )?branch\b/.test(title)) return [];
  const described = wordsOf(`${title}\n${body.replace(TEMPLATE_TEXT, '')}`);
  const candidates = files
    .filter(({ path }) => !isGenerated(path) && !isDocument(path))
    .map((file) => {
      const changed = [...file.added, ...file.removed].map(({ text }) => text).join('\n');
      const words = wordsOf(`${file.path}\n${file.hunks.map(({ text }) => text).join('\n')}`);
      const names = new Set([
        ...namesIn(changed),
        posix.parse(file.path).name,
        ...[...file.added, ...file.removed].flatMap(({ code }) =>
          importsOf(file.path, code).map((target) => posix.parse(target).name),
        ),
      ]);
      return { file, names, isRelated: [...words].some((word) => described.has(word)) };
    });
  const related = candidates.filter(({ isRelated }) => isRelated);
  // If most of it is not in the description, the description is what falls short.
  if (related.length === 0 || related.length < candidates.length / 3) return [];
  const inPlay = new Set(related.flatMap(({ names }) => [...names]));
  return candidates
    .filter(
      ({ file, names, isRelated }) =>
        !isRelated &&
        !isTest(file.path) &&
        !isExample(file.path) &&
        (isCode(file.path) || sensitiveInPath(file.path).length > 0) &&
        logicOf(file).length > 0 &&
        ![...names].some((name) => inPlay.has(name)),
    )
    .map(({ file }) => ({
      kind: 'unrelated_change',
      severity: 'low',
      file: file.path,
      line: firstLineOf(file),
      memoryId: null,
      message:
        'This file shares no word with the description, and no name with the rest of the change. Check that it belongs here.',
    }));
}

/** Reports each dangerous line, and each sensitive area once. */
export function sensitiveChanges({ files, memories }: Review): Finding[] {
  const findings: Finding[] = [];
  const areas = new Map<Area, { evidence: string; touched: FileChange[] }>();
  for (const file of files.filter(({ path }) => !isTest(path) && !isDocument(path) && !isGenerated(path))) {
    const signsOf = ({ code }: Line) => sensitiveInLine(code);
    const known = new Set(file.removed.flatMap(signsOf).map(({ evidence }) => evidence));
    for (const line of file.added) {
      for (const { area, evidence } of signsOf(line).filter(({ evidence }) => !known.has(evidence))) {
        known.add(evidence);
        findings.push({
          kind: 'sensitive',
          severity: 'high',
          file: file.path,
          line: line.number,
          message: `This line adds ${asCode(evidence)}, which is sensitive (${area}).`,
          evidence: line.text.trim(),
          memoryId: null,
        });
      }
    }
    if (isExample(file.path) || (file.hunks.length > 0 && ![...file.added, ...file.removed].some(({ code }) => code)))
      continue;
    // Most edits to CI are routine, and its files are plain to see. What counts is what it is allowed to do.
    const isRoutine = CI_FILE.test(file.path) && !/deploy|release|publish|codeowners/i.test(file.path);
    if (isRoutine && ![...file.added, ...file.removed].some(({ code }) => CI_PRIVILEGE.test(code))) continue;
    const signs = sensitiveInPath(file.path).filter(
      ({ area }) => area !== 'migrations' || DATABASE_MIGRATION.test(file.path),
    );
    for (const { area, evidence } of signs.slice(0, 1)) {
      if (!areas.has(area)) areas.set(area, { evidence, touched: [] });
      areas.get(area)!.touched.push(file);
    }
  }
  for (const [area, { evidence, touched }] of areas) {
    const [file] = touched as [FileChange];
    const memory = memories
      .filter(({ externalId }) => !externalId?.startsWith('pack:'))
      .find(
        ({ sources, text }) =>
          sources.some(({ path }) => path && isUnder(file.path, path)) &&
          sensitiveInText(text).some((sign) => sign.area === area),
      );
    findings.push({
      kind: 'sensitive',
      severity: 'medium',
      file: file.path,
      line: logicOf(file)[0]?.number ?? firstLineOf(file),
      memoryId: memory?.id ?? null,
      quote: memory?.summary,
      message: `The path has ${asCode(evidence)} in it, so the change is in a sensitive area (${area})${touched.length > 1 ? `, here and in ${touched.length - 1} more files` : ''}.`,
    });
  }
  return findings;
}
