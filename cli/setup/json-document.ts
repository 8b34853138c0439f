import {
  findNodeAtLocation,
  getNodeValue,
  parseTree,
  printParseErrorCode,
  type JSONPath,
  type Node,
  type ParseError,
} from 'jsonc-parser';

/** Maps the path of each object or list that was empty before set-up to the white space that it held. */
export type EmptyContainers = Record<string, string>;

const COMMENTS = /\/\/[^\n]*|\/\*[^]*?\*\//g;

/**
 * Edits JSON with comments so that `remove` exactly undoes `set`. The parser's own `modify` is not used, since it
 * reformats the lines around an edit.
 */
export class JsonDocument {
  private readonly unit: string;
  private root: Node | undefined;

  constructor(
    public text: string,
    private readonly eol: string,
    readonly hollows: EmptyContainers = {},
  ) {
    this.unit = /^([ \t]+)"/m.exec(text)?.[1] ?? '  ';
    this.root = parsed(text);
  }

  get(path: JSONPath): unknown {
    const node = this.nodeAt(path);
    return node && JSON.parse(JSON.stringify(getNodeValue(node)));
  }

  /** Creates any missing objects and lists along the path. An index past the end of a list appends to it. */
  set(path: JSONPath, value: unknown): void {
    const existing = this.nodeAt(path);
    if (existing) {
      const layout = this.text.includes('\n', existing.offset) ? this.indentAt(existing.offset) : undefined;
      return this.splice(existing.offset, endOf(existing), this.format(value, layout));
    }
    const [parentPath, key] = [path.slice(0, -1), path.at(-1)];
    if (key === undefined) {
      const gap = /\S[^\n]*$/.test(this.text) ? this.eol : '';
      return this.splice(this.text.length, this.text.length, gap + this.format(value, '') + this.eol);
    }
    const parent = this.nodeAt(parentPath);
    const needed = typeof key === 'number' ? 'array' : 'object';
    if (!parent) return this.set(parentPath, needed === 'array' ? [value] : { [key]: value });
    if (parent.type !== needed) throw new Error(`${parentPath.join('.')} is not an ${needed}`);
    this.append(parent, parentPath, typeof key === 'string' ? `${JSON.stringify(key)}:` : '', value);
  }

  /** Also removes the objects and lists that become empty, unless they were empty before set-up. */
  remove(path: JSONPath): void {
    const node = this.nodeAt(path);
    if (!node) return;
    if (!node.parent) return this.splice(node.offset, endOf(node) + this.eolAt(endOf(node)), '');
    this.cut(node.parent.type === 'property' ? node.parent : node);

    const parentPath = path.slice(0, -1);
    const parent = this.nodeAt(parentPath)!;
    if (this.inside(parent).trim()) return;
    const hollow = this.hollows[JSON.stringify(parentPath)];
    if (hollow === undefined) this.remove(parentPath);
    else this.splice(parent.offset + 1, endOf(parent) - 1, hollow);
  }

  /** New entries go at the end, since Codex remembers trusted hooks by their position. */
  private append(parent: Node, path: JSONPath, label: string, value: unknown): void {
    const [inside, close, last] = [this.inside(parent), endOf(parent) - 1, parent.children?.at(-1)];
    const outer = this.indentAt(parent.offset);
    const lineAt = (indent: string): string => this.eol + indent + (label && `${label} `) + this.format(value, indent);
    if (!inside.trim()) {
      this.hollows[JSON.stringify(path)] = inside;
      return this.splice(parent.offset + 1, close, lineAt(outer + this.unit) + this.eol + outer);
    }
    const startsLine = last && /\n[ \t]*$/.test(this.text.slice(parent.offset, last.offset));
    const entry = inside.includes('\n')
      ? lineAt(startsLine ? this.indentAt(last.offset) : outer + this.unit)
      : label + this.format(value);
    const end = this.endOfContentBefore(close);
    if (!last) return this.splice(end, end, entry);
    const tail = this.text.slice(endOf(last), end);
    const hasTrailingComma = this.commaIn(endOf(last), end) !== undefined;
    this.splice(endOf(last), end, hasTrailingComma ? `${tail}${entry},` : `,${tail}${entry}`);
  }

