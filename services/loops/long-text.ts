import { setImmediate as yieldToEventLoop } from 'node:timers/promises';
import { anyOf } from '#contracts/patterns';
import { redactSecrets } from '#contracts/secrets';

/** A long text is changed in pieces of this length, so that other requests are served in between. */
const PIECE_LENGTH = 2 ** 18;
/** No private key is longer than this. */
const KEY_LENGTH = 2 ** 14;

/* eslint-disable no-control-regex -- a log is full of them */
export const ESCAPES = anyOf(
  [
    ['a colour or a move of the cursor', '\x1b[31m', /\x1b\[[0-?]{0,60}[ -/]{0,4}[@-~]/],
    ["a window's title or a link", '\x1b]0;build\x07', /\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)/],
    ['a short sequence', '\x1b(B', /\x1b(?:[()][\w]|[0-~])/],
    ['a colour as `gh run view --log` writes it', '^[[31m', /\^\[\[[\d;]{0,60}[mK]/],
  ],
  'g',
);
/** This matches the byte order mark, and control characters other than tabs and line ends. */
const CONTROLS = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]/g;
/* eslint-enable no-control-regex */
/**
 * Actions, Azure, GitLab and Jenkins put a time such as `2025-01-02T03:04:05.678Z` before each line.
 * `gh run view --log` puts the job and the step before that, each followed by a tab.
 */
const TIMESTAMP = /^(?:[^\t\n\r]{1,200}\t[^\t\n\r]{1,200}\t)?\[?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z\]?(?: \d\d[OE][ +]| )?/gm;

/** Removes terminal escapes and the time before each line. Every line keeps its number. */
const plainLog = (log: string): Promise<string> =>
  inPieces(log, (piece) => piece.replace(ESCAPES, '').replace(CONTROLS, '').replace(TIMESTAMP, ''));

/** Redacts secrets. Every line keeps its number, even after a secret of several lines. */
export const redactLines = (text: string): Promise<string> =>
  inPieces(text, (piece) => redactSecrets(piece, { keepLines: true }).text);

/**
 * Makes a log plain and then redacts it. A colour before a token, or a time before each line of a key, would hide it.
 */
export const safeLog = async (log: string): Promise<string> => redactLines(await plainLog(log));

async function inPieces(text: string, change: (piece: string) => string): Promise<string> {
  const changed: string[] = [];
  for (let start = 0; start < text.length;) {
    if (start > 0) await yieldToEventLoop();
    const ahead = text.slice(start, start + PIECE_LENGTH);
    const piece = start + PIECE_LENGTH < text.length ? ahead.slice(0, cutIn(ahead)) : ahead;
    changed.push(change(piece));
    start += piece.length;
  }
  return changed.join('');
}

/**
 * Finds where a piece can end without splitting a secret: after a line if possible, but neither inside a private key
 * nor before an indented line, which may continue a secret.
 */
function cutIn(text: string): number {
  const key = text.indexOf('-----BEGIN ', text.length - KEY_LENGTH);
  let limit = key < 0 ? text.length - 100 : key;
  for (
    let before;
    (before = text.lastIndexOf('-----BEGIN ', limit - 1)) > Math.max(limit - KEY_LENGTH, PIECE_LENGTH / 2);
  )
    limit = before;
  let line = text.lastIndexOf('\n', limit);
  while (line > limit - KEY_LENGTH / 4 && /^[+-]?[ \t]/.test(text.slice(line + 1, line + 3)))
    line = text.lastIndexOf('\n', line - 1);
  if (text.slice(line, line + 100).includes(' value: ')) line = text.lastIndexOf('\n', line - 1);
  const cuts = [line, text.lastIndexOf('\r', limit), text.lastIndexOf(' ', limit)];
  return (cuts.find((cut) => cut > PIECE_LENGTH / 4) ?? limit - 1) + 1;
}
