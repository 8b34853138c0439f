import { contentHash, type Version } from './version.ts';

/** Finds the memory that a write duplicates. It has the same externalId or, if the write has none, the same content. */
export class DuplicateFinder {
  private readonly idsByKey = new Map<string, string>();

  constructor(known: Version[]) {
    for (const version of known) this.remember(version);
  }

  remember(version: Version): void {
    this.idsByKey.set(`content:${contentHash(version)}`, version.id);
    if (version.externalId) this.idsByKey.set(`external:${version.externalId}`, version.id);
  }

  originalOf(version: Version): string | undefined {
    return this.idsByKey.get(version.externalId ? `external:${version.externalId}` : `content:${contentHash(version)}`);
  }
}
