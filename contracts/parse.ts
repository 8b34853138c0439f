import { z } from 'zod';
import { ProblemError } from './errors.ts';
import { LIMITS } from './limits.ts';

const ISSUES_SHOWN = 5;

/** Cleans and validates what a caller sent, or says which field is wrong and why. */
export function parseInput<Schema extends z.ZodType>(schema: Schema, value: unknown): z.output<Schema> {
  const result = schema.safeParse(withoutUnsupportedNulls(schema, storable(value, 0)), {
    error: inPlainWords,
  });
  if (result.success) return result.data;
  const { issues } = result.error;
  const tooLarge = issues.some((issue) => issue.code === 'custom' && issue.params?.tooLarge === true);
  const lines = issues
    .slice(0, ISSUES_SHOWN)
    .map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message));
  throw new ProblemError(tooLarge ? 'too_large' : 'invalid_input', lines.join('; '));
}

/** Returns the message that follows a field's name, or undefined to keep zod's own. */
function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'is required';
  if (issue.code !== 'too_big' && issue.code !== 'too_small') return undefined;
  const [bound, limit] = issue.code === 'too_big' ? ['at most', issue.maximum] : ['at least', issue.minimum];
  if (issue.origin === 'string')
    return limit === 1 && bound === 'at least' ? 'must not be empty' : `must be ${bound} ${limit} characters long`;
  if (issue.origin === 'array') return `must have ${bound} ${limit} ${limit === 1 ? 'item' : 'items'}`;
  return issue.inclusive ? `must be ${bound} ${limit}` : undefined;
}

export const nestedTooDeeply = (): ProblemError =>
  new ProblemError('invalid_input', `The input is nested more than ${LIMITS.nesting} levels deep. Flatten it.`);

/** Removes NUL and repairs lone surrogates, since Postgres can store neither. */
function storable(value: unknown, depth: number): unknown {
  if (typeof value === 'string') return value.replaceAll('\0', '').toWellFormed();
  if (typeof value !== 'object' || value === null) return value;
  if (depth >= LIMITS.nesting) throw nestedTooDeeply();
  if (Array.isArray(value)) return value.map((item) => storable(item, depth + 1));
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, storable(item, depth + 1)]));
}

/**
 * Many clients send null for a field that they leave out, so null is dropped wherever the schema does not accept it.
 */
function withoutUnsupportedNulls(schema: z.ZodType, value: unknown): unknown {
  if (!(schema instanceof z.ZodObject) || typeof value !== 'object' || value === null || Array.isArray(value))
    return value;
  const fields = schema.shape as Record<string, z.ZodType>;
  return Object.fromEntries(
    Object.entries(value).filter(
      ([name, item]) => item !== null || !Object.hasOwn(fields, name) || fields[name]?.safeParse(null).success,
    ),
  );
}
