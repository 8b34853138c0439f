import { rules } from '@secretlint/secretlint-rule-preset-recommend';

export const REDACTED = '[REDACTED]';

type Range = readonly [start: number, end: number];

const VENDOR_RULES = /-(aws|npm|slack|sendgrid|shopify|github|openai|anthropic|linear|1password)$/;

/** Secrets known by their own shape, or by what stands around them. Group `secret` is what goes. */
const SHAPES = [
  /(?<secret>-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----(?:[\w+/=\s\\:,]|-(?!-)){20,}(?:-----END [A-Z ]{0,50}-----)?)/dg,
  /(?<![\w-])(?<secret>eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})/dg,
  /(?<![\w-])(?<secret>(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|hf_|AIza|tmem_)(?=[\w-]{0,60}[A-Z\d])[\w-]{20,})/dg,
  /\b(?<secret>(?:AKIA|ASIA)[A-Z0-9]{16})\b/dg,
  /:\/\/[^\s:/@]{0,200}:(?<secret>[^\s/]{1,300})@[\w[]/dg,
  /\b(?:Bearer |Authorization["']?: ?["']?(?:Basic|Token) )(?<secret>(?=[\w.~+/-]{0,200}[\d=]|[\w.~+/-]{24})[\w.~+/-]{12,}=*)/dgi,
];

/** `DEMO_API_KEY=…`, `"password": "…"`, `--token=…`. */
const ASSIGNMENT =
  /(?<name>secret(?:[_-]?key(?:[_-]?base)?)?|token|password|passwd|passphrase|(?<=[a-z\d]_)(?:pwd|pass)|credentials?|(?:api|access|private|signing|encryption|account|auth|license|master)[_-]?key)\\?["']?(?<sign>[ \t]{0,8}(?:=(?![=>])|:=?)[ \t]{0,8}| is )(?:\\?(?<quote>["'`])(?<quoted>[^\n]{1,2000}?)\\?\k<quote>|(?<bare>[^\s"'`]{1,2000}))/dgi;

/** Stands in for a secret, or says where one is kept. */
const PLACEHOLDER =
  /^(?:\$\{?[A-Za-z_]\w*\}?$|\$[({]|<.*>$|\{\{|%\w+%$|\[REDACTED\]|[*x.…]+$|your[-_]|(?:process\.env|os\.environ|env|secrets)[.[]|(?:true|false|null|none|undefined)$)/i;
const CODE_OR_PATH =
  /^(?:[A-Za-z_][\w.]*\(|[A-Za-z_]+(?:\.[A-Za-z_]+)+$|[A-Z]+(?:_[A-Z]+)+$|(?:~|\.\.?)?\/[\w.-]+\/[a-z_./-]*$|https?:)/;

/** Such as `256-bit` and `base64-encoded`. */
const HYPHENATED_WORDS = /^[a-z]*\d+-[a-z]+$/;

/** Replaces every secret that it recognises, and leaves the rest of the text exactly as it is. */
export function redactSecrets(text: string): { text: string; redactions: number } {
  const ranges = [...shapeRanges(text), ...assignedRanges(text), ...vendorRanges(text)].sort((a, b) => a[0] - b[0]);
  let [redacted, position, redactions] = ['', 0, 0];
  for (const [start, end] of ranges) {
    if (start >= position) {
      redacted += text.slice(position, start) + REDACTED;
      redactions++;
    }
    position = Math.max(position, end);
  }
  return { text: redacted + text.slice(position), redactions };
}

function* shapeRanges(text: string): Generator<Range> {
  for (const shape of SHAPES) {
    for (const { groups, indices } of text.matchAll(shape)) {
      if (indices?.groups?.secret && !PLACEHOLDER.test(groups?.secret ?? '')) yield indices.groups.secret;
    }
  }
}

function* assignedRanges(text: string): Generator<Range> {
  for (const { groups, indices } of text.matchAll(ASSIGNMENT)) {
    const { name = '', sign = '', quoted, bare = '' } = groups ?? {};
    const start = (indices?.groups?.quoted ?? indices?.groups?.bare)?.[0];
    const value = quoted ?? bare.replace(/(?:[,;.)}]{1,3}|&\w+=.*)$/, '');
    if (start === undefined || PLACEHOLDER.test(value) || CODE_OR_PATH.test(value)) continue;
    // After "token:" or "the password is" usually comes prose, so there the value itself must look like a secret.
    const isPlainlyAssigned =
      sign === '=' || (sign !== ' is ' && (quoted !== undefined || name === name.toUpperCase()));
    const looksRandom =
      /[a-z]/i.test(value) &&
      ((value.length >= 7 && /[\d!@#$%^&*+=]/.test(value) && !HYPHENATED_WORDS.test(value)) || /^\w{20,}$/.test(value));
    if (looksRandom || (isPlainlyAssigned && value.length >= 6)) yield [start, start + value.length];
  }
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
