import { LessThan, type FindManyOptions, type FindOptionsWhere, type Repository } from 'typeorm';

interface Page<Row> {
  rows: Row[];
  nextCursor: string | null;
}

/** Makes a page of rows that were read newest first, with one more than the limit. */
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
