import type { PoolClient, PoolConfig } from 'pg';
import {
  DataSource,
  MigrationExecutor,
  type MigrationInterface,
  type ObjectLiteral,
  type QueryRunner,
  type Repository,
} from 'typeorm';
import { ProblemError } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { diskFull, isDiskFull } from '#contracts/disk-full';
import { isConnectionLost } from './lost-connection.ts';
import { LOCKS } from './locks.ts';

export type Migration = new () => MigrationInterface;

/** A class with TypeORM's `@Entity`. It describes a table that a migration makes. */
export type EntityClass<Row extends ObjectLiteral = ObjectLiteral> = new () => Row;

export const namesOf = (migrations: Migration[]): string[] =>
  migrations.map((Migration) => new Migration().name ?? Migration.name);

/**
 * Runs SQL that is written by hand. `test/medium/schema.test.js` has Postgres compile each statement, and compares `Row` with the
 * columns that it returns. A JSON column is `unknown` there: read it with `parseStored`.
 */
export interface Sql {
  query<Row = never>(text: string, parameters?: unknown[]): Promise<Row[]>;
}

/** The database, or one of its transactions. A transaction's repositories work inside it. */
export interface Repositories extends Sql {
  repository<Row extends ObjectLiteral>(entity: EntityClass<Row>): Repository<Row>;
}

/** Never call a service or a model while a transaction is open: embedded mode has one connection, and would deadlock. */
export interface Transaction extends Repositories {
  afterCommit(callback: () => void): void;
}

export const MIGRATIONS_TABLE = 'team_memory_migrations';
/** Turns a full disk and a lost connection into problems that a caller can act on. */
function explained(error: unknown): unknown {
  if (isDiskFull(error)) return diskFull();
  if (error instanceof ProblemError || !isConnectionLost(error)) return error;
  return new ProblemError('unavailable', 'The database cannot be reached. Try again in a moment.');
}

/** Repositories make query runners of their own, so their errors are explained here. */
class ExplainingDataSource extends DataSource {
  override createQueryRunner(): QueryRunner {
    const runner = super.createQueryRunner();
    const query = runner.query.bind(runner) as (...args: unknown[]) => Promise<never>;
    runner.query = (...args: unknown[]) =>
      query(...args).catch((error: unknown) => {
        throw explained(error);
      });
    return runner;
  }
}

export class Database implements Repositories {
  private readonly statementNames = new Map<string, string>();

  private constructor(private readonly source: DataSource) {}

  static async connect(pool: PoolConfig, migrations: Migration[], entities: EntityClass[] = []): Promise<Database> {
    const source = new ExplainingDataSource({
      type: 'postgres',
      extra: pool,
      migrations,
      entities,
      // Migrations install what the tables need.
      installExtensions: false,
      // Otherwise, for a user named like one of our schemas, the migrations' table is looked for in that one.
      schema: 'public',
      migrationsTableName: MIGRATIONS_TABLE,
      parseInt8: true,
    });
    return new Database(await source.initialize());
  }

  /** Replicas that start together take turns, and those that come later find nothing left to do. */
  migrate(): Promise<string[]> {
    return this.migrating(async (executor) => (await executor.executePendingMigrations()).map(({ name }) => name));
  }

  /** Returns the names of the applied migrations, oldest first. A database that is not ours has none. */
  async appliedMigrations(): Promise<string[]> {
    const table = await this.query('SELECT WHERE to_regclass($1) IS NOT NULL', [MIGRATIONS_TABLE]);
    if (table.length === 0) return [];
    const rows = await this.query<{ name: string }>(`SELECT name FROM ${MIGRATIONS_TABLE} ORDER BY id`);
    return rows.map(({ name }) => name);
  }

  /** Recreates the schemas as the `applied` migrations left them, fills them, and runs the later migrations, in one transaction. */
  rebuild(
    schemas: string[],
    applied: string[],
    steps: Record<'fill' | 'finish', (sql: Sql) => Promise<void>>,
  ): Promise<void> {
    return this.migrating(async (executor, sql) => {
      // unchecked-sql: The schemas are those of the services that run.
      await sql.query(`DROP SCHEMA IF EXISTS ${schemas.join(', ')} CASCADE`);
      await sql.query(`DROP TABLE IF EXISTS ${MIGRATIONS_TABLE}`);
      for (const migration of await executor.getPendingMigrations())
        if (applied.includes(migration.name)) await executor.executeMigration(migration);
      await steps.fill(sql);
      await executor.executePendingMigrations();
      await steps.finish(sql);
    });
  }

  query<Row = never>(text: string, parameters?: unknown[]): Promise<Row[]> {
    return this.withRunner((runner) => rowsOf<Row>(runner, text, parameters));
  }

  /** Each call on this repository takes a connection of its own, so inside a transaction use `transaction.repository`. */
  repository<Row extends ObjectLiteral>(entity: EntityClass<Row>): Repository<Row> {
    return this.source.getRepository(entity);
  }

