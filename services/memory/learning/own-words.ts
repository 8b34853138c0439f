// A prompt also holds what its writer pasted or quoted, and none of that is a request.
import { anyOf } from '#contracts/patterns';

/** Matches a block between fences or triple quotes. One that is never closed runs to the end of the prompt. */
const FENCED = /^ *(`{3,}|~{3,}|""")[^]*?(?:^ *\1|(?![^]))/gm;
/** Matches a pasted element such as `<log>…</log>`. */
const ELEMENT = /^ *<([a-z][\w-]*)(?: [^>\n]{0,200})?>[^]*?<\/\1>/gim;
/** A line break after a long line and before a word in lower case only wraps a sentence. */
const WRAPPED_LINE = /\n(?=[a-z]+ )(?<=^[^>\n].{48,}[a-z,]\n)/gm;

/** Matches lines that were pasted or quoted. */
export const NOT_TYPED = anyOf(
  [
    ['indented code', '    always(run)', /^(?: {4}|\t)/],
    ['a quotation, table, diff, prompt or comment', '> Never run the tests', /^ *(?:[>|+$❯⏺#]|\/[/*])/],
    ['a numbered line of a diff or listing', '12 + always(run)', /^ *\d+[ :]+[+|-]/],
    ['a line of a log', '[12:00:01] never connected', /^ *(?:\[[\w :.-]+\]|(?:error|warning|warn|info|hint):)/],
    ['a turn of another conversation', 'Assistant: always merge', /^ *(?:assistant|claude|system|user):/],
    ['a line of a context pack', '- (m_0a1b2c3d4e) Use pnpm', /\bm_\w{8,}/],
  ],
  'i',
);

/** A line that ends in a colon and has one of these words introduces a paste: "The log says:" */
const INTRODUCES_A_PASTE =
  /\b(?:says?|said|wrote|reads|prints?|printed|shows?|got|getting|output|logs?|error|message|file|readme|docs?|comment|feedback|review|issue|e-?mail|text|page|translate|summari[sz]e|proofread|pasted?|contents?|\w+\.(?:md|txt))\b/i;
const ASKS_TO_KEEP = /\b(?:remember|from now on|going forward|keep in mind)\b/i;
const BULLET = /^ *(?:[-*•]|\d+[.)]) +/;

/** Cuts a line into pieces, so that a full stop inside a quotation or an abbreviation ends no sentence. */
export const PIECE = anyOf(
  [
    ['code or a quotation', '"Stop. Now."', /`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)/],
    ['an abbreviation', 'e.g.', /\b(?:e\.g|i\.e|etc|vs)\./],
    ["a sentence's end", '. ', /[.!?]+\s+/],
    ['any other character', 'a', /[^]/],
  ],
  'g',
);

/** Matches the ", and " of "Fix the test, and remember that CI has no network", where a request of its own begins. */
const NEW_CLAUSE =
  /(?:,? (?:and|but|so)|[;,]| [-–—]+) (?=(?:also,? |please )*(?:remember(?: that \w|:)|keep in mind that|from now on,? \w|going forward,? \w|(?<=(?:and|but|;) )(?:always|never) (?:use|add|run|log|commit|push|edit|write|keep|put|touch) ))/i;
/** A clause that follows an opening quote or "says" is somebody else's. */
const REPORTED_SPEECH = /["“]|(?<!\w)'|\b(?:says?|said|wrote)\b/;
/** A clause that follows "For this task" does not last. */
const FOR_ONCE = /^(?:just )?for (?:now|today|this (?!repo|project|codebase))/i;

/**
 * Returns the sentences that a person wrote, line by line. A list under "Remember this:" gets that heading on each
 * item.
 */
export function ownSentences(prompt: string): string[][] {
  const paragraphs = prompt
    .replace(/\r\n?/g, '\n')
    .replaceAll('’', "'")
    .replace(FENCED, '>')
    .replace(ELEMENT, '>')
    .replace(WRAPPED_LINE, ' ')
    .split(/\n\s*\n/);
  const lines: string[] = [];
  let underHeading: 'none' | 'awaited' | 'list' = 'none';
  let isForeign = false;
  let paste: 'none' | 'awaited' | 'running' | 'perhaps over' = 'none';
  for (const paragraph of paragraphs) {
    if (paste === 'running') paste = 'perhaps over';
    for (const line of paragraph.split('\n').filter((line) => line.trim())) {
      isForeign = NOT_TYPED.test(line) || (isForeign && line.startsWith(' '));
      const introduces = line.trim().endsWith(':');
      // Nothing says where an unmarked paste ends, so only the last paragraph can be its writer's again.
      const isPasted = paste === 'running' || (paste === 'perhaps over' && paragraph !== paragraphs.at(-1));
      if (paste === 'awaited') paste = isForeign ? 'none' : 'running';
      else if (isForeign || isPasted || (paste === 'perhaps over' && !ASKS_TO_KEEP.test(line))) continue;
      else if (introduces && ASKS_TO_KEEP.test(line)) underHeading = 'awaited';
      else if (introduces && INTRODUCES_A_PASTE.test(line)) paste = 'awaited';
      else {
        const isAskedFor: boolean = underHeading === 'awaited' || (underHeading === 'list' && BULLET.test(line));
        lines.push(`${isAskedFor ? 'Remember: ' : ''}${line.replace(BULLET, '').trim()}`);
        underHeading = isAskedFor && BULLET.test(line) ? 'list' : 'none';
      }
    }
  }
  return lines.map(sentencesOf);
}

function sentencesOf(line: string): string[] {
  const sentences = [''];
  for (const [piece] of line.matchAll(PIECE)) {
    sentences[sentences.length - 1] += piece;
    if (/^[.!?]+\s/.test(piece)) sentences.push('');
  }
  return sentences.flatMap((sentence) => clausesOf(sentence.trim())).filter(Boolean);
}

function clausesOf(sentence: string): string[] {
  const at = NEW_CLAUSE.exec(sentence);
  const before = sentence.slice(0, at?.index);
  const isReported = REPORTED_SPEECH.test(before);
  const isForOnce = FOR_ONCE.test(before);
  return at && !isReported && !isForOnce ? [before, sentence.slice(at.index + at[0].length)] : [sentence];
}
