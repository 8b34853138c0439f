import { hasCode, ProblemError } from './errors.ts';
import { normaliseRemote, releasedSpelling } from './remotes.ts';

/** Names the caller's private user model wherever a project is named. */
export const USER_MODEL = '@me';
export const DEFAULT_PROJECT = 'default';
export const SLUG_PATTERN = /^[a-z0-9][a-z0-9._-]{0,99}$/;
export const SLUG_RULE =
  'a project name has up to 100 letters, digits, dots, dashes or underscores, and starts with a letter or digit';

const REMOTE_PREFIX = 'git:';

export type ProjectReference =
  { kind: 'slug'; slug: string } | { kind: 'remote'; remote: string; released: string } | { kind: 'user' };

/** Returns a reference to whichever project owns this remote. */
export function referenceToRemote(remote: string): string {
  return REMOTE_PREFIX + remote;
}

export function parseProjectReference(reference: string): ProjectReference {
  const name = reference.trim().toLowerCase();
  if (name === USER_MODEL) return { kind: 'user' };
  if (SLUG_PATTERN.test(name)) return { kind: 'slug', slug: name };
  const remote = name.startsWith(REMOTE_PREFIX) ? normaliseRemote(name.slice(REMOTE_PREFIX.length)) : '';
  if (/^[^\p{C}]{1,500}$/u.test(remote))
    return { kind: 'remote', remote, released: releasedSpelling(name.slice(REMOTE_PREFIX.length)) };
  throw new ProblemError(
    'invalid_input',
    `${JSON.stringify(reference.slice(0, 120))} cannot name a project: ${SLUG_RULE}.`,
  );
}

/** Retries in the user model if an id is not found, since searches list its memories beside the project's. */
export function orInUserModel<Result>(
  attempt: Promise<Result>,
  retry: (project: string) => Promise<Result>,
): Promise<Result> {
  return attempt.catch((error: unknown) => {
    if (!hasCode(error, 'not_found')) throw error;
    return retry(USER_MODEL).catch((second: unknown) => {
      throw hasCode(second, 'not_found') || hasCode(second, 'forbidden') ? error : second;
    });
  });
}
