import type { ObjectLiteral, QueryDeepPartialEntity, Repository } from 'typeorm';

/** Some of a row's columns. A function stands for a value that Postgres computes, such as `NOW`. */
export type Values<Row> = { [Field in keyof Row]?: Row[Field] | (() => string) };

/** TypeORM's own type for an insert or an update descends into JSON columns, and refuses those that hold `unknown`. */
export const values = <Row>(row: Values<Row>): QueryDeepPartialEntity<Row> => row as QueryDeepPartialEntity<Row>;

/** Inserts the row unless it conflicts with a unique index, and returns whether it did. */
export async function insertIfNew<Row extends ObjectLiteral>(
  table: Repository<Row>,
  row: Values<NoInfer<Row>>,
): Promise<boolean> {
  const insert = table.createQueryBuilder().insert().values(values(row)).orIgnore().returning('1').updateEntity(false);
  return ((await insert.execute()).raw as unknown[]).length > 0;
}
