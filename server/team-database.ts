import { readDatabaseUrl } from '#platform/config';
import type { Database } from '#platform/database/database';
import { ALL_MIGRATIONS } from './application.ts';
import { environmentOf } from './home.ts';
import { connectToPostgres } from './postgres.ts';

/** Connects for an operator's command, without running migrations. */
export async function withTeamDatabase<Result>(
  home: string,
  work: (database: Database) => Promise<Result>,
): Promise<Result> {
  const database = await connectToPostgres(readDatabaseUrl(environmentOf(home)), ALL_MIGRATIONS, { isService: false });
  try {
    return await work(database);
  } finally {
    await database.close();
  }
}
