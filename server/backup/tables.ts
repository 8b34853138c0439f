import { namesOf, type Sql } from '#platform/database/database';
import { ALL_MIGRATIONS, SERVICES } from '../application.ts';

export const SCHEMAS = ['platform', ...Object.values(SERVICES).map(({ schema }) => schema)];

export function knowsAllMigrations(migrations: string[]): boolean {
  const known = namesOf(ALL_MIGRATIONS);
  return migrations.every((name) => known.includes(name));
}

/**
 * Returns quoted table names, each after the tables that it refers to. Unlogged tables are left out, since they do not
 * outlive a restart.
 */
export async function persistentTables(sql: Sql): Promise<string[]> {
  const tables = await sql.query<{ name: string; parents: string[] }>(
    `WITH named AS (
       SELECT pg_class.oid, format('%I.%I', nspname, relname) AS name FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
       WHERE nspname = ANY ($1) AND relkind = 'r' AND relpersistence = 'p')
     SELECT name, ARRAY(SELECT parent.name FROM pg_constraint JOIN named parent ON parent.oid = confrelid WHERE conrelid = named.oid AND confrelid <> conrelid) AS parents
     FROM named ORDER BY name`,
    [SCHEMAS],
  );
  const ordered = new Set<string>();
  const place = (table: string): void => {
    tables.find(({ name }) => name === table)?.parents.forEach(place);
    ordered.add(table);
  };
  for (const { name } of tables) place(name);
  return [...ordered];
}
