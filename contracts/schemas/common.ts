import { z } from 'zod';
import { ERROR_KINDS, messageOf, type ErrorCode } from '../errors.ts';
import { parseInstant } from '../instant.ts';
import { describeBytes, LIMITS } from '../limits.ts';

const instant = (edge: 'start' | 'end') =>
  z
    .union([z.string().max(100), z.number()], 'expected a date such as 2025-03-14T09:30:00Z')
    .transform((value, context) => {
      try {
        return parseInstant(value, edge);
      } catch (error) {
        context.addIssue({ code: 'custom', message: messageOf(error) });
        return z.NEVER;
      }
    });

export const InstantInput = instant('start');
/** A bare date includes that whole day. */
export const ClosingInstantInput = instant('end');
export const Instant = z.iso.datetime();

export const Redactions = z.int().optional().describe('In the reply to a write: how many secrets were removed, if any');

export const Label = (length: number) => z.string().trim().min(1, 'must not be empty').max(length);
export const Id = Label(200);

export const boundedText = (what: string, bytes: number, advice: string) =>
  z
    .string()
    .refine((text) => text.length <= bytes && new TextEncoder().encode(text).length <= bytes, {
      message: `${what} may be at most ${describeBytes(bytes)} (${bytes} bytes); ${advice}`,
      params: { tooLarge: true },
    })
    .refine((text) => text.trim() !== '', 'must not be empty')
    .meta({ maxLength: bytes });

/** The items are not validated here but one by one later, so that a bad item does not fail the whole batch. */
export const batchOf = <Item extends z.ZodType>(item: Item) =>
  z
    .array(z.custom<z.input<Item>>().meta({ $ref: `#/components/schemas/${item.meta()?.id}` }))
    .max(LIMITS.batch, `a batch may hold at most ${LIMITS.batch} items; send the rest in another`);

export const pageInput = (defaultLimit: number) => ({
  limit: z.int().min(1).max(LIMITS.page).default(defaultLimit),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'is not a cursor that this server gave out')
    .nullish()
    .describe("The previous page's nextCursor"),
});
export const NextCursor = z.string().nullable().describe('Null on the last page');

export const ProblemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.enum(Object.keys(ERROR_KINDS) as ErrorCode[]),
    detail: z.string(),
  })
  .meta({ id: 'Problem' });
export const ItemError = z.object({ error: ProblemSchema });

export const Warning = z.object({ code: z.string(), message: z.string() });
export type Warning = z.infer<typeof Warning>;

export const Nothing = z.object({});

export const Summaries = z
  .record(z.string(), z.string())
  .describe('Of the first few memories that each item names, by id');
