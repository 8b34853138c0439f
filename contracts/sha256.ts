/** In hexadecimal. `node:crypto` is loaded at the first call, since hooks and most commands make none. */
export const sha256 = (text: string): string =>
  process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
