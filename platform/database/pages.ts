import { LessThan, type FindManyOptions, type FindOptionsWhere, type Repository } from 'typeorm';
import { Parameters } from './database.ts';

interface Page<Row> {
  rows: Row[];
  nextCursor: string | null;
}

/** Conditions, each with the value of its `?`. One whose value is undefined or null is left out. */
type Filters = Record<string, unknown>;

/** `clauses` is what follows WHERE. */
type Select<Row> = (clauses: string, values: unknown[]) => Promise<Row[]>;

/** A page of a table whose `key` grows with time. `always` is a condition without a value. */
export async function newestFirst<Row extends { key: number }>(
  select: Select<Row>,
  filters: Filters,
  { cursor, limit, always = 'true' }: { cursor?: string | null; limit: number; always?: string },
): Promise<Page<Row>> {
  const parameters = new Parameters();
  const conditions = Object.entries({ ...filters, 'key < ?::bigint': cursor })
    .filter(([, value]) => value !== undefined && value !== null)
    .map(([condition, value]) => condition.replace('?', () => parameters.add(value)));
  const clauses = `${[always, ...conditions].join(' AND ')} ORDER BY key DESC LIMIT ${parameters.add(limit + 1)}`;
  return pageOf(await select(clauses, parameters.values), limit);
}

/** For rows that were read with one more than the limit, newest first. */
export function pageOf<Row extends { key: number }>(rows: Row[], limit: number): Page<Row> {
  return { rows: rows.slice(0, limit), nextCursor: rows[limit] ? String(rows[limit - 1]!.key) : null };
}

/** A condition whose value is undefined or null is left out, so that a request's optional filters can be passed as they are. */
export type OptionalWhere<Row> = { [Field in keyof Row]?: FindOptionsWhere<Row>[Field] | null };

export function givenConditions<Row>(where: OptionalWhere<Row>): FindOptionsWhere<Row> {
  const given = Object.entries(where).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(given) as FindOptionsWhere<Row>;
}

/** Finds a page, newest first, in a table whose `key` grows with time. A list of conditions means "any of these". */
export async function findPage<Row extends { key: number }>(
  table: Repository<Row>,
  where: OptionalWhere<Row> | OptionalWhere<Row>[],
  { cursor, limit, select }: { cursor?: string | null; limit: number; select?: FindManyOptions<Row>['select'] },
): Promise<Page<Row>> {
  const key = cursor ? LessThan(cursor) : undefined;
  const rows = await table.find({
    select,
    where: (Array.isArray(where) ? where : [where]).map((conditions) => givenConditions({ ...conditions, key })),
    order: { key: 'DESC' },
    take: limit + 1,
  } as FindManyOptions<Row>);
  return pageOf(rows, limit);
}
