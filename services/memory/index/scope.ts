import type { RecallInput } from '#contracts';
import { cleanTags, type Version } from '../memories/version.ts';

/** A scope says which memories a search may return. */
export interface Scope extends Pick<RecallInput, 'tags' | 'type' | 'since' | 'until' | 'asOf'> {
  projectIds: number[];
  /** If true, superseded memories count too. They can be candidates, but never results. */
  withRetired?: boolean;
}

export function isFiltered({ tags, type, since, until, asOf }: Scope): boolean {
  return !!(tags?.length || type || since || until || asOf);
}

/** Applies the filters on tags, type and time to a version that has been read already. */
export function passesFilters(
  version: Pick<Version, 'tags' | 'type' | 'occurredAt'>,
  { tags = [], type, since, until }: Scope,
): boolean {
  return (
    cleanTags(tags).every((tag) => version.tags.includes(tag)) &&
    (!type || version.type === type) &&
    (!since || version.occurredAt >= since) &&
    (!until || version.occurredAt <= until)
  );
}
