export const ERROR_KINDS = {
  invalid_input: { status: 400, title: 'Invalid input' },
  unauthenticated: { status: 401, title: 'Not signed in' },
  forbidden: { status: 403, title: 'Not allowed' },
  enrollment_required: { status: 403, title: 'Workspace services not connected' },
  not_found: { status: 404, title: 'Not found' },
  conflict: { status: 409, title: 'Conflict' },
  version_conflict: { status: 409, title: 'Changed meanwhile' },
  too_large: { status: 413, title: 'Too large' },
  rate_limited: { status: 429, title: 'Too many requests' },
  internal: { status: 500, title: 'Internal error' },
  model_over_budget: { status: 429, title: "The language model's budget is used up" },
  unavailable: { status: 503, title: 'Unavailable' },
  model_failed: { status: 502, title: 'The language model failed' },
  model_reply_invalid: { status: 502, title: "The language model's reply is not usable" },
  model_timeout: { status: 504, title: 'The language model timed out' },
} as const;

export type ErrorCode = keyof typeof ERROR_KINDS;

/** The wire format of an error: RFC 9457 problem details with a stable `code`. */
export interface Problem {
  type: string;
  title: string;
  status: number;
  code: ErrorCode;
  detail: string;
}

/** A failure whose message is written for the user, and says what to do next. */
export class ProblemError extends Error {
  constructor(
    readonly code: ErrorCode,
    detail: string,
  ) {
    super(detail);
  }

  get problem(): Problem {
    return { type: `urn:team-memory:${this.code}`, ...ERROR_KINDS[this.code], code: this.code, detail: this.message };
  }
}

export function isProblem(value: unknown): value is Problem {
  return (
    typeof value === 'object' &&
    value !== null &&
    'detail' in value &&
    'code' in value &&
    Object.hasOwn(ERROR_KINDS, String(value.code))
  );
}

export function hasCode(error: unknown, code: string): boolean {
  return typeof error === 'object' && error !== null && 'code' in error && error.code === code;
}

/** Makes a `.catch` handler that returns undefined for these codes, and rethrows any other error. */
export const unless =
  (...codes: ErrorCode[]) =>
  (error: unknown): undefined => {
    if (!codes.some((code) => hasCode(error, code))) throw error;
  };

/** Returns the HTTP status that a client library has put on its error. */
export function httpStatusOf(error: unknown): number | undefined {
  return error instanceof Error && 'status' in error && typeof error.status === 'number' ? error.status : undefined;
}

export function messageOf(error: unknown): string {
  // Node reports a refused connection to a name with several addresses as an error with no message of its own.
  if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** Turns one item's problem into its result, so that a bulk operation can go on with the rest. */
export function asItemError(error: unknown): { error: Problem } {
  if (error instanceof ProblemError) return { error: error.problem };
  throw error;
}

/** Returns true if any other request would fail too, and this one may succeed later. */
export function isOutage(error: unknown): boolean {
  return ['unavailable', 'unauthenticated', 'rate_limited'].some((code) => hasCode(error, code));
}
