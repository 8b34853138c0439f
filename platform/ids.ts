import { randomBytes } from 'node:crypto';

const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

/** 60 random bits: short, because ids count against a context pack's budget. */
export function newId(prefix: string): string {
  return `${prefix}_${Array.from(randomBytes(12), (byte) => ALPHABET[byte % ALPHABET.length]).join('')}`;
}

export const newSecret = (): string => randomBytes(32).toString('hex');
/** The prefix lets scanners, ours too, know one. */
export const newToken = (): string => `tmem_${newSecret()}`;
