import type { z } from 'zod';

/** Returns undefined unless the reply is one JSON value of this shape. A code fence around it is ignored. */
export function readModelJson<Answer>(reply: string, schema: z.ZodType<Answer>): Answer | undefined {
  try {
    return schema.parse(JSON.parse(reply.trim().replace(/^```(?:json)?([^]*)```$/i, '$1')));
  } catch {
    return undefined;
  }
}
