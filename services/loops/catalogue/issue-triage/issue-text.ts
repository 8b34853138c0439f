import { stripVTControlCharacters } from 'node:util';
import { anyOf } from '#contracts/patterns';
import type { Issue } from '../subjects.ts';

/** GitHub allows no longer a body. */
const BODY_CHARACTERS = 65_536;
const TITLE_CHARACTERS = 256;
/** Captures the backticks or tildes that open a block of code. */
const FENCE = /^\s{0,8}(`{3,}|~{3,})[^`]*$/;
/** Code or output that stands outside a fence. */
export const CODE_LINE = anyOf([
  ['an indented line that is no list item', '    total = 2', /^(?: {4}|\t)(?!\s*(?:[-*]|\d+\.) )\s*\S/],
  ['a prompt of Python or a shell', '>>> total(cart)', /^\s*(?:>>> |\$ |In ?\[\d+\]|Out ?\[\d+\])/],
  ["Python's traceback", 'File "tax.py", line 3', /^\s*(?:File "|Traceback )/],
]);
/** Captures the title of `### Steps` or of `**Steps**`. */
const HEADING = /^\s{0,3}(?:#{1,6} (.*)|\*\*([^*]+)\*\*:?\s*)$/;
const TICKED_BOX = /^\s*[-*] \[[xX]\] /;
/** What stands in a template's field that was left empty: `_No response_`, `N/A` or `TBD`. */
const NO_ANSWER = /^[\s_*]*(?:no response|n\/?a|none|tbd|todo|\.+|-+)?[\s_*.]*$/i;

/** An issue without what its template put there. */
export interface IssueText {
  title: string;
  /** The body without comments, ticked boxes, and headings under which nothing was written. */
  body: string;
  /** The author's sentences. */
  prose: string;
  /** Blocks of code and pasted output. */
  code: string;
  /** The headings that have something under them. */
  headings: string[];
}

const plain = (text: string, length: number): string =>
  stripVTControlCharacters(text.slice(0, length))
    .toWellFormed()
    .replace(/^\uFEFF/, '');

export function readIssue(issue: Pick<Issue, 'title' | 'body'>): IssueText {
  const parts = { body: [] as string[], prose: [] as string[], code: [] as string[], headings: [] as string[] };
  let [fence, heading]: (string | undefined)[] = [];
  let isInComment = false;
  const add = (kind: 'prose' | 'code' | 'body', line: string): void => {
    if (heading) {
      parts.headings.push(heading);
      parts.body.push(`**${heading}**`);
    }
    heading = undefined;
    if (kind !== 'body') parts[kind].push(line);
    parts.body.push(line);
  };
  for (let line of plain(issue.body, BODY_CHARACTERS).split(/\r\n?|\n/)) {
    if (fence) {
      if (line.trim().startsWith(fence)) fence = undefined;
      add(fence ? 'code' : 'body', line);
      continue;
    }
    [line, isInComment] = withoutComments(line, isInComment);
    line = line.trimEnd();
    const [, hashed, bold] = HEADING.exec(line) ?? [];
    fence = FENCE.exec(line)?.[1];
    if (TICKED_BOX.test(line)) continue;
    if (fence) add('body', line);
    else if (hashed ?? bold) heading = hashed ?? bold;
    else if (line.length < 20 && NO_ANSWER.test(line)) {
      if (parts.body.at(-1)) parts.body.push('');
    } else add(CODE_LINE.test(line) ? 'code' : 'prose', line);
  }
  return {
    title: plain(issue.title, TITLE_CHARACTERS).trim(),
    body: parts.body.join('\n').trim(),
    prose: parts.prose.join('\n'),
    code: parts.code.join('\n'),
    headings: parts.headings,
  };
}

function withoutComments(line: string, isInComment: boolean): [string, boolean] {
  let kept = '';
  for (let from = 0; ; isInComment = !isInComment) {
    const mark = isInComment ? '-->' : '<!--';
    const at = line.indexOf(mark, from);
    if (!isInComment) kept += line.slice(from, at < 0 ? undefined : at);
    if (at < 0) return [kept, isInComment];
    from = at + mark.length;
  }
}
