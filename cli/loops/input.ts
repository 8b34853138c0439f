import { createReadStream } from 'node:fs';
import { messageOf, ProblemError } from '#contracts/errors';
import { describeBytes, LIMITS } from '#contracts/limits';
import { usageError } from '../exit-codes.ts';

/** These are the magic numbers of zip and gzip files. */
const PACKED = /^(?:504b0304|1f8b)/;

/** Parses an option's JSON, which is given inline or as `@FILE`. */
export async function jsonOption<Value extends object>(
  flag: string,
  given: string | undefined,
  kind: 'object' | 'list' = 'object',
): Promise<Value | undefined> {
  if (given === undefined) return undefined;
  let value: unknown;
  try {
    value = JSON.parse(given.startsWith('@') ? await readText(given.slice(1), LIMITS.logRequestBytes) : given);
  } catch (error) {
    throw error instanceof ProblemError
      ? error
      : usageError(`${flag}: ${messageOf(error)}. Give JSON, or @FILE with JSON in UTF-8.`);
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value) !== (kind === 'list'))
    throw usageError(`${flag} must be a JSON ${kind}.`);
  return value as Value;
}

/** Reads an option's file. NUL characters are dropped, since JSON would take six bytes for each. */
export async function textOption(flag: string, file: string | undefined): Promise<string | undefined> {
  if (file === undefined) return undefined;
  try {
    return (await readText(file, LIMITS.logBytes)).replaceAll('\0', '');
  } catch (error) {
    throw error instanceof ProblemError ? error : usageError(`${flag}: ${messageOf(error)}. Give a text file, or -.`);
  }
}

async function readText(file: string, maxBytes: number): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of (file === '-' ? process.stdin : createReadStream(file)) as AsyncIterable<Buffer>) {
    if ((bytes += chunk.length) > maxBytes)
      throw new ProblemError(
        'too_large',
        `${file} is over ${describeBytes(maxBytes)}. Send only the part that matters.`,
      );
    chunks.push(chunk);
  }
  const content = Buffer.concat(chunks);
  if (PACKED.test(content.toString('hex', 0, 4))) throw usageError(`${file} is compressed. Unpack it first.`);
  // PowerShell's ">" writes UTF-16.
  return new TextDecoder(content[0] === 0xff && content[1] === 0xfe ? 'utf-16le' : 'utf-8').decode(content);
}
