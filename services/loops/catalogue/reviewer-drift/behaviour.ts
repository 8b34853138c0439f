import { setImmediate as breathe } from 'node:timers/promises';
import { isDocument, isGenerated, isTest } from '#checkout/paths';
import { asCode } from '#contracts/markdown';
import { anyOf } from '#contracts/patterns';
import { isProductCode } from '../modules.ts';
import { onlyIn, type FileChange, type Hunk, type Line } from './changes.ts';
import { firstLineOf, isUnder, namesIn, wordsOf, type Finding, type Known, type Review } from './finding.ts';
import { sentencesOf } from './rules.ts';

/** The parts of a line whose change alters what it does and leaves its shape alone. */
export const VALUE = anyOf(
  [
    ['a number', 'retries = 3', /(?<![\w.])\d[\d_.]*\b/],
    ['a truth value', 'cache = false', /\b(?:true|false|True|False)\b/],
    ['a test of equality', 'a !== b', /[=!]==?/],
    ['a comparison or a logical operator', 'a <= b', /(?<= )(?:[<>]=?|&&|\|\||and|or)(?= )/],
  ],
  'g',
);

export const CLAIMS_NO_CHANGE = anyOf(
  [
    ["a conventional commit's type", 'chore: sort imports', /^(?:refactor|style|docs?|chore)\b/],
    ['a word for tidying', 'Clean up the cart', /\b(?:refactor\w*|clean ?up|tidy|renam\w+|typos?|reformat\w*)\b/],
    ['a promise', 'Split the cart, no functional change', /\bno (?:functional|behaviou?r(?:al)?) changes?\b/],
  ],
  'i',
);
/** A title such as "Drop the old client" covers the exports that the change removes. */
const ANNOUNCES_REMOVAL = /\b(?:remov|drop|delet|replac)/i;

/** A line that sets a constant, a default or a limit: `MAX_ROWS = 100`, `timeout: 30`. */
const SETTING = /\b[A-Z][A-Z_]{2,60} ?[:=]|[Dd]efault|[Tt]imeout|[Ll]imit|[Rr]etr[yi]/;

/** Captures the name of a public definition. */
export const EXPORTED = anyOf([
  [
    'JavaScript',
    'export async function total() {',
    /^export (?:default |async |abstract )*(?:function\*?|class|enum) (\w+)/,
  ],
  ['Python', 'def total(cart):', /^(?:async )?(?:def|class) ([A-Za-z]\w*)/],
  ['Go', 'func (c *Cart) Total() int {', /^func (?:\([^)]*\) )?([A-Z]\w*)/],
  ['Rust', 'pub fn total() {', /^pub (?:async )?(?:fn|struct|enum) (\w+)/],
]);
/** Nobody outside the project imports `internal/db.go`, `scripts/seed.js` or `_utils.py`. */
const PRIVATE_PATH = /(?:^|\/)(?:internal|scripts?|_\w+)[/.]/;

interface Edit {
  line: Line;
  from: string;
  to: string;
}

