import type { Octokit } from '@octokit/rest';
import { httpStatusOf, messageOf, ProblemError, type ErrorCode, type Fields, type GatedAction } from '#contracts';
import { unless } from '#contracts/errors';
import { RateLimitError } from '../temporal/retries.ts';
import { ciRunSubject, issueSubject, pullRequestSubject, type Subject } from './subjects.ts';

const TIMEOUT_MS = 60_000;
/** A longer wait for the rate limit is left to the run's own retries. */
const MAX_PAUSE_SECONDS = 60;
const MAX_CHARACTERS = 25 * 2 ** 20;
const TIMED_OUT = /exceeded the maximum execution time/;
const CODES: Record<number, ErrorCode> = {
  401: 'forbidden',
  403: 'forbidden',
  404: 'not_found',
  410: 'not_found',
  406: 'too_large',
  422: 'invalid_input',
};

type Keys = [string, ...string[]];

interface FailedJob {
  id: number;
  name: string;
  attempt?: number;
  /** This is GitHub's message if the job timed out. The log says only that the job was cancelled. */
  timeout?: string;
}

export type GitHubAction = Extract<GatedAction, { type: `github_${string}` }>;

/** Calls the API for one repository on GitHub or GitHub Enterprise Server. */
export class GitHub {
  private readonly coordinates: { owner: string; repo: string };

  private constructor(
    readonly remote: string,
    private readonly octokit: Octokit,
  ) {
    const [owner = '', repo = ''] = remote.split('/').slice(-2);
    this.coordinates = { owner, repo };
  }

  static async at(remote: string, baseUrl: string, auth?: string): Promise<GitHub> {
    const [{ Octokit }, { throttling }] = await Promise.all([
      import('@octokit/rest'),
      import('@octokit/plugin-throttling'),
    ]);
    const mayWait = (seconds: number, _options: unknown, _octokit: unknown, retries: number): boolean =>
      seconds <= MAX_PAUSE_SECONDS && retries < 2;
    const quiet = (): void => undefined;
    const octokit = new (Octokit.plugin(throttling))({
      auth,
      baseUrl,
      userAgent: 'team-memory',
      throttle: { onRateLimit: mayWait, onSecondaryRateLimit: mayWait },
      request: {
        fetch: (url: string, options: RequestInit) =>
          fetch(url, { ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }),
      },
      log: { debug: quiet, info: quiet, warn: quiet, error: quiet },
    });
    return new GitHub(remote, octokit);
  }

  /**
   * Fetches an issue, a pull request with its diff, or a CI run with the logs of the jobs that failed in `attempt` (by
   * default the last failed one).
   */
  subject(kind: 'issue' | 'pullRequest' | 'ciRun', number: number, attempt?: number): Promise<Subject> {
    const { coordinates } = this;
    const { issues, pulls, actions } = this.octokit.rest;
    const mayWrite = (login: string) => this.mayWrite(login);
    return this.translatingErrors(async () => {
      if (kind === 'issue')
        return issueSubject((await issues.get({ ...coordinates, issue_number: number })).data, mayWrite);
      if (kind === 'pullRequest') {
        const found = await pullRequestSubject(
          (await pulls.get({ ...coordinates, pull_number: number })).data,
          mayWrite,
        );
        const { data } = await pulls.get({ ...coordinates, pull_number: number, mediaType: { format: 'diff' } });
        return { ...found, payload: { ...found.payload, diff: textOf(data).slice(0, MAX_CHARACTERS) } };
      }
      const found = ciRunSubject((await actions.getWorkflowRun({ ...coordinates, run_id: number })).data);
      const failed = await this.failedJobs(number, 'all');
      const wanted = attempt ?? Math.max(1, ...failed.map((job) => job.attempt ?? 1));
      let log = '';
      for (const job of failed)
        if (log.length < MAX_CHARACTERS && (job.attempt ?? wanted) === wanted) log += await this.logOf(job);
      const ciRun = { ...(found.payload.ciRun as Fields), attempt: wanted };
      return { ...found, payload: { ciRun, log: log.slice(-MAX_CHARACTERS) } };
    });
  }

  /** Also returns false if the token is not allowed to ask. */
  async mayWrite(username: string): Promise<boolean> {
    const reply = await this.translatingErrors(() =>
      this.octokit.rest.repos.getCollaboratorPermissionLevel({ ...this.coordinates, username }),
    ).catch(unless('forbidden', 'not_found'));
    return ['admin', 'write'].includes(reply?.data.permission ?? '');
  }

  async hasTimedOut(runId: number): Promise<boolean> {
    const jobs = await this.translatingErrors(() => this.failedJobs(runId, 'latest')).catch(
      unless('forbidden', 'not_found'),
    );
    return !!jobs?.some(({ timeout }) => timeout);
  }

  /** Returns the newest 100 CI runs that passed in their last attempt, for a commit or for a branch since a time. */
  passedRuns(of: { commit: string } | { branch: string; since: string }): Promise<Fields[]> {
    const filter =
      'commit' in of ? { head_sha: of.commit } : { branch: of.branch, created: `>=${of.since.slice(0, 19)}Z` };
    return this.translatingErrors(async () => {
      const query = { ...this.coordinates, ...filter, status: 'success', per_page: 100 } as const;
      const { data } = await this.octokit.rest.actions.listWorkflowRunsForRepo(query);
      return data.workflow_runs.map((run) => ciRunSubject(run).payload.ciRun as Fields);
    });
  }