  private cut(entry: Node): void {
    const parent = entry.parent!;
    const siblings = parent.children!;
    const [previous, next] = [-1, 1].map((step) => siblings[siblings.indexOf(entry) + step]);
    const [start, end] = [this.endOfContentBefore(entry.offset), endOf(entry)];
    const commaAfter = this.commaIn(end, next?.offset ?? endOf(parent));
    const commaBefore = previous && this.commaIn(endOf(previous), start);
    // A comment before the entry must not swallow what follows the entry on its line.
    const restOfLine = /^[^\n]*/.exec(this.text.slice(commaAfter === end ? end + 1 : end))![0];
    const gap = restOfLine.trim() ? /^[^]*\n[ \t]*/.exec(this.text.slice(start, entry.offset))?.[0] : '';
    const lead = this.text.slice(previous ? endOf(previous) : parent.offset, start);
    const comment = lead.match(COMMENTS)?.at(-1) ?? '';
    const isAfterComment = comment.startsWith('//') && lead.endsWith(comment);
    const kept = (isAfterComment && gap) || '';
    if (commaAfter !== undefined) this.splice(start, commaAfter + 1, kept + this.text.slice(end, commaAfter));
    else if (commaBefore !== undefined) this.splice(commaBefore, end, this.text.slice(commaBefore + 1, start) + kept);
    else this.splice(start, end, kept);
  }

  /** Finds the comma between two values, ignoring any in comments. */
  private commaIn(start: number, end: number): number | undefined {
    const blanked = this.text.slice(start, end).replace(COMMENTS, (comment) => ' '.repeat(comment.length));
    return blanked.includes(',') ? start + blanked.indexOf(',') : undefined;
  }

  /** The value is written on one line unless an indent is given. */
  private format(value: unknown, indent?: string): string {
    if (indent === undefined) return JSON.stringify(value);
    return JSON.stringify(value, null, this.unit).replaceAll('\n', this.eol + indent);
  }

  private splice(start: number, end: number, insertion: string): void {
    this.text = this.text.slice(0, start) + insertion + this.text.slice(end);
    this.root = parsed(this.text);
  }

  private nodeAt(path: JSONPath): Node | undefined {
    return this.root && findNodeAtLocation(this.root, path);
  }

  private inside(container: Node): string {
    return this.text.slice(container.offset + 1, endOf(container) - 1);
  }

  private endOfContentBefore(offset: number): number {
    return this.text.slice(0, offset).trimEnd().length;
  }

  private indentAt(offset: number): string {
    return /^[ \t]*/.exec(this.text.slice(this.text.lastIndexOf('\n', offset) + 1))![0];
  }

  private eolAt(offset: number): number {
    return this.text.startsWith(this.eol, offset) ? this.eol.length : 0;
  }
}

const endOf = ({ offset, length }: Node): number => offset + length;

function parsed(text: string): Node | undefined {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new Error(`it is not valid JSON (${cause} in line ${text.slice(0, error.offset).split('\n').length})`);
  }
  if (root && root.type !== 'object') throw new Error('it does not hold a JSON object');
  if (root) refuseRepeatedKeys(root);
  return root;
}

/** With a repeated key, the agent would read the last value and an edit would change the first. */
function refuseRepeatedKeys(node: Node, depth = 0): void {
  if (node.type !== 'object' || depth > 1) return;
  const keys = new Set<unknown>();
  for (const [key, value] of node.children?.map((property) => property.children ?? []) ?? []) {
    if (keys.has(key?.value) && key?.value !== '//') throw new Error(`it has the key "${key?.value}" twice`);
    keys.add(key?.value);
    if (value) refuseRepeatedKeys(value, depth + 1);
  }
}
