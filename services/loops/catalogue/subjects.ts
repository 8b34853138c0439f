import { z } from 'zod';

// What a webhook or `--issue`, `--pr` and `--ci-run` put in a payload. One written by hand may leave most of it out.

const Text = z
  .string()
  .nullish()
  .transform((text) => text ?? '');
const Optional = z
  .string()
  .nullish()
  .transform((text) => text ?? undefined);
/** Labels may be given as names or as GitHub's objects. */
const Labels = z.array(z.union([z.string(), z.object({ name: z.string() }).transform(({ name }) => name)])).default([]);

export const Issue = z.object({
  number: z.int().min(1).optional(),
  title: Text,
  body: Text,
  url: Optional,
  labels: Labels,
});
export type Issue = z.infer<typeof Issue>;

/** Accepts both `{"issue": {…}}` and the bare issue. */
export const IssuePayload = (issue: typeof Issue) =>
  z.preprocess(
    (given) => (typeof given === 'object' && given && 'issue' in given && given.issue ? given : { issue: given }),
    z.object({ issue }),
  );

export const PullRequest = Issue.extend({
  head: Optional,
  headCommit: Optional,
  base: Optional,
  baseCommit: Optional,
  merged: z.boolean().default(false),
});
export type PullRequest = z.infer<typeof PullRequest>;

export const CiRun = z.object({
  id: z.number().optional(),
  name: Optional,
  url: Optional,
  commit: Optional,
  branch: Optional,
  attempt: z.int().optional(),
  /** The event that started the run, such as push or pull_request. */
  event: Optional,
  createdAt: Optional,
});
export type CiRun = z.infer<typeof CiRun>;
