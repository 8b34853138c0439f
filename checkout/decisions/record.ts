// Reads an architecture decision record in Nygard's form, in MADR's, or with its status in front matter.
import { posix } from 'node:path';
import type { DecisionStatus } from '#contracts';
import { anyOf } from '#contracts/patterns';
import { collapseWhitespace } from '#contracts/text';
import { markdownBlocks, restructuredBlocks, type Block } from '../outline.ts';
import { DECISION_HEADING } from './excerpt.ts';
import { isAmongRecords, leadingReferences, nameOf, numberOf, type Origin } from './references.ts';

export interface DecisionRecord {
  title: string;
  status?: DecisionStatus;
  /** The date is written as YYYY-MM-DD. */
  date?: string;
  supersedes: string[];
  supersededBy: string[];
  /** The first and last line of the record without its front matter, counted from 1. */
  startLine: number;
  endLine: number;
}

/** No more than this is read of a line, a field or a status, which keeps the patterns quick on any input. */
const LONGEST_TEXT = 2000;
/** The fields between two lines of `---` at the top of a document. */
const FRONT_MATTER = /^---[ \t]*\n(?:.*\n)*?---[ \t]*(?=\n|$)/;
/** The names of files that lie among the records and are none: `README`, `0000-template`. */
const ABOUT_RECORDS = /^(?:readme|index|toc|(?:adr|madr)?[-_\d]*template|adr-template-\w+)$/i;
/** Text that says nothing of the record itself. */
export const IGNORED_TEXT = anyOf(
  [
    ['a block of code', '```\nStatus: accepted\n```', /^(```|~~~(?=\w))[^]*?(?:^(?:```|~~~)|(?![^]))/],
    ['a comment', '<!-- Proposed or Accepted -->', /<!--[^]*?(?:-->|(?![^]))/],
    ['text that is struck out', '~~Accepted~~', /~~[^~\n]+~~/],
  ],
  'gm',
);
/** What may come before a line's first word: a bullet, a quote mark, a table's edge, an emoji or a date. */
const LINE_PREFIX = /^(?:[^\p{L}[]|\[[x\d -]{1,10}\]){0,40}/u;

/**
 * The words for each status. The most final status comes first, since a record often lists each one that it has had.
 */
export const STATUS_WORDS: [status: DecisionStatus, example: string, pattern: RegExp][] = [
  ['superseded', 'Replaced by ADR 2', /^(?:super[sc]eded|replaced)\b(?! (?:in )?part|[ -]by\W*(?:none|n\/?a)?\W*$)/i],
  ['deprecated', 'Obsolete', /^(?:deprecated|obsolete|retired|reverted|no longer)\b/i],
  ['rejected', 'Withdrawn', /^(?:rejected|declined|withdrawn|abandoned|not accepted)\b/i],
  ['accepted', 'Approved', /^(?:accepted|approved|adopted|decided|implemented|active|final|amended)\b/i],
  ['proposed', 'Under review', /^(?:proposed|draft|pending|deferred|on hold|(?:in|under) (?:review|discussion))\b/i],
];
/** A status such as "Partly superseded by ADR 2". */
const IN_PART =
  /\b(?:partly|partially|in part) (?:super[sc]eded|replaced)|(?:super[sc]eded|replaced) (?:in part|partly|partially)/i;
/** What may stand before a verb when the record is its subject: "Note: This ADR has been". */
const SUBJECT = String.raw`(?:Note:? +)?(?:This(?: ADR| decision| record)? +(?:is |was |has been )?(?:now )?)?`;
/** The start of a clause in a status: the ", and later " of "Accepted, and later superseded by ADR 2". */
const CLAUSE_START = String.raw`(?:^|[,;(] {0,3}|\. {1,3}| [-–—] )(?:and |but )?(?:now |later |then )?`;
/** The heading that ends a record's preamble: "Context" or "Considered Options". */
const FIRST_SECTION = /^\W*(?:context|decision\W*$|decision outcome|considered|options)/i;
/** Captures the key and the value of `status: accepted`, with any indented lines or list items under it. */
const FIELD = /^([\w-]+):(.*(?:\n(?:[ \t]|- ).*)*)/gm;
/** What separates one status from the next: a new line, an arrow, or the ", now " of "Accepted, now deprecated". */
const BETWEEN_STATUSES = /\n\s*\n|\n(?! *\p{Ll})|→|->|[,;] (?:but |and )?(?:now|later|then) /u;
/** A new paragraph, item or sentence. A line that opens with "ADR-2" continues the one before. */
const BETWEEN_STATEMENTS = /\n\s*\n|\n(?= *(?:[-+>] |\p{Lu}\p{Ll}))/u;
const VERBS = {
  supersedes: String.raw`(?:super[sc]edes|replaces)\b`,
  supersededBy: String.raw`(?:super[sc]eded|replaced)(?: (?:on|in) [\d-]{4,10})?[ -]?by\b`,
};

/**
 * Reads a decision record. Returns undefined for any other document, such as an index, a template or a log of many
 * decisions.
 */
export function decisionRecordOf(document: string, origin: Origin, blocks?: Block[]): DecisionRecord | undefined {
  const name = posix.basename(nameOf(origin.path));
  const isInPlace = isAmongRecords(origin.path);
  if (ABOUT_RECORDS.test(name) || !(isInPlace || /\bstatus\b/i.test(document))) return undefined;
  const source = document.replace(/\r\n?/g, '\n');
  const matter = FRONT_MATTER.exec(source)?.[0] ?? '';
  const body = blanked(matter) + source.slice(matter.length);
  const headings = (blocks ?? (/\.rst$/i.test(origin.path) ? restructuredBlocks(body) : markdownBlocks(body))).flatMap(
    ({ heading, start, end }) => (heading ? { ...heading, start, end } : []),
  );
  const lines = body
    .replace(IGNORED_TEXT, blanked)
    .split('\n')
    .map((line) => withoutEmphasis(line.slice(0, LONGEST_TEXT)));
  const fields = fieldsOf(matter);

  const statusSections = headings.flatMap(({ title, end }, index) =>
    /^\W*status\W*$/i.test(title) ? lines.slice(end, headings[index + 1]?.start).join('\n') : [],
  );
  // Further down, "Status: rejected" may be said of an option.
  const firstPart = headings.find(({ depth, title }) => depth > 0 && FIRST_SECTION.test(title));
  const preamble = lines.slice(0, firstPart?.start);
  const statuses = [fields.get('status'), statusSections[0], labelled(preamble, 'status')[0]]
    .map((text) => text?.slice(0, LONGEST_TEXT))
    .join('\n\n');

  const title = fields.get('title') ?? headings.find(({ depth }) => depth === 0)?.title ?? name;
  const isNumbered = !!numberOf(name);
  const decides = /^ADR\b/i.test(title) || headings.some((heading) => DECISION_HEADING.test(heading.title));
  const isLog = !isNumbered && statusSections.length + labelled(lines, 'status').length > 1;
  const isRecord = isInPlace ? isNumbered || decides || !!statuses.trim() : decides && !!statusIn(statuses);
  const written = body.split('\n');
  const startLine = written.findIndex((line) => line.trim()) + 1;
  if (!isRecord || isLog || startLine === 0) return undefined;

  const [supersedes, supersededBy] = [VERBS.supersedes, VERBS.supersededBy].map((verb) => [
    ...new Set(declarations(verb, { fields, statuses, lines }).flatMap((text) => leadingReferences(text, origin))),
  ]) as [string[], string[]];
  return {
    title: collapseWhitespace(title),
    status: supersededBy.length > 0 ? 'superseded' : statusIn(statuses),
    date: dateIn(fields.get('date') ?? labelled(preamble, 'date')[0]),
    supersedes,
    supersededBy,
    startLine,
    endLine: written.findLastIndex((line) => line.trim()) + 1,
  };
}

/** The marks around `**bold**` and `_italic_`, but not the underscore in `a_name`. */
const EMPHASIS = /\*+|(?<![\w/])_+|_+(?![\w.-])/g;

const blanked = (text: string): string => text.replace(/.+/g, '');
const withoutEmphasis = (line: string): string => line.replace(EMPHASIS, '');

/**
 * Reads front matter. A YAML parser would make a number of `0010`, and fail on a value that opens with a Markdown link.
 */
function fieldsOf(matter: string): Map<string, string> {
  const fields = Array.from(matter.matchAll(FIELD), ([, key = '', value = '']): [string, string] => [
    key.toLowerCase().replace(/[_-]/g, ''),
    value
      .slice(0, LONGEST_TEXT)
      .replace(/ # .*/g, '')
      .trim()
      .replace(/^(["'])(.*)\1$/, '$2')
      .replace(/\n\s*- /g, ', '),
  ]);
  return new Map(fields.filter(([, value]) => value));
}

/** The values of lines such as `* Status: accepted`, `:Status: Accepted` and `| Status | Accepted |`. */
function labelled(lines: string[], label: string): string[] {
  const form = new RegExp(String.raw`^${label} {0,40}[:|](.*)`, 'i');
  return lines.flatMap((line) => form.exec(line.replace(LINE_PREFIX, ''))?.[1]?.trim() || []);
}

/** A status opens a statement. In "Accepted. Redis was rejected", the second word of status is about something else. */
function statusIn(text: string): DecisionStatus | undefined {
  const statements = text.split(BETWEEN_STATUSES);
  const openings = statements.map((statement) => statement.replace(LINE_PREFIX, '').replace(/^\[|^status\W+/i, ''));
  const status = STATUS_WORDS.find(([, , word]) => openings.some((opening) => word.test(opening)))?.[0];
  return (status ?? 'accepted') === 'accepted' && IN_PART.test(text) ? 'partly superseded' : status;
}

/**
 * What follows a verb wherever the record is its subject: in a field, in a clause of the status, or at the start of a
 * line. That leaves out "partly superseded by" and "ADR 5 supersedes".
 */
function declarations(
  verb: string,
  { fields, statuses, lines }: { fields: Map<string, string>; statuses: string; lines: string[] },
): string[] {
  const after = (text: string, opening: string): string[] =>
    Array.from(text.matchAll(new RegExp(`${opening}${SUBJECT}${verb}`, 'gi')), ({ index, 0: { length } }) =>
      text.slice(index + length),
    );
  const statements = statuses
    .split(BETWEEN_STATEMENTS)
    .map((statement) => collapseWhitespace(statement.replace(LINE_PREFIX, '')));
  const openings = lines.flatMap((line, index) => {
    const opening = line.replace(LINE_PREFIX, '');
    // A line that opens in lower case goes on with a sentence about something else.
    return /^[NRST]/.test(opening)
      ? `${opening.replaceAll('|', ' ')}${/(?:by|des|:)$/.test(opening) ? ` ${lines[index + 1] ?? ''}` : ''}`
      : [];
  });
  return [
    ...[...fields].flatMap(([key, value]) => after(`${key} ${value}`, '^')),
    ...statements.flatMap((statement) => after(statement, CLAUSE_START)),
    ...openings.flatMap((opening) => after(opening, '^')),
  ];
}

function dateIn(text = ''): string | undefined {
  const date = /\b(?:19|20)\d\d-\d\d-\d\d/.exec(text)?.[0];
  return date && (new Date(date).toJSON() as string | null)?.startsWith(date) ? date : undefined;
}
