import { rules } from '@secretlint/secretlint-rule-preset-recommend';
import { redactByPatterns, type Range } from './secret-patterns.ts';

const VENDOR_RULES = /-(aws|npm|slack|sendgrid|shopify|github|openai|anthropic|linear|1password)$/;

/** Replaces every secret that it recognises, and leaves the rest of the text exactly as it is. */
export function redactSecrets(text: string, { keepLines = false } = {}): { text: string; redactions: number } {
  return redactByPatterns(text, vendorRanges(text), keepLines);
}

/**
 * Runs secretlint's rules for vendors' token formats. They are called directly: its engine keeps a profiling entry
 * for every text that it has ever seen, which a server cannot afford.
 */
function vendorRanges(content: string): Range[] {
  const ranges: Range[] = [];
  const context = { createTranslator: () => () => ({}), report: ({ range }: { range: Range }) => ranges.push(range) };
  for (const rule of rules) {
    if (VENDOR_RULES.test(rule.meta.id)) void rule.create(context as never, {}).file?.({ content } as never);
  }
  return ranges;
}
