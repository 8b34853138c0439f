/**
 * Returns the hash in hexadecimal. `node:crypto` is loaded at the first call, since most hooks and commands never need
 * it.
 */
export const sha256 = (text: string): string =>
  process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
