import { DEFAULT_PROJECT } from '#contracts';
import { sha256 } from '#contracts/sha256';

/** Returns the names to try for a repository's new project, in order: `web`, `acme-web`, and then one with a hash. */
export function slugsFor(remote: string): string[] {
  const segments = remote.split('/');
  const slugOf = (words: string[]): string =>
    words
      .join('-')
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(/[^a-z0-9._]+/g, '-')
      .replace(/^[._-]+|-+$/g, '')
      .slice(0, 90) || 'project';
  const name = slugOf(segments.slice(-1));
  // A repository named "default" must not share the project that is used outside git.
  return [name, slugOf(segments.slice(-2)), `${name}-${sha256(remote).slice(0, 8)}`].filter(
    (slug) => slug !== DEFAULT_PROJECT,
  );
}
