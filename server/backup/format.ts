import { z } from 'zod';

/*
 * A backup is gzipped JSON lines: a head; for each table `{table}`, then a string for each row, in Postgres's own text
 * form; and `{rows}`, without which the file has been cut short.
 */
export const FORMAT = 'team-memory-backup';

export const Head = z.object({
  format: z.literal(FORMAT),
  formatVersion: z.literal(1),
  version: z.string(),
  createdAt: z.string(),
  /** The rows fit the tables as these migrations left them. */
  migrations: z.array(z.string()),
  sequences: z.record(z.string(), z.int()),
});
export type Head = z.infer<typeof Head>;

export const Marker = z.union([z.object({ table: z.string() }), z.object({ rows: z.int() })]);
