import { MoreThan, type FindManyOptions, type FindOptionsWhere } from 'typeorm';
import type { Database, EntityClass, Transaction } from '../database/database.ts';

interface Rows<Row> {
  where: FindOptionsWhere<Row>;
  /** A numeric column that is unique among the rows. */
  orderBy: { [Field in keyof Row]: Row[Field] extends number ? Field : never }[keyof Row];
  pageSize?: number;
}

/**
 * Visits the rows of a table in order, and counts those for which `visit` returns true. Each page is locked in a transaction
 * of its own, so that requests get their turn.
 */
export async function sweepTable<Row extends object>(
  database: Database,
  entity: EntityClass<Row>,
  { where, orderBy, pageSize = 200 }: Rows<Row>,
  visit: (row: Row, transaction: Transaction) => Promise<boolean>,
): Promise<number> {
  let count = 0;
  let last: Row | undefined;
  do {
    last = await database.transaction(async (transaction) => {
      const rows = await transaction.repository(entity).find({
        where: { ...where, ...(last && { [orderBy]: MoreThan(last[orderBy]) }) },
        order: { [orderBy]: 'ASC' },
        take: pageSize,
        lock: { mode: 'for_no_key_update' },
      } as FindManyOptions<Row>);
      for (const row of rows) if (await visit(row, transaction)) count++;
      return rows[pageSize - 1];
    });
    await new Promise(setImmediate);
  } while (last);
  return count;
}
