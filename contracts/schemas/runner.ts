import { z } from 'zod';

/**
 * The runner fetches its job and posts the result here. Its bearer token is the job's ticket, which opens nothing else.
 */
export const RUNNER_JOB_PATH = '/runner/job';
/** The agent writes what it has learnt to this file in the clone. It is never part of the patch. */
export const RUNNER_NOTES_FILE = '.memory-notes.md';
export const RUNNER_LIMITS = { output: 4000, checks: 20, patchBytes: 4 * 2 ** 20 } as const;

export const runnerQueueOf = (loopsQueue: string): string => `${loopsQueue}-runner`;

export const Checks = z.array(z.string().trim().min(1).max(1000)).max(RUNNER_LIMITS.checks);
const Tail = z.string().max(RUNNER_LIMITS.output);

export const RunnerJob = z.object({
  task: z.string(),
  commit: z.string(),
  branch: z.string(),
  checks: Checks,
  mostPatchBytes: z.int(),
  parts: z.int().describe("Of a git pack that holds the commit's files"),
});
export type RunnerJob = z.infer<typeof RunnerJob>;

export const RunnerResult = z.union([
  z.strictObject({ failure: Tail }),
  z.strictObject({
    patch: z.base64(),
    said: Tail,
    notes: Tail,
    checks: z.array(z.strictObject({ passed: z.boolean(), ending: Tail, output: Tail })).max(RUNNER_LIMITS.checks),
  }),
]);
export type RunnerResult = z.infer<typeof RunnerResult>;
