import type { z } from 'zod';

/** Undefined unless the reply is one JSON value of this shape. Models like to put it in a code fence. */
export function readModelJson<Answer>(reply: string, schema: z.ZodType<Answer>): Answer | undefined {
  try {
    return schema.parse(JSON.parse(reply.trim().replace(/^```(?:json)?([^]*)```$/i, '$1')));
  } catch {
    return undefined;
  }
}
