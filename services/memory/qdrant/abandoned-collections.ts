import { Injectable } from '@nestjs/common';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database, type Sql } from '#platform/database/database';
import type { AfterRestore } from '#platform/platform.module';
import { AbandonedCollection } from './abandoned-collection.entity.ts';
import { Qdrant } from './qdrant.ts';

const RETRY_MS = 60_000;

/**
 * The restored store gets new collections, and those of the store that it replaces are queued to be dropped. The
 * backup may name others. They are only reported, since the deployment that was backed up may still be using them.
 */
export async function abandonCollections(replaced: Sql): Promise<AfterRestore> {
  const own = await collectionsIn(replaced);
  return async (sql) => {
    const others = (await collectionsIn(sql)).filter((name) => !own.includes(name));
    await sql.query('UPDATE memory.spaces SET collection = NULL');
    await sql.query('DELETE FROM memory.vector_changes');
    await sql.query('INSERT INTO memory.abandoned_collections SELECT unnest($1::text[]) ON CONFLICT DO NOTHING', [own]);
    return others.map(
      (name) =>
        `The deployment that was backed up had the Qdrant collection ${name}, which this one does not use. If that deployment is gone, delete the collection.`,
    );
  };
}

/** The database may be empty, or of an earlier release. */
async function collectionsIn(sql: Sql): Promise<string[]> {
  const exists = async (table: string): Promise<boolean> =>
    (await sql.query('SELECT WHERE to_regclass($1) IS NOT NULL', [table])).length > 0;
  const inUse = (await exists('memory.spaces'))
    ? await sql.query<{ name: string }>('SELECT collection AS name FROM memory.spaces WHERE collection IS NOT NULL')
    : [];
  const abandoned = (await exists('memory.abandoned_collections'))
    ? await sql.query<{ name: string }>('SELECT name FROM memory.abandoned_collections')
    : [];
  return [...inUse, ...abandoned].map(({ name }) => name);
}

/**
 * Drops the collections that a restore has queued. The restore cannot drop them itself, because it must work while
 * Qdrant is away.
 */
@Injectable()
export class AbandonedCollections extends BackgroundService {
  protected readonly loop = new BackgroundLoop('AbandonedCollections', RETRY_MS, () => this.dropAll());

  constructor(
    private readonly database: Database,
    private readonly qdrant: Qdrant,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    if (this.qdrant.isUsed) super.onApplicationBootstrap();
  }

  private async dropAll(): Promise<void> {
    const abandoned = this.database.repository(AbandonedCollection);
    for (const { name } of await abandoned.find()) {
      if (await this.qdrant.has(name)) await this.qdrant.drop(name);
      await abandoned.delete({ name });
    }
  }
}