  /** Runs prepared statements, for hot paths. Each connection parses a statement once, and may keep its plan. */
  readonly prepared: Sql = {
    query: <Row>(text: string, values?: unknown[]) =>
      this.withRunner(async (runner) => {
        const connection = (await runner.connect()) as PoolClient;
        return (await connection.query({ name: this.nameOf(text), text, values })).rows as Row[];
      }),
  };

  /** Runs a prepared SELECT and fetches its rows as one JSON value, which halves the time for many rows. No field can be a Date. */
  readonly packed: Sql = {
    query: async <Row>(text: string, values?: unknown[]) =>
      onlyRow(
        // unchecked-sql: The caller's statement is checked where it is written.
        await this.prepared.query<{ rows: Row[] | null }>(
          `SELECT json_agg(entry) AS rows FROM (${text}) AS entry`,
          values,
        ),
      ).rows ?? [],
  };

  /** Sends all the SELECTs that `reads` starts in one round trip, as `packed` does. They may use `$` only for parameters. */
  async together<const Reads extends unknown[]>(
    reads: (sql: Sql) => Reads,
  ): Promise<{ -readonly [Place in keyof Reads]: Awaited<Reads[Place]> }> {
    const [columns, values]: [string[], unknown[]] = [[], []];
    const row = Promise.resolve().then(async () => {
      if (columns.length === 0) return {};
      // unchecked-sql: Each of the callers' statements is checked where it is written.
      return onlyRow(await this.prepared.query<Record<number, unknown>>(`SELECT ${columns.join(', ')}`, values));
    });
    const query = async <Row>(text: string, own: unknown[] = []): Promise<Row[]> => {
      const place = columns.length;
      const renumbered = text.replace(/\$(\d+)/g, (_, number: string) => `$${values.length + Number(number)}`);
      columns.push(`(SELECT json_agg(entry) FROM (${renumbered}) AS entry) AS "${place}"`);
      values.push(...own);
      return ((await row)[place] as Row[] | null) ?? [];
    };
    return Promise.all(reads({ query }));
  }

  async transaction<Result>(work: (transaction: Transaction) => Promise<Result>): Promise<Result> {
    const callbacks = new Set<() => void>();
    const result = await this.withRunner((runner) =>
      inTransaction(runner, () =>
        work({
          query: (text, parameters) => rowsOf(runner, text, parameters),
          repository: (entity) => runner.manager.getRepository(entity),
          afterCommit: (callback) => callbacks.add(callback),
        }),
      ),
    );
    for (const callback of callbacks) callback();
    return result;
  }

  /** Keeps one connection for `work`, outside any transaction. */
  withConnection<Result>(work: (sql: Sql) => Promise<Result>): Promise<Result> {
    return this.withRunner((runner) => work({ query: (text, parameters) => rowsOf(runner, text, parameters) }));
  }

  close(): Promise<void> {
    return this.source.destroy();
  }

  private nameOf(statement: string): string {
    if (!this.statementNames.has(statement)) this.statementNames.set(statement, sha256(statement).slice(0, 32));
    return this.statementNames.get(statement)!;
  }

  private migrating<Result>(work: (executor: MigrationExecutor, sql: Sql) => Promise<Result>): Promise<Result> {
    return this.withRunner((runner) =>
      inTransaction(runner, async () => {
        await runner.query('SELECT pg_advisory_xact_lock($1)', [LOCKS.migration]);
        return work(new MigrationExecutor(this.source, runner), {
          query: (text, parameters) => rowsOf(runner, text, parameters),
        });
      }),
    );
  }

  private async withRunner<Result>(work: (runner: QueryRunner) => Promise<Result>): Promise<Result> {
    const runner = this.source.createQueryRunner();
    try {
      return await work(runner);
    } catch (error) {
      throw explained(error);
    } finally {
      await runner.release();
    }
  }
}

async function inTransaction<Result>(runner: QueryRunner, work: () => Promise<Result>): Promise<Result> {
  await runner.startTransaction();
  try {
    const result = await work();
    await runner.commitTransaction();
    return result;
  } catch (error) {
    // On a lost connection the rollback fails too, and would hide the cause.
    await runner.rollbackTransaction().catch(() => undefined);
    throw error;
  }
}

async function rowsOf<Row>(runner: QueryRunner, text: string, parameters?: unknown[]): Promise<Row[]> {
  return (await runner.query(text, parameters, true)).records as Row[];
}

/** Returns the row of a statement that always has one, such as an aggregate or an insert. */
export function onlyRow<Row>(rows: Row[]): Row {
  if (rows[0] === undefined) throw new Error('The statement returned no row.');
  return rows[0];
}

/** Numbers the parameters of a statement that is put together from optional parts. */
export class Parameters {
  readonly values: unknown[] = [];

  add(value: unknown): string {
    return `$${this.values.push(value)}`;
  }
}

/** Formats a timestamp column as `Date.toISOString` does, for rows that are fetched or built as JSON. */
export const isoTime = (column: string): string =>
  `to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;

/**
 * Hides an array parameter's value from the planner. Postgres then keeps one plan for the statement, where it would otherwise
 * plan each call for its array's length, which takes longer than running it.
 */
export const opaque = (parameter: string): string => `(SELECT ${parameter})::${parameter.split('::')[1]}`;
