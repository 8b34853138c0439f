import { JSONParser, TokenType } from '@streamparser/json';
import { messageOf } from '#contracts/errors';
import { describeBytes, LIMITS } from '#contracts/limits';
import { headerIn, readCsv } from './csv.ts';
import type { Entry } from './entry.ts';
import { CLAUDE_MEM_LISTS, entriesOf } from './other-products.ts';

/** An object with one of these lists is a wrapper around the records, unless it has one of the keys of a record. */
const LIST_KEYS = ['records', 'memories', 'results', ...CLAUDE_MEM_LISTS];
const RECORD_KEYS = /^(?:text|memory|entityType)$/i;
const RECORD_CHARACTERS = LIMITS.requestBytes / 2;
/** This is enough for the first line of a handwritten JSON Lines file, or for the keys before a wrapper's list. */
const OPENING_CHARACTERS = 65_536;

/** Streams the records of a JSON array, an object around one, JSON Lines or CSV. */
export async function* readRecords(text: AsyncIterable<string>): AsyncGenerator<Entry> {
  const chunks = text[Symbol.asyncIterator]();
  let opening = '';
  for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
    if ((opening += next.value).length >= OPENING_CHARACTERS) break;
  }
  async function* whole(): AsyncGenerator<string> {
    yield opening;
    yield* { [Symbol.asyncIterator]: () => chunks };
  }
  if (!opening.trim()) return;
  if (!/^\s*[[{]/.test(opening)) {
    const header = headerIn(opening);
    if (header) {
      yield* readCsv(whole(), header);
      return;
    }
    if (!/^\s*\{/m.test(opening)) throw new Error('it is not JSON, nor CSV with a header that names a column "text"');
  }
  yield* isJsonLines(opening) ? readLines(whole()) : readDocument(whole());
}

/** The text is JSON Lines unless its first line opens an array, a wrapper or an object of several lines. */
function isJsonLines(opening: string): boolean {
  const [firstLine = ''] = opening.trimStart().split('\n', 1);
  const list = new RegExp(`(?<!\\\\)"(?:${LIST_KEYS.join('|')})"\\s*:\\s*\\[`, 'i').exec(firstLine);
  const wrapsList = !!list && !/(?<!\\)"(?:text|memory|entityType)"\s*:/i.test(firstLine.slice(0, list.index));
  return !/^(?:\[|\{\s*$)/.test(firstLine) && !wrapsList;
}

async function* readLines(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  let [number, unfinished] = [0, ''];
  function* entriesIn(lines: string[]): Generator<Entry> {
    for (const line of lines) {
      const place = `line ${++number}`;
      if (!line.trim()) continue;
      try {
        yield* entriesOf(place, JSON.parse(line));
      } catch {
        yield { place, failure: 'it is not valid JSON' };
      }
    }
  }
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* entriesIn(lines);
    if (unfinished.length > RECORD_CHARACTERS) throw tooLong(`line ${number + 1}`);
  }
  yield* entriesIn([unfinished]);
}

async function* readDocument(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  const parser = new JSONParser({ separator: '' });
  const ready: Entry[] = [];
  let [count, sinceRecord] = [0, 0];
  let depth = 0;
  parser.onToken = ({ token }) => {
    if (token === TokenType.RIGHT_BRACE || token === TokenType.RIGHT_BRACKET) depth--;
    if ((token === TokenType.LEFT_BRACE || token === TokenType.LEFT_BRACKET) && ++depth > LIMITS.nesting)
      throw new Error(`it is nested more than ${LIMITS.nesting} levels deep`);
  };
  parser.onValue = ({ value, parent, stack }) => {
    const isListKey = (name: unknown): boolean => typeof name === 'string' && LIST_KEYS.includes(name.toLowerCase());
    const isWrapper = (holder: unknown): boolean => Object.keys(holder ?? {}).every((name) => !RECORD_KEYS.test(name));
    const inWrapper = stack.length === 2 && isListKey(stack[1]?.key) && isWrapper(stack[1]?.value);
    const inList = Array.isArray(parent) && (stack.length === 1 || inWrapper);
    const isContainer = Array.isArray(value) || (isWrapper(value) && Object.keys(value ?? {}).some(isListKey));
    if (!inList && (stack.length > 0 || isContainer)) return;
    ready.push(...entriesOf(`record ${++count}`, value, inWrapper ? String(stack[1]?.key) : undefined));
    sinceRecord = 0;
    if (inList) parent.pop();
  };
  let failure: unknown;
  parser.onError = (error) => (failure ??= error);
  for await (const chunk of chunks) {
    parser.write(chunk);
    yield* ready.splice(0);
    if (failure) break;
    if ((sinceRecord += chunk.length) > RECORD_CHARACTERS) throw tooLong(`record ${count + 1}`);
  }
  if (!failure && !parser.isEnded) parser.end();
  if (failure)
    throw new Error(`it is not valid JSON ${count ? `after record ${count}` : 'at its start'} (${describe(failure)})`);
}

function describe(failure: unknown): string {
  const message = messageOf(failure);
  return /ended in/.test(message) ? 'it ends too early' : message.replace(/ (at chunk|in state).*/s, '');
}

function tooLong(place: string): Error {
  return new Error(`${place} is longer than ${describeBytes(RECORD_CHARACTERS)}`);
}
