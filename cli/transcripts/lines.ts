import { readSync } from 'node:fs';

const CHUNK_BYTES = 64 * 1024;
const LINE_BYTES = 2 ** 20;
const STRING_BYTES = 32 * 1024;
const WORD_BYTES = 4 * 1024;
const [NEWLINE, SPACE, QUOTE, BACKSLASH] = Buffer.from('\n "\\');

export interface Line {
  /** This is null if the line is too long even after its long strings are cut. */
  text: string | null;
  /** The offset of the byte after the line. */
  end: number;
  /** This is false for a last line that may be half written. */
  hasNewline: boolean;
}

/** Reads lines from a byte offset, in bounded memory however long they are. */
export function* linesOf(descriptor: number, from: number): Generator<Line> {
  let start = from;
  let held: Buffer[] = [];
  const lineUpTo = (end: number, last: Buffer, hasNewline: boolean): Line => {
    const text =
      end - start > LINE_BYTES
        ? withShortStrings(descriptor, start, end)
        : (held.length > 0 ? Buffer.concat([...held, last]) : last).toString();
    [start, held] = [end, []];
    return { text, end, hasNewline };
  };

  let position = from;
  for (const chunk of chunksOf(descriptor, from)) {
    let next = 0;
    for (let newline; (newline = chunk.indexOf(NEWLINE!, next)) >= 0; next = newline + 1)
      yield lineUpTo(position + newline + 1, chunk.subarray(next, newline), true);
    position += chunk.length;
    if (position - start <= LINE_BYTES) held.push(Buffer.from(chunk.subarray(next)));
  }
  if (position > start) yield lineUpTo(position, Buffer.alloc(0), false);
}

/** The buffer is reused, so each chunk is overwritten by the next. */
function* chunksOf(descriptor: number, from: number, to = Infinity): Generator<Buffer> {
  const buffer = Buffer.allocUnsafe(CHUNK_BYTES);
  for (let read; (read = readSync(descriptor, buffer, 0, Math.min(CHUNK_BYTES, to - from), from)) > 0; from += read)
    yield buffer.subarray(0, read);
}

/**
 * A giant line is a small record around a pasted image or a whole file, so its long strings are cut and the rest is
 * kept. A cut falls between words where it can: half a secret might not be recognised, and half an escape is not JSON.
 */
function withShortStrings(descriptor: number, from: number, to: number): string | null {
  const kept = Buffer.allocUnsafe(LINE_BYTES);
  let [length, stringBytes, isInString, isEscaped, isCut] = [0, 0, false, false, false];
  for (const chunk of chunksOf(descriptor, from, to)) {
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index]!;
      if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) [isInString, stringBytes, isCut] = [!isInString, 0, false];
      else if (isInString) {
        isEscaped = byte === BACKSLASH;
        isCut ||= ++stringBytes > STRING_BYTES + (isEscaped || byte === SPACE ? 0 : WORD_BYTES);
      }
      if (isCut) continue;
      if (length === LINE_BYTES) return null;
      kept[length++] = byte;
    }
  }
  return kept.toString('utf8', 0, length);
}
