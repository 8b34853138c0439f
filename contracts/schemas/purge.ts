import { z } from 'zod';
import { Instant } from './common.ts';

/** A digest can recognise a purged text inside other text, without holding the text itself. */
export const TextDigest = z.object({
  length: z.int(),
  opening: z.int().describe("A short rolling hash of the text's first characters"),
  rolling: z.int().describe('A rolling hash of the whole text'),
  sha256: z.string(),
  wholeOnly: z.boolean().optional().describe('It is too short to mean anything inside a longer text'),
});
export type TextDigest = z.infer<typeof TextDigest>;

/** All that a service needs to find its own copies of what a purge erased. */
export const PurgeTarget = z.object({
  projectId: z.int(),
  memoryIds: z.array(z.string()),
  proposalIds: z.array(z.string()),
  digests: z.array(TextDigest),
  createdAt: Instant,
});
export type PurgeTarget = z.infer<typeof PurgeTarget>;

/** Transcripts are never counted, or a purge would be a way to search them. */
export const PurgeCounts = z.object({ workspaces: z.int(), runs: z.int(), triggers: z.int() }).partial();
export type PurgeCounts = z.infer<typeof PurgeCounts>;

/**
 * These steps follow the memory service's own: two other services, and then the rewrite of an embedded store's files.
 */
export const PurgeStep = z.enum(['agents', 'loops', 'files']);
export type PurgeStep = z.infer<typeof PurgeStep>;
