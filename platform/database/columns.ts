import { Column, type ColumnOptions, type ValueTransformer } from 'typeorm';
import type { z } from 'zod';
import { parseStored } from './stored-json.ts';

type Options = Pick<ColumnOptions, 'name' | 'nullable' | 'select'>;

/** A decorator that compiles only on a property which can hold a `Value`. */
type DecoratorOf<Value> = <Row extends object, Key extends keyof Row & string>(
  row: Row,
  key: Key & ([Value] extends [Row[Key]] ? unknown : never),
) => void;

/** A `jsonb` column, whose value is parsed with the schema whenever a repository reads it. */
export function JsonColumn<Schema extends z.ZodType>(
  schema: Schema,
  options: Options = {},
): DecoratorOf<z.output<Schema>> {
  return (row, key) => {
    const transformer: ValueTransformer = {
      to: (value: unknown) => value,
      from: (value: unknown) =>
        value === null && options.nullable ? null : parseStored(schema, value, `${row.constructor.name}.${key}`),
    };
    Column({ ...options, type: 'jsonb', transformer })(row, key);
  };
}

const AS_ISO_STRING: ValueTransformer = {
  to: (value: unknown) => value,
  from: (value: unknown) => (value instanceof Date ? value.toISOString() : value),
};

/** A `timestamptz` column that is read as an ISO 8601 string, which is how the contracts carry a time. */
export function InstantColumn(options: Options = {}): DecoratorOf<string> {
  return Column({ ...options, type: 'timestamptz', transformer: AS_ISO_STRING });
}

/** As a value in an insert or an update, this is the database's time, on which all replicas agree. */
export const NOW = (): string => 'now()';

/** As `NOW`, but that many seconds later. */
export const secondsFromNow = (seconds: number) => (): string => `now() + make_interval(secs => ${seconds})`;
