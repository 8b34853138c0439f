import type { ClientBase } from 'pg';
import { messageOf, ProblemError } from '#contracts';
import { Database, type Migration } from '#platform/database/database';
import { ALL_ENTITIES } from './application.ts';

/** The `application_name` of a running service. */
export const SERVICE_CONNECTIONS = 'team-memory';

/** With `isService`, it also runs the pending migrations. */
export async function connectToPostgres(
  connectionString: string,
  migrations: Migration[],
  { isService }: { isService: boolean },
): Promise<Database> {
  const pool = {
    connectionString,
    max: 10,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    // Without keepalives, Postgres would hold the locks of a vanished machine for two hours.
    onConnect: (client: ClientBase) =>
      client.query('SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3'),
  };
  try {
    const database = await Database.connect(
      { ...pool, application_name: isService ? SERVICE_CONNECTIONS : 'team-memory tool' },
      migrations,
      ALL_ENTITIES,
    );
    if (isService) await database.migrate();
    return database;
  } catch (error) {
    throw new ProblemError(
      'unavailable',
      `Cannot use Postgres: ${messageOf(error).replace(/\.$/, '')}. ${adviceFor(error)}`,
    );
  }
}

function adviceFor(error: unknown): string {
  if (/certificate/i.test(messageOf(error)))
    return (
      "Unlike psql, this server checks the host's certificate under sslmode=require. Add sslrootcert=FILE to DATABASE_URL, " +
      "with your provider's authority in that file, or use sslmode=no-verify to encrypt without the check."
    );
  if (/no encryption|SSL off/i.test(messageOf(error)))
    return 'If the host requires TLS, add sslmode=verify-full to DATABASE_URL.';
  return 'Check DATABASE_URL, that pgvector is installed, and that this user may create schemas and the vector extension.';
}
