import { z } from 'zod';
import { parseInstant } from '#contracts/instant';

const Scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);

export const Name = Scalar.pipe(z.string().trim().min(1));
export const GoldAnswer = z.union([Scalar, z.array(Scalar).transform((parts) => parts.join('; '))]);

/** Reads `1:56 pm on 8 May, 2023`, `2023/05/20 (Sat) 02:21` and the usual forms. A date with no zone is in UTC. */
export function dateOf(given: unknown): string | undefined {
  if (typeof given !== 'string' || !given.trim()) return undefined;
  const usual = given.replace(/^(.+) on (.+)$/, '$2 $1').replace(/^(\d{4})\/(\d\d)\/(\d\d) \(\w+\) /, '$1-$2-$3T');
  return parseInstant(usual, 'start');
}
