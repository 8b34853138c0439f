import { open } from 'node:fs/promises';
import { pipeline, type Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { JSONParser } from '@streamparser/json';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';

const GZIP_MAGIC = 0x1f8b;

/** Streams the items of a JSON array, since the largest data set is longer than a string may be. */
export async function* readRecords(file: string): AsyncGenerator<unknown> {
  const parser = new JSONParser({ paths: ['$.*'], keepStack: false });
  const parsed: unknown[] = [];
  parser.onValue = ({ key, value }) => {
    if (typeof key !== 'number') throw new Error('it holds an object, not an array');
    parsed.push(value);
  };
  try {
    for await (const chunk of (await bytesOf(file)) as AsyncIterable<Buffer>) {
      parser.write(chunk);
      yield* parsed.splice(0);
    }
    if (!parser.isEnded) throw new Error('it ends too early');
  } catch (error) {
    if (hasCode(error, 'ENOENT')) throw new ProblemError('not_found', `There is no file ${file}. Check --source.`);
    throw new ProblemError(
      'invalid_input',
      `Cannot read ${file}: ${messageOf(error).replace(/\.$/, '')}. It must be a JSON array in UTF-8, plain or gzipped.`,
    );
  }
}

async function bytesOf(file: string): Promise<Readable> {
  const handle = await open(file);
  try {
    const { buffer } = await handle.read(Buffer.alloc(2), 0, 2, 0);
    const bytes = handle.createReadStream({ start: 0 });
    // A failure of either stream reaches whoever reads the last one.
    return buffer.readUInt16BE() === GZIP_MAGIC ? pipeline(bytes, createGunzip(), () => {}) : bytes;
  } catch (error) {
    await handle.close();
    throw error;
  }
}
