import type { z } from 'zod';
import { badFile, readJson, validated, writeJson } from './user-files.ts';

/**
 * The format version of run and comparison files. Raise it when a field is removed or changes its meaning, but not when
 * one is added.
 */
const FORMAT = 1;

export const writeResult = (path: string, result: object): Promise<void> =>
  writeJson(path, { format: FORMAT, ...result });

/** A file without a `format` field has format 1. */
export async function readResult<Schema extends z.ZodType>(
  schema: Schema,
  path: string,
  { writer, adviceIfMissing }: { writer: string; adviceIfMissing: string },
): Promise<z.output<Schema>> {
  const given = await readJson(path, adviceIfMissing);
  const format = typeof given === 'object' && given !== null && 'format' in given ? given.format : 1;
  if (format !== FORMAT)
    throw badFile(
      path,
      `has format ${JSON.stringify(format)}, and this version reads format ${FORMAT}. Upgrade, or write it again with "${writer}".`,
    );
  return validated(schema, given, `${path} is not what "${writer}" writes`);
}
