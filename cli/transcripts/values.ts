import { TRANSCRIPT_LIMITS } from '#contracts/transcript-limits';

/** The agents' formats are internal and change, so no field is trusted to be there or to have its type. */
export type Fields = Record<string, unknown>;

const BLOCKS_OF_RECORD = 200;

const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});
export const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');
export const integerOf = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) ? (value as number) : undefined;
export const countOf = (value: unknown): number => Math.max(0, integerOf(value) ?? 0);

export function labelOf(value: unknown, most: number = TRANSCRIPT_LIMITS.label): string | undefined {
  return stringOf(value).replaceAll('\0', '').slice(0, most).toWellFormed().trim() || undefined;
}

export function instantOf(value: unknown): string | null {
  const time = /^[12]\d{3}-/.test(stringOf(value)) ? Date.parse(stringOf(value)) : NaN;
  return Number.isNaN(time) ? null : new Date(time).toISOString();
}

export function parseFields(json: string): Fields | undefined {
  try {
    // Trimming also removes a byte-order mark.
    const value: unknown = JSON.parse(json.trim());
    return isFields(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** Content is a text, a block, or a list of blocks. */
export function blocksOf(content: unknown): Fields[] {
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return (Array.isArray(content) ? content.slice(0, BLOCKS_OF_RECORD) : [content]).map(fieldsOf);
}

export function textsOf(content: unknown): string[] {
  return blocksOf(content)
    .map(({ text }) => stringOf(text))
    .filter(Boolean);
}
