import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, TomlError } from 'smol-toml';

type Table = Record<string, unknown>;
type TablePath = [group: string, name: string];

/** Replaces or removes one TOML table and leaves the rest as written. The result is parsed again to check that. */
export class TomlDocument {
  constructor(
    public text: string,
    private readonly eol: string,
  ) {
    parsed(text);
  }

  get(path: string[]): unknown {
    return path.reduce<unknown>((table, key) => (table as Table | undefined)?.[key], parsed(this.text));
  }

  set(path: TablePath, value: unknown): void {
    const [group, name] = path;
    const table = stringify({ [group]: { [name]: value } })
      .trim()
      .replaceAll('\n', this.eol);
    const rest = this.without(path);
    const body = rest.replace(/\r?\n$/, '');
    this.accept(rest ? body + this.eol + this.eol + table + rest.slice(body.length) : table + this.eol, path, value);
  }

  remove(path: TablePath): void {
    this.accept(this.without(path), path, undefined);
  }

  /** A table ends with its last value: comments after that belong to whatever follows. */
  private without(path: TablePath): string {
    const name = path.map((key) => `["']?${key}["']?`).join('[ \\t]*\\.[ \\t]*');
    const header = `[ \\t]*\\[[ \\t]*${name}[ \\t]*[.\\]].*`;
    const values = '(?:(?:\\r?\\n[ \\t]*(?:#.*)?)*\\r?\\n[ \\t]*[^\\s#[].*)*';
    const withSubtables = `${header}${values}(?:(?:\\r?\\n)+${header}${values})*`;
    const table = new RegExp(`^${withSubtables}(?:\\r?\\n)?|(?:\\r?\\n){1,2}${withSubtables}`);
    let text = this.text;
    while (table.test(text)) text = text.replace(table, '');
    return text;
  }

  private accept(text: string, [group, name]: TablePath, value: unknown): void {
    const withValue = (whole: Table): Table => ({ ...whole, [group]: { ...(whole[group] as Table), [name]: value } });
    const isRight = (after: Table): boolean =>
      isDeepStrictEqual((after[group] as Table | undefined)?.[name], value) &&
      isDeepStrictEqual(withValue(after), withValue(parsed(this.text)));
    try {
      if (isRight(parsed(text))) return void (this.text = text);
    } catch {
      // The error below covers this case too.
    }
    throw new Error(`its ${group} are not written as [${group}.NAME] tables, the only form that can be edited safely`);
  }
}

/** Converts to plain JSON values, so that the result can be compared with the value that was set. */
function parsed(text: string): Table {
  try {
    const whole = parse(text, { integersAsBigInt: 'asNeeded' });
    return JSON.parse(
      JSON.stringify(whole, (_, value: unknown) => (typeof value === 'bigint' ? `${value}` : value)),
    ) as Table;
  } catch (error) {
    // The parser's own message quotes nearby lines, which may hold a secret.
    throw error instanceof TomlError ? new Error(`it is not valid TOML (line ${error.line})`) : error;
  }
}
