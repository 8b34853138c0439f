import type { z } from 'zod';
import { readModelJson } from '#platform/model-json';
import type { LoopCapabilities } from './capabilities.ts';

/** Returns the model's answer, or undefined if there is no model or the answer does not fit. Check whatever it cites. */
export async function askJson<Answer>(
  can: Pick<LoopCapabilities, 'askModel'>,
  schema: z.ZodType<Answer>,
  question: Parameters<LoopCapabilities['askModel']>[0],
): Promise<Answer | undefined> {
  const reply = await can.askModel(question);
  return reply === undefined ? undefined : readModelJson(reply, schema);
}
