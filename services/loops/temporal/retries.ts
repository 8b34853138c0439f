import { ProblemError, type ErrorCode } from '#contracts';

export const isWorthARetry = (code: ErrorCode): boolean => ['unavailable', 'rate_limited', 'internal'].includes(code);

/** This reports another service's rate limit, which may last far longer than an activity's usual retries. */
export class RateLimitError extends ProblemError {
  constructor(
    detail: string,
    readonly retryAfterSeconds: number,
  ) {
    super('rate_limited', `${detail} It can be asked again in ${Math.ceil(retryAfterSeconds / 60)} min.`);
  }
}
