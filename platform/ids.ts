import { randomBytes } from 'node:crypto';

const ALPHABET = '0123456789abcdefghjkmnpqrstvwxyz';

/** An id has only 60 random bits, because ids count against a context pack's budget. */
export function newId(prefix: string): string {
  return `${prefix}_${Array.from(randomBytes(12), (byte) => ALPHABET[byte % ALPHABET.length]).join('')}`;
}

export const newSecret = (): string => randomBytes(32).toString('hex');
/** The prefix lets secret scanners, including ours, recognise a token. */
export const newToken = (): string => `tmem_${newSecret()}`;
