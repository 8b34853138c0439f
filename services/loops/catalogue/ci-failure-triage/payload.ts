import { z } from 'zod';
import { describeBytes, LIMITS } from '#contracts';
import { Discussed } from '../post-report.ts';
import { CiRun } from '../subjects.ts';

export const Payload = Discussed.extend({
  // The limit counts characters, because decoding turned each byte that was not UTF-8 into three.
  log: z
    .string()
    .refine((log) => log.length <= LIMITS.logBytes, {
      message: `a CI log may be at most ${describeBytes(LIMITS.logBytes)}; send the failed job's log alone, or its end`,
      params: { tooLarge: true },
    })
    .optional(),
  ciRun: CiRun.optional(),
}).refine(
  ({ log, ciRun }) => !!log?.trim() || ciRun?.id !== undefined,
  'There is no log to read. Give one with --log FILE or as "log" in the payload, or name a failed run with --ci-run.',
);
export type Payload = z.infer<typeof Payload>;
