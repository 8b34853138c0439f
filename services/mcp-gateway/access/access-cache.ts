import { Injectable } from '@nestjs/common';
import type { Caller, ProjectIdentity, Token } from '#contracts';
import { Batcher } from '#platform/batcher';
import { Database } from '#platform/database/database';
import type { Revision } from '#platform/revisions/revision.entity';

const MAX_ENTRIES = 10_000;

/**
 * Caches lookups for one revision. A lookup that races with a change is stored in the old cache, which is never read
 * again.
 */
class RevisionCache<Value> {
  private readonly values = new Map<string, Value>();

  constructor(readonly revision?: string) {}

  get(key: string): Value | undefined {
    return this.values.get(key);
  }

  set(key: string, value: Value): void {
    if (this.values.size >= MAX_ENTRIES) this.values.clear();
    this.values.set(key, value);
  }
}

interface Caches {
  /** Tokens are keyed by the hash of their secret. */
  tokens: RevisionCache<Token>;
  projects: RevisionCache<ProjectIdentity>;
}

/**
 * Caches tokens and projects. Each request reads their revisions from Postgres, in one small statement that concurrent
 * requests share, so a revocation or a rename takes effect at once on every replica.
 */
@Injectable()
export class AccessCache {
  private caches: Caches = { tokens: new RevisionCache(), projects: new RevisionCache() };
  private readonly checks = new Batcher(() => this.check());
  private readonly checkedFor = new WeakMap<Caller, Caches>();

  constructor(private readonly database: Database) {}

  /** Returns caches that hold nothing which was changed before this call. */
  current(): Promise<Caches> {
    return this.checks.load([]);
  }

  /** Lets the request's first project lookup reuse the revision check that was made for its token. */
  rememberCheck(caller: Caller, caches: Caches): void {
    this.checkedFor.set(caller, caches);
  }

  async projectsFor(caller: Caller): Promise<Caches['projects']> {
    const checked = this.checkedFor.get(caller);
    this.checkedFor.delete(caller);
    return (checked ?? (await this.current())).projects;
  }

  private async check(): Promise<Caches> {
    const rows = await this.database.prepared.query<Revision>('SELECT name, revision FROM platform.revisions');
    const renewed = <Value>(name: Revision['name'], cache: RevisionCache<Value>): RevisionCache<Value> => {
      const revision = rows.find((row) => row.name === name)?.revision;
      return revision === cache.revision ? cache : new RevisionCache(revision);
    };
    const { tokens, projects } = this.caches;
    return (this.caches = { tokens: renewed('tokens', tokens), projects: renewed('projects', projects) });
  }
}
