import { z } from 'zod';
import { Instant } from './common.ts';

/** The state of one person's connection to the server's workspace services. */
export const Enrollment = z
  .object({
    id: z.string().nullable().describe('Of the latest request for consent'),
    status: z.enum(['disconnected', 'pending', 'connected', 'denied', 'cancelled', 'expired', 'failed']),
    reason: z.string().nullable().describe('What went wrong'),
    expiresAt: Instant.nullable().describe('When pending consent lapses'),
    required: z.boolean().describe('Whether questions are refused until all are connected'),
    services: z
      .array(z.object({ name: z.string(), connected: z.boolean(), tools: z.array(z.string()) }))
      .describe('Empty if the server has no bundle. There are no tools until all are connected'),
  })
  .meta({ id: 'Enrollment' });
export type Enrollment = z.infer<typeof Enrollment>;
