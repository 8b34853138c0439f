import type { z } from 'zod';

/** These limit what a caller may send. Redaction, a purge or an earlier release may have stored a value outside them. */
const INPUT_LIMITS = new Set(['too_big', 'too_small', 'invalid_format', 'unrecognized_keys', 'custom']);

function isInputLimit(issue: z.core.$ZodIssue): boolean {
  if (issue.code === 'invalid_union') return issue.errors.some((branch) => branch.every(isInputLimit));
  return INPUT_LIMITS.has(issue.code);
}

/**
 * Parses JSON that was read from the database. A value of the wrong shape is an error, which names the field and never quotes
 * it. A value that only breaks a limit on input, such as a length, is returned as it was stored.
 */
export function parseStored<Schema extends z.ZodType>(schema: Schema, value: unknown, what: string): z.output<Schema> {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  const issue = result.error.issues.find((each) => !isInputLimit(each));
  if (!issue) return value as z.output<Schema>;
  throw new Error(`The stored ${[what, ...issue.path].join('.')} does not fit its schema: ${issue.message}.`);
}