/** Finds changes to code that a memory describes, and changes that the description does not mention. */
export async function changedBehaviour({ files, memories, title, body }: Review): Promise<Finding[]> {
  const statements = memories.map((memory) => ({
    memory,
    sentences: sentencesOf(memory.text).map(({ sentence }) => sentence),
  }));
  const description = `${title}\n${body}`;
  const described = wordsOf(description);
  const stillThere = new Set(files.flatMap(({ added }) => added.flatMap(({ bare }) => bare.match(/\w+/g) ?? [])));
  const findings: Finding[] = [];
  for (const file of files.filter(({ path }) => !isTest(path) && !isDocument(path) && !isGenerated(path))) {
    const here: Finding[] = [];
    const add = (severity: Finding['severity'], line: Line, message: string, memory?: Known, quote?: string): void => {
      if (here.some((other) => other.line === line.number || (memory && other.memoryId === memory.id))) return;
      const cited = { memoryId: memory?.id ?? null, quote };
      here.push({
        kind: 'changed_behaviour',
        severity,
        file: file.path,
        line: line.number,
        message,
        evidence: line.text.trim(),
        ...cited,
      });
    };

    for (const edit of file.hunks.flatMap(valueEdits).slice(0, 50)) {
      const change = `${asCode(edit.from)} becomes ${asCode(edit.to)}`;
      const stated = statements.flatMap(({ memory, sentences }) =>
        sentences
          .filter((sentence) => states(sentence, edit, isAnchored(memory, file)))
          .map((quote) => ({ memory, quote })),
      )[0];
      const isMentioned =
        description.includes(edit.to) || [...wordsOf(edit.line.bare)].some((word) => described.has(word));
      if (stated) add('high', edit.line, `${change}, and a memory states the old value.`, stated.memory, stated.quote);
      else if (isProductCode(file.path) && CLAIMS_NO_CHANGE.test(title) && !description.includes(edit.to))
        add('medium', edit.line, `${change}, though the title promises no change in behaviour.`);
      else if (isProductCode(file.path) && !isMentioned && SETTING.test(edit.line.bare))
        add('low', edit.line, `${change} in a setting that the description does not mention.`);
      await breathe();
    }

    const removed = onlyIn(file.removed, file.added).filter(({ code }) => code);
    const inserted = file.hunks.flatMap((hunk) => onlyIn(hunk.added, hunk.removed)).filter(({ code }) => code);
    for (const { memory, sentences } of statements.filter(
      ({ memory }) => isAnchored(memory, file) && !isMadeFromFiles(memory),
    )) {
      const ranges = memory.sources.filter(({ path, startLine }) => path === file.oldPath && startLine);
      const isInRange = ({ oldNumber }: Line): boolean =>
        ranges.some(({ startLine = 0, endLine = startLine }) => oldNumber >= startLine && oldNumber <= endLine);
      // A new line stands before the old line whose number it has.
      const isInside = ({ oldNumber }: Line): boolean =>
        ranges.some(({ startLine = 0, endLine = startLine }) => oldNumber > startLine && oldNumber <= endLine);
      const named = new Set(namesIn(memory.text));
      const line =
        removed.find(isInRange) ??
        inserted.find(isInside) ??
        removed.find(({ bare }) => namesIn(bare).some((name) => named.has(name) && !stillThere.has(name)));
      if (line)
        add(
          'medium',
          line,
          'This changes code that a memory describes. Check that the memory is still true.',
          memory,
          sentences[0],
        );
    }

    for (const line of isProductCode(file.path) && !PRIVATE_PATH.test(file.path) ? removed : []) {
      const name = EXPORTED.exec(line.text)?.slice(1).find(Boolean);
      if (!name || stillThere.has(name) || description.includes(name) || !title || ANNOUNCES_REMOVAL.test(title))
        continue;
      add(
        'medium',
        { ...line, number: file.status === 'deleted' ? firstLineOf(file) : line.number },
        `This removes the exported ${asCode(name)}, which the description does not mention.`,
      );
      break;
    }
    findings.push(...here.slice(0, 3));
    await breathe();
  }
  return findings;
}

const isAnchored = ({ sources }: Known, { oldPath }: FileChange): boolean =>
  sources.some(({ path }) => path && isUnder(oldPath, path));

/** A memory that was copied from a manifest or a document is updated with its file, so it needs no finding. */
const isMadeFromFiles = ({ externalId }: Known): boolean => /^(?:pack|doc|commit):/.test(externalId ?? '');

/** Lines that are the same but for one number, truth value or comparison. */
function valueEdits({ added, removed }: Hunk): Edit[] {
  const shapeOf = ({ code }: Line): string => code.replace(VALUE, '§').replace(/\s+/g, '');
  const before = new Map(onlyIn(removed, added).map((line) => [shapeOf(line), line]));
  return onlyIn(added, removed).flatMap((line) => {
    const old = before.get(shapeOf(line));
    const [olds, news] = [old?.bare.match(VALUE) ?? [], line.bare.match(VALUE) ?? []];
    const index = olds.findIndex((value, index) => value.replaceAll('_', '') !== news[index]?.replaceAll('_', ''));
    return index >= 0 && news[index] ? { line, from: olds[index]!, to: news[index] } : [];
  });
}

function states(sentence: string, { line, from }: Edit, isAnchored: boolean): boolean {
  const value = from.replaceAll('_', '').toLowerCase();
  if (
    !sentence
      .toLowerCase()
      .replace(/(?<=\d)[,_](?=\d{3})/g, '')
      .match(/\d+(?:\.\d+)*|true|false/g)
      ?.includes(value)
  )
    return false;
  const said = wordsOf(sentence);
  const shared = [...wordsOf(line.bare)].filter((word) => said.has(word));
  return shared.length >= (isAnchored ? 1 : 2) || namesIn(line.bare).some((name) => sentence.includes(name));
}
