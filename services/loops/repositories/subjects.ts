import { z } from 'zod';
import { parseInput, type Fields, type Trust } from '#contracts';

/**
 * A subject is an issue, a pull request or a CI run. It has the same form whether it came from a webhook or from the
 * API.
 */
export interface Subject {
  subject: string;
  payload: Fields;
  trust: Trust;
}

const INSIDERS = ['OWNER', 'MEMBER', 'COLLABORATOR'];

const Authored = z.object({
  number: z.int(),
  title: z.string(),
  body: z.string().nullish(),
  html_url: z.string(),
  author_association: z.string().optional(),
  user: z.object({ login: z.string() }).nullish(),
  labels: z.array(z.object({ name: z.string() })).default([]),
});
const Repo = z.object({ id: z.number() }).nullish();
const BranchRef = z.object({ ref: z.string(), sha: z.string(), repo: Repo });
const PullRequest = Authored.extend({ head: BranchRef, base: BranchRef, merged: z.boolean().nullish() });
const CiRun = z.object({
  id: z.number(),
  name: z.string().nullish(),
  html_url: z.string(),
  conclusion: z.string().nullish(),
  head_sha: z.string(),
  head_branch: z.string().nullish(),
  event: z.string().optional(),
  created_at: z.string().optional(),
  run_attempt: z.int().optional(),
  repository: Repo,
  head_repository: Repo,
});

const trustIf = (isFromTeam: boolean): Trust => (isFromTeam ? 'medium' : 'low');

/** Asks GitHub whether this user may write to the repository. */
export type MayWrite = (login: string) => Promise<boolean>;

/**
 * GitHub reports a private member of the organisation as a contributor or a stranger, so their permission is checked
 * too.
 */
async function isInsider(
  { author_association = '', user }: z.infer<typeof Authored>,
  mayWrite: MayWrite,
): Promise<boolean> {
  return INSIDERS.includes(author_association) || (!!user && mayWrite(user.login));
}

function describe({ number, title, body, html_url, user, labels }: z.infer<typeof Authored>): Fields {
  return {
    number,
    title,
    body: body ?? '',
    url: html_url,
    author: user?.login ?? null,
    labels: labels.map(({ name }) => name),
  };
}

/** An issue's trust is that of its author, whoever has labelled it since. */
export async function issueSubject(given: unknown, mayWrite: MayWrite): Promise<Subject> {
  const issue = parseInput(Authored, given);
  return {
    subject: `issue ${issue.number}`,
    payload: { issue: describe(issue) },
    trust: trustIf(await isInsider(issue, mayWrite)),
  };
}

export async function pullRequestSubject(given: unknown, mayWrite: MayWrite): Promise<Subject> {
  const { head, base, merged, ...request } = parseInput(PullRequest, given);
  return {
    subject: `pull request ${request.number}`,
    payload: {
      pullRequest: {
        ...describe(request),
        head: head.ref,
        headCommit: head.sha,
        base: base.ref,
        baseCommit: base.sha,
        merged: !!merged,
      },
    },
    trust: trustIf(!!head.repo && head.repo.id === base.repo?.id && (await isInsider(request, mayWrite))),
  };
}

export function ciRunSubject(given: unknown): Subject {
  const {
    id,
    name,
    html_url: url,
    conclusion,
    head_sha: commit,
    head_branch: branch,
    run_attempt: attempt,
    ...run
  } = parseInput(CiRun, given);
  return {
    subject: `CI run ${id}`,
    payload: {
      ciRun: { id, name, url, conclusion, commit, branch, attempt, event: run.event, createdAt: run.created_at },
    },
    trust: trustIf(!!run.head_repository && run.head_repository.id === run.repository?.id),
  };
}
