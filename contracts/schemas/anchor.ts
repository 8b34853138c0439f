import { z } from 'zod';
import { LIMITS } from '../limits.ts';
import { ANCHOR_STATES } from '../vocabulary.ts';
import { Id, Instant } from './common.ts';
import { SourcePath, Fingerprint, Memory, MemoryText } from './memory.ts';

export const CommitId = z.string().regex(/^[\da-f]{40,64}$/, 'must be a full commit hash');

/** What a checkout needs of a memory to check its anchors. */
export const AnchoredMemory = Memory.pick({
  id: true,
  version: true,
  summary: true,
  sources: true,
  createdAt: true,
}).extend({
  isSection: z.boolean().describe('Its text is the anchored lines themselves, from `ingest`'),
  landed: z.array(z.int()).describe('The sources, by index, that have been seen on the default branch'),
});
export type AnchoredMemory = z.infer<typeof AnchoredMemory>;

export const AnchorVerdict = z.object({
  index: z.int().min(0).describe("Of the memory's sources"),
  state: z.enum([...ANCHOR_STATES, 'unknown']).describe('Unknown: not on the default branch yet, or no fingerprint'),
  now: z
    .object({
      path: SourcePath,
      startLine: z.int().min(1).optional(),
      endLine: z.int().min(1).optional(),
      fingerprint: Fingerprint,
    })
    .refine(({ startLine = 0, endLine = Infinity }) => startLine <= endLine, 'endLine lies before startLine')
    .optional()
    .describe('Where the code, or what became of it, is; left out if the source is right as it stands'),
  diff: z.string().max(LIMITS.diffCharacters).optional(),
  text: MemoryText.optional().describe('What a changed section says now'),
});
export type AnchorVerdict = z.infer<typeof AnchorVerdict>;

export const AnchorReport = z.object({
  id: Id,
  version: z.int().min(1),
  anchors: z.array(AnchorVerdict).max(LIMITS.sources),
});
export type AnchorReport = z.infer<typeof AnchorReport>;

export const CheckedCommit = z.object({ commit: CommitId, committedAt: Instant });
export type CheckedCommit = z.infer<typeof CheckedCommit>;

export const AnchorChanges = z.object({
  stale: z.int().describe('Memories that were marked stale'),
  cleared: z.int().describe('Memories that are no longer stale'),
  moved: z.int().describe('Memories whose anchors point somewhere new'),
  fingerprinted: z.int().describe('Memories whose anchors got their first fingerprint'),
  proposed: z.int(),
  withdrawn: z.int(),
});
export type AnchorChanges = z.infer<typeof AnchorChanges>;
