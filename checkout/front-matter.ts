import { parseDocument } from 'yaml';

export interface FrontMatter {
  fields: Record<string, unknown>;
  /** The document with its front matter blanked, so that the other lines keep their numbers. */
  body: string;
  /** The number of lines that the front matter takes. */
  lines: number;
}

const BETWEEN_RULES = /^---[ \t]*\n((?:.*\n)*?)---[ \t]*(?=\n|$)/;
const FIELD = /^([\w.-]+):(?:[ \t]|$)/;
const GOES_ON = /^(?:[ \t#\]}]|- |$)/;
/** A capitalised key must be a well-known one, since "Note: ask first" is a sentence. */
const USUAL_KEY = /^(?:[a-z_]|(?:Title|Description|Date|Tags|Status|Author)$)/;

/**
 * `source` must have `\n` line ends. Prose between two leading `---` lines is not front matter, and stays in the body.
 */
export function frontMatterOf(source: string): FrontMatter {
  const [whole, inside = ''] = BETWEEN_RULES.exec(source) ?? [];
  if (!whole) return { fields: {}, body: source, lines: 0 };
  const rest = source.slice(whole.length);
  const keys = inside.split('\n').flatMap((line) => (GOES_ON.test(line) ? [] : (FIELD.exec(line)?.[1] ?? '')));
  if (keys.includes('') || !keys.some((key) => USUAL_KEY.test(key)))
    return { fields: {}, body: `\n${inside}${rest}`, lines: 0 };
  const entries = inside.split(/^(?=[\w.-]+:(?:\s|$))/m).flatMap((text) => {
    const key = FIELD.exec(text.split('\n', 1)[0]!)?.[1];
    return key ? [[key, valueOf(text, key)] as const] : [];
  });
  return {
    fields: Object.fromEntries(entries),
    body: whole.replace(/.+/g, '') + rest,
    lines: whole.split('\n').length,
  };
}

/** Parses each field alone, since Cursor's `globs: *.ts` and a person's `title: Why: a reason` are not valid YAML. */
function valueOf(text: string, key: string): unknown {
  const document = parseDocument(text, { logLevel: 'silent' });
  try {
    if (document.errors.length === 0) return Object.values(document.toJS() as object)[0];
  } catch {
    // YAML reads a glob such as `*.ts` as an undefined alias, so the raw text is used.
  }
  return text.slice(key.length + 1).trim();
}

/** Returns the field's value if it is text. The key's letter case is ignored. */
export function textField({ fields }: Pick<FrontMatter, 'fields'>, name: string): string | undefined {
  const value = Object.entries(fields).find(([key]) => key.toLowerCase() === name)?.[1];
  return (typeof value === 'string' && value.trim()) || undefined;
}
