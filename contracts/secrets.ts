import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { redactByPatterns, type Range, type Redacted } from './secret-patterns.ts';

/**
 * Every rule of the preset runs but these, so an upgrade brings its new vendors. The excluded rules read files (gcp),
 * obey comments in the text (filter-comments), or report more than the secret, such as a whole URL. Our own rules cover
 * them.
 */
const UNSUITED = /-(?:gcp|filter-comments|aws|basicauth|database-connection-string|privatekey)$/;
const VENDOR_RULES = rules.filter(({ meta }) => !UNSUITED.test(meta.id));

/** Replaces every secret that it recognises, and leaves the rest of the text exactly as it is. */
export function redactSecrets(text: string, { keepLines = false } = {}): Redacted {
  return redactByPatterns(text, { keepLines, findMore: vendorRanges });
}

/**
 * Runs secretlint's rules for vendors' token formats. They are called directly: its engine keeps a profiling entry
 * for every text that it has ever seen, which a server cannot afford.
 */
function vendorRanges(content: string): Range[] {
  const ranges: Range[] = [];
  const context = { createTranslator: () => () => ({}), report: ({ range }: { range: Range }) => ranges.push(range) };
  // Without a path, the npm rule takes the text for a package.json.
  const source = { content, filePath: 'text' };
  for (const rule of VENDOR_RULES) void rule.create(context as never, {}).file?.(source as never);
  return ranges;
}

/** Tells the writer how many secrets were removed from what they sent. A reply has the field only if some were. */
export const withRedactions = <Reply extends object>(reply: Reply, redactions: number): Reply =>
  redactions > 0 ? { ...reply, redactions } : reply;
