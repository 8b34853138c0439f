// A prompt also holds what its writer pasted or quoted, and none of that is a request.

const FENCED = /^ *(`{3,}|~{3,}|""")[^]*?(?:^ *\1|(?![^]))/gm;
const ELEMENT = /^ *<([a-z][\w-]*)(?: [^>\n]{0,200})?>[^]*?<\/\1>/gim;
/** Quotations, code, diffs, logs, others' turns, and the lines of our own context packs. */
const NOT_TYPED =
  /^(?: {4}|\t| *(?:[>|+$❯⏺#]|\/[/*]|\d+[ :]+[+|-]|\[[\w :.-]+\]|(?:error|warning|warn|info|hint|assistant|claude|system|user):))|\bm_\w{8,}/i;
const INTRODUCES_A_PASTE =
  /\b(?:says?|said|wrote|reads|prints?|printed|shows?|got|getting|output|logs?|error|message|file|readme|docs?|comment|feedback|review|issue|e-?mail|text|page|translate|summari[sz]e|proofread|pasted?|contents?|\w+\.(?:md|txt))\b/i;
const ASKS_TO_KEEP = /\b(?:remember|from now on|going forward|keep in mind)\b/i;
const BULLET = /^ *(?:[-*•]|\d+[.)]) +/;
const PIECE = /`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'(?!\w)|\b(?:e\.g|i\.e|etc|vs)\.|[.!?]+\s+|[^]/g;
/** Where one sentence goes on with a request of its own. */
const NEW_CLAUSE =
  /(?:,? (?:and|but|so)|[;,]| [-–—]+) (?=(?:also,? |please )*(?:remember(?: that \w|:)|keep in mind that|from now on,? \w|going forward,? \w|(?<=(?:and|but|;) )(?:always|never) (?:use|add|run|log|commit|push|edit|write|keep|put|touch) ))/i;

/** The sentences that a person wrote, line by line. A list under "Remember this:" gets that heading on each item. */
export function ownSentences(prompt: string): string[][] {
  const paragraphs = prompt
    .replace(/\r\n?/g, '\n')
    .replaceAll('’', "'")
    .replace(FENCED, '>')
    .replace(ELEMENT, '>')
    // A line that was only wrapped.
    .replace(/\n(?=[a-z]+ )(?<=^[^>\n].{48,}[a-z,]\n)/gm, ' ')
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
  const isReported = /["“]|(?<!\w)'|\b(?:says?|said|wrote)\b/.test(before);
  const isForOnce = /^(?:just )?for (?:now|today|this (?!repo|project|codebase))/i.test(before);
  return at && !isReported && !isForOnce ? [before, sentence.slice(at.index + at[0].length)] : [sentence];
}
