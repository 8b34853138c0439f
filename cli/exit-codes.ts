import { ProblemError, type ErrorCode } from '#contracts/errors';

export const EXIT_CODES = {
  done: 0,
  failed: 1,
  'bad usage or input': 2,
  'not found': 3,
  'not signed in or not allowed': 4,
  conflict: 5,
  'server unavailable': 6,
} as const;

const MEANINGS: Record<ErrorCode, keyof typeof EXIT_CODES> = {
  internal: 'failed',
  model_over_budget: 'failed',
  model_failed: 'failed',
  model_reply_invalid: 'failed',
  model_timeout: 'failed',
  invalid_input: 'bad usage or input',
  too_large: 'bad usage or input',
  not_found: 'not found',
  unauthenticated: 'not signed in or not allowed',
  forbidden: 'not signed in or not allowed',
  enrollment_required: 'not signed in or not allowed',
  conflict: 'conflict',
  version_conflict: 'conflict',
  rate_limited: 'server unavailable',
  unavailable: 'server unavailable',
};

export function exitCodeOf(code: ErrorCode): number {
  return EXIT_CODES[MEANINGS[code]];
}

export function usageError(message: string): ProblemError {
  return new ProblemError('invalid_input', message);
}
