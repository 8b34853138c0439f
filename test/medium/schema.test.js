import 'reflect-metadata';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import { vector } from '@electric-sql/pglite-pgvector';
import { DataSource } from 'typeorm';
import { MIGRATIONS_TABLE } from '#platform/database/database';
import { ALL_ENTITIES } from '../../server/application.ts';
import { scratchFolder } from '../support/processes.js';
import { migratedTemplate } from '../support/services.js';
import { statementsIn } from '../support/statements.js';

const home = scratchFolder('home');
let postgres;

beforeAll(async () => {
  cpSync(await migratedTemplate(), home, { recursive: true });
  postgres = await PGlite.create(join(home, 'data'), { extensions: { vector } });
});
afterAll(async () => {
  await postgres.close();
  rmSync(home, { recursive: true });
});

describe('entities', () => {
  const describeColumn = ({ table, name, type, isNullable }) => `${table}.${name} ${type}${isNullable ? ' null' : ''}`;
  let columns;

  beforeAll(async () => {
    const source = new DataSource({ type: 'postgres', entities: ALL_ENTITIES });
    await source.buildMetadatas();
    columns = source.entityMetadatas.flatMap((entity) =>
      entity.columns.map((column) => ({
        table: entity.tablePath,
        name: column.databaseName,
        type: source.driver.normalizeType(column) + (column.isArray ? '[]' : ''),
        isNullable: column.isNullable,
        isParsed: !!column.transformer,
      })),
    );
  });

  test('have the columns that the migrations make, with their types', async () => {
    const { rows } = await postgres.query(
      `SELECT attrelid::regclass::text AS table, attname AS name, atttypid::regtype::text AS type, NOT attnotnull AS "isNullable"
       FROM pg_attribute JOIN pg_stat_user_tables ON relid = attrelid WHERE attnum > 0 AND NOT attisdropped AND relname <> $1`,
      [MIGRATIONS_TABLE],
    );
    const [migrated, declared] = [rows, columns].map((list) => new Set(list.map(describeColumn)));
    expect({
      onlyInMigrations: [...migrated].filter((column) => !declared.has(column)),
      onlyInEntities: [...declared].filter((column) => !migrated.has(column)),
    }).toEqual({ onlyInMigrations: [], onlyInEntities: [] });
  });

  test('parse every JSON column with a schema', () => {
    expect(columns.filter(({ type, isParsed }) => type.startsWith('json') && !isParsed).map(describeColumn)).toEqual(
      [],
    );
  });
});

describe('statements that are written by hand', () => {
  /** What the driver returns for each of Postgres's types. It returns any other as a string. */
  const KINDS = {
    boolean: ['boolean'],
    number: ['smallint', 'integer', 'bigint', 'real', 'double precision', 'oid'],
    Date: ['timestamp with time zone', 'date'],
    Buffer: ['bytea'],
    unknown: ['json', 'jsonb'],
  };
  const kindOf = (type) =>
    type.endsWith('[]')
      ? `${kindOf(type.slice(0, -2))}[]`
      : (Object.keys(KINDS).find((kind) => KINDS[kind].includes(type)) ?? 'string');
  let statements, typeNames;

  beforeAll(async () => {
    statements = statementsIn(['platform', 'server', 'services']);
    const { rows } = await postgres.query('SELECT oid, oid::regtype::text AS name FROM pg_type');
    typeNames = new Map(rows.map(({ oid, name }) => [oid, name]));
  });

  async function faultsOf(text, fields) {
    const { resultFields, error } = await postgres.describeQuery(text).catch((error) => ({ error }));
    if (error) return [error.message];
    return fields.flatMap(({ name, kind, isOptional }) => {
      const column = resultFields.find((field) => field.name === name);
      if (!column) return isOptional ? [] : `the statement returns no column "${name}"`;
      const type = typeNames.get(column.dataTypeID);
      return kindOf(type) === kind ? [] : `"${name}" is ${type}, which is read as ${kindOf(type)} and not as ${kind}`;
    });
  }

  test('are found in every service', () => {
    const services = statements.map(({ place }) => place.match(/^services\/([^/]+)/)?.[1]);
    expect(services).toEqual(expect.arrayContaining(['memory', 'agents', 'loops', 'mcp-gateway']));
  });

  test('are put together from constants of their own file, unless an "unchecked-sql:" comment says why not', () => {
    const unreadable = statements.filter((statement) => statement.unreadable);
    expect(unreadable.map(({ place, unreadable }) => `${place}: ${unreadable}`)).toEqual([]);
  });

  test('compile against the migrations, and return the rows that their callers expect', async () => {
    const faults = new Set();
    for (const { place, texts = [], fields } of statements)
      for (const text of texts) for (const fault of await faultsOf(text, fields)) faults.add(`${place}: ${fault}`);
    expect([...faults]).toEqual([]);
  });
});
