import { JSONParser, TokenType } from '@streamparser/json';
import { messageOf } from '#contracts/errors';
import { describeBytes, LIMITS } from '#contracts/limits';

/** `place` is where a person finds it in the file. */
export type Entry = { place: string; record: unknown } | { place: string; failure: string };

/** An object with one of these lists is a wrapper around the records, and no record itself. */
const LIST_KEYS = ['records', 'memories'];
const RECORD_CHARACTERS = LIMITS.requestBytes / 2;
const FIELDS = [
  'id',
  'text',
  'summary',
  'type',
  'tags',
  'importance',
  'confidence',
  'thread',
  'speaker',
  'status',
  'externalId',
  'occurredAt',
  'createdAt',
  'updatedAt',
  'deletedAt',
];
const FIELD_BY_SPELLING = new Map(FIELDS.map((field) => [field.toLowerCase(), field]));
/** Enough to hold the first line of any JSON Lines file that a person writes, or the keys that precede a wrapper's list. */
const OPENING_CHARACTERS = 65_536;

/** Reads a JSON array, an object around one, or JSON Lines, holding only a record or so at a time. */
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
  if (opening.trim()) yield* isJsonLines(opening) ? readLines(whole()) : readDocument(whole());
}

/** By the first line alone: it holds a record, or at least opens no array, wrapper or object of many lines. */
function isJsonLines(opening: string): boolean {
  const [firstLine = ''] = opening.trimStart().split('\n', 1);
  const list = new RegExp(`(?<!\\\\)"(?:${LIST_KEYS.join('|')})"\\s*:\\s*\\[`, 'i').exec(firstLine);
  const wrapsList = !!list && !/(?<!\\)"text"\s*:/i.test(firstLine.slice(0, list.index));
  return !/^(?:\[|\{\s*$)/.test(firstLine) && !wrapsList;
}

async function* readLines(chunks: AsyncIterable<string>): AsyncGenerator<Entry> {
  let [number, unfinished] = [0, ''];
  function* entriesOf(lines: string[]): Generator<Entry> {
    for (const line of lines) {
      const place = `line ${++number}`;
      if (!line.trim()) continue;
      try {
        yield entryOf(place, JSON.parse(line));
      } catch {
        yield { place, failure: 'it is not valid JSON' };
      }
    }
  }
  for await (const chunk of chunks) {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    yield* entriesOf(lines);
    if (unfinished.length > RECORD_CHARACTERS) throw tooLong(`line ${number + 1}`);
  }
  yield* entriesOf([unfinished]);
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
    const isWrapper = (holder: unknown): boolean =>
      Object.keys(holder ?? {}).every((name) => name.toLowerCase() !== 'text');
    const inWrapper = stack.length === 2 && isListKey(stack[1]?.key) && isWrapper(stack[1]?.value);
    const inList = Array.isArray(parent) && (stack.length === 1 || inWrapper);
    const isContainer = Array.isArray(value) || (isWrapper(value) && Object.keys(value ?? {}).some(isListKey));
    if (!inList && (stack.length > 0 || isContainer)) return;
    ready.push(entryOf(`record ${++count}`, value));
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

/** Takes a record as people type it: `Text`, `created_at`, tags with commas, an empty string for no date. */
function entryOf(place: string, value: unknown): Entry {
  if (typeof value !== 'object' || value === null || Array.isArray(value))
    return { place, failure: 'it is not an object with a "text"' };
  const given = Object.entries(value).map(([key, item]): [string, unknown] => [
    FIELD_BY_SPELLING.get(key.replace(/[\s_-]/g, '').toLowerCase()) ?? key,
    item,
  ]);
  const record = Object.fromEntries(given.filter(([key, item]) => item !== '' || key === 'text'));
  if (typeof record.tags === 'string') record.tags = record.tags.split(',');
  for (const field of ['importance', 'confidence']) {
    if (typeof record[field] === 'string' && /^\s*\d*\.?\d+\s*$/.test(record[field]))
      record[field] = Number(record[field]);
  }
  if (typeof record.status === 'string') record.status = record.status.trim().toLowerCase();
  return depthOf(record) < LIMITS.nesting - 2 ? { place, record } : { place, failure: 'it is nested too deeply' };
}

function depthOf(value: unknown, depth = 0): number {
  if (typeof value !== 'object' || value === null || depth > LIMITS.nesting) return depth;
  return Object.values(value).reduce<number>((deepest, item) => Math.max(deepest, depthOf(item, depth + 1)), depth);
}
