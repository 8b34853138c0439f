import { access, constants, mkdir, readFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import type { z } from 'zod';
import { hasCode, messageOf, parseInput, ProblemError } from '#contracts';
import { replaceFile } from '#contracts/replace-file';

export const badFile = (place: string, errorText: string): ProblemError =>
  new ProblemError('invalid_input', `${place}: ${errorText}`);

/** Returns the same text whether the file has a byte order mark, UTF-16 or CRLF. */
async function readText(path: string, adviceIfMissing: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT') || hasCode(error, 'ENOTDIR'))
      throw new ProblemError('not_found', `There is no file ${path}. ${adviceIfMissing}`);
    throw badFile(path, hasCode(error, 'EISDIR') ? 'is a folder. Name a file.' : messageOf(error));
  });
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes).replace(/\r\n?/g, '\n');
  } catch {
    throw badFile(path, 'is not UTF-8 text. Save it as UTF-8.');
  }
}

export function validated<Schema extends z.ZodType>(schema: Schema, value: unknown, place: string): z.output<Schema> {
  try {
    return parseInput(schema, value);
  } catch (error) {
    throw badFile(place, messageOf(error));
  }
}

export async function readToml(path: string, adviceIfMissing: string): Promise<Record<string, unknown>> {
  const text = await readText(path, adviceIfMissing);
  try {
    return parseToml(text);
  } catch (error) {
    throw badFile(path, messageOf(error).trim());
  }
}

export async function readJson(path: string, adviceIfMissing: string): Promise<unknown> {
  return jsonOf(await readText(path, adviceIfMissing), path);
}

/** Reads one value from each line, and skips blank lines and those that start with `#`. */
export async function readJsonLines(
  path: string,
  adviceIfMissing: string,
): Promise<{ place: string; value: unknown }[]> {
  return (await readText(path, adviceIfMissing)).split('\n').flatMap((line, index) => {
    const place = `${path}, line ${index + 1}`;
    return /^\s*(#|$)/.test(line) ? [] : [{ place, value: jsonOf(line, place) }];
  });
}

function jsonOf(text: string, place: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw badFile(place, `is not valid JSON (${messageOf(error)}).`);
  }
}

const unwritable = (path: string, error: unknown): ProblemError =>
  badFile(path, `cannot be written (${messageOf(error)}). Choose another place with --out.`);

/** Creates the file's folder. Long work calls this first, so that it does not end with nowhere to put its result. */
export async function ensureWritableFolder(path: string): Promise<void> {
  try {
    await mkdir(dirname(path), { recursive: true });
    await access(dirname(path), constants.W_OK);
  } catch (error) {
    throw unwritable(path, error);
  }
}

/** The write is atomic, so that a failure does not replace the last good file. */
export async function writeText(path: string, text: string): Promise<void> {
  await ensureWritableFolder(path);
  try {
    replaceFile(path, text);
  } catch (error) {
    throw unwritable(path, error);
  }
}

export const writeJson = (path: string, value: unknown): Promise<void> =>
  writeText(path, `${JSON.stringify(value, null, 2)}\n`);