  /** A comment is marked with the first key. It is not posted if a comment with any of the keys exists. */
  carryOut(action: GitHubAction, keys: Keys, beforePosting: () => Promise<void>): Promise<Fields> {
    const { issues } = this.octokit.rest;
    const issue = { ...this.coordinates, issue_number: action.number };
    return this.translatingErrors(async () => {
      if (action.type === 'github_labels') {
        await issues.addLabels({ ...issue, labels: action.labels });
        return { labels: action.labels };
      }
      const earlier = await this.octokit.paginate(issues.listComments, { ...issue, per_page: 100 });
      return postOnce(keys, earlier, action.body, async (body) => {
        await beforePosting();
        return issues.createComment({ ...issue, body });
      });
    });
  }

  openDraft(
    request: { head: string; base: string; title: string; body: string },
    key: string,
  ): Promise<{ url: string }> {
    const { coordinates } = this;
    const { pulls } = this.octokit.rest;
    return this.translatingErrors(async () => {
      const earlier = await this.octokit.paginate(pulls.list, {
        ...coordinates,
        head: `${coordinates.owner}:${request.head}`,
        state: 'all',
      });
      return postOnce([key], earlier, request.body, (body) =>
        pulls.create({ ...coordinates, ...request, body, draft: true }),
      );
    });
  }

  /** A job that times out concludes as cancelled, and only an annotation distinguishes it from one that was stopped. */
  private async failedJobs(runId: number, filter: 'all' | 'latest'): Promise<FailedJob[]> {
    const { actions, checks } = this.octokit.rest;
    const jobs = await this.octokit.paginate(actions.listJobsForWorkflowRun, {
      ...this.coordinates,
      run_id: runId,
      filter,
      per_page: 100,
    });
    const failed = [];
    for (const { id, name, conclusion, run_attempt: attempt } of jobs) {
      if (conclusion === 'failure' || conclusion === 'timed_out') failed.push({ id, name, attempt });
      if (conclusion !== 'cancelled') continue;
      const annotations = await this.translatingErrors(() =>
        checks.listAnnotations({ ...this.coordinates, check_run_id: id, per_page: 100 }),
      ).catch(unless('forbidden', 'not_found'));
      const timeout = annotations?.data.find(({ message }) => TIMED_OUT.test(message ?? ''))?.message;
      if (timeout) failed.push({ id, name, attempt, timeout });
    }
    return failed;
  }

  /** A job that never started, or whose runner was lost, has no log. */
  private async logOf({ id, name, timeout }: FailedJob): Promise<string> {
    const reply = await this.translatingErrors(() =>
      this.octokit.rest.actions.downloadJobLogsForWorkflowRun({ ...this.coordinates, job_id: id }),
    ).catch(unless('not_found'));
    const log = reply ? textOf(reply.data) : `GitHub has no log of the job "${name}".`;
    return `${log}\n${timeout ? `##[error]${timeout}\n` : ''}`;
  }

  private async translatingErrors<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof ProblemError) throw error;
      const failure = `GitHub failed for ${this.remote}: ${messageOf(error).slice(0, 300)}.`;
      if (/rate limit/i.test(messageOf(error))) throw new RateLimitError(failure, secondsToWait(error));
      const code = CODES[httpStatusOf(error) ?? 0] ?? 'unavailable';
      const advice =
        code === 'forbidden' || code === 'not_found'
          ? " Check the number, and what the repository's token may do."
          : '';
      throw new ProblemError(code, failure + advice);
    }
  }
}

/** Follows GitHub's advice: use `retry-after`, or else wait until the limit resets, or else wait a minute. */
function secondsToWait(error: unknown): number {
  const headers = (error as { response?: { headers: Record<string, string | undefined> } }).response?.headers ?? {};
  const untilReset =
    headers['x-ratelimit-remaining'] === '0' && Number(headers['x-ratelimit-reset']) - Date.now() / 1000;
  return Math.max(1, Math.ceil(Number(headers['retry-after']) || untilReset || MAX_PAUSE_SECONDS));
}

/** GitHub has no idempotency keys, so what is posted carries a marker by which a retry finds it. */
async function postOnce(
  keys: Keys,
  earlier: { body?: string | null; html_url: string }[],
  text: string,
  post: (body: string) => Promise<{ data: { html_url: string } }>,
): Promise<{ url: string }> {
  const markerOf = (key: string): string => `<!-- team-memory ${key} -->`;
  const posted = earlier.find(({ body }) => keys.some((key) => body?.includes(markerOf(key))));
  return { url: (posted ?? (await post(`${text}\n\n${markerOf(keys[0])}`)).data).html_url };
}

/** Octokit returns bytes if a reply names no character set. */
const textOf = (data: unknown): string =>
  (typeof data === 'string' ? data : Buffer.from(data as ArrayBuffer).toString()).replaceAll('\0', '');
