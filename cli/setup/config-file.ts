import {
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
  accessSync,
  constants,
} from 'node:fs';
import { dirname, resolve } from 'node:path';
import { hasCode, messageOf } from '#contracts/errors';
import { replaceFile } from '#contracts/replace-file';
import { readHomeFile, writeHomeFile } from '../connection/home.ts';
import { usageError } from '../exit-codes.ts';
import { JsonDocument, type EmptyContainers } from './json-document.ts';
import { TomlDocument } from './toml-document.ts';

const BOM = '\ufeff';
const MAX_BYTES = 2 ** 20;
/**
 * This file records which files and containers were empty before set-up, so that removal can restore them. It holds no
 * content.
 */
const ORIGINALS_FILE = 'setup.json';

type Originals = Record<string, { wasEmpty: boolean; hollows: EmptyContainers } | undefined>;

/** An agent's settings file. It is edited in memory, so that nothing is written unless every file can be. */
export class ConfigFile {
  readonly path: string;
  /** The original content, or null if the file does not exist. */
  readonly before: string | null;
  private readonly bom: string;
  private readonly eol: string;
  private readonly original: NonNullable<Originals[string]>;
  private text: string;

  constructor(
    root: string,
    readonly name: string,
  ) {
    this.path = resolve(root, name);
    this.before = this.explained(() => readText(this.path));
    this.bom = this.before?.startsWith(BOM) ? BOM : '';
    this.text = this.before?.slice(this.bom.length) ?? '';
    this.eol = /\r?\n/.exec(this.text)?.[0] ?? '\n';
    const known = this.before ? readHomeFile<Originals>(ORIGINALS_FILE)?.[this.path] : undefined;
    this.original = known ?? { wasEmpty: this.before === '', hollows: {} };
  }

  /** Returns the new content, or null if set-up created the file and it is now empty. */
  get after(): string | null {
    if (this.bom + this.text === (this.before ?? '')) return this.before;
    if (this.bom + this.text || this.original.wasEmpty) return this.bom + this.text;
    if (!lstatSync(this.path).isSymbolicLink()) return null;
    return this.name.endsWith('.json') ? `{}${this.eol}` : '';
  }

  edit<Result>(work: (document: JsonDocument | TomlDocument) => Result): Result {
    return this.explained(() => {
      const document = this.name.endsWith('.toml')
        ? new TomlDocument(this.text, this.eol)
        : new JsonDocument(this.text, this.eol, this.original.hollows);
      const result = work(document);
      this.text = document.text;
      if (this.before !== null && this.after !== this.before) accessSync(this.path, constants.W_OK);
      return result;
    });
  }

  editText(work: (text: string, eol: string) => string): void {
    this.text = work(this.text, this.eol);
  }

  save({ isRemoval }: { isRemoval: boolean }): void {
    const { path, after, original } = this;
    if (after === this.before) return;
    if (after === null) {
      rmSync(path);
      const folder = dirname(path);
      if (lstatSync(folder).isDirectory() && readdirSync(folder).length === 0) rmdirSync(folder);
    } else writeText(path, after);
    const isWorthKeeping = !isRemoval && (original.wasEmpty || Object.keys(original.hollows).length > 0);
    const originals = readHomeFile<Originals>(ORIGINALS_FILE) ?? {};
    if (isWorthKeeping || originals[path])
      writeHomeFile(ORIGINALS_FILE, { ...originals, [path]: isWorthKeeping ? original : undefined });
  }

  private explained<Result>(work: () => Result): Result {
    try {
      return work();
    } catch (error) {
      throw usageError(
        `Cannot edit ${this.name}: ${messageOf(error)}. Nothing was changed. Fix it, and run this again.`,
      );
    }
  }
}

function readText(path: string): string | null {
  try {
    if (statSync(path).size > MAX_BYTES) throw new Error('it is larger than 1 MB');
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(path));
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return null;
    throw hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA') ? new Error('it is not saved as UTF-8') : error;
  }
}

function writeText(path: string, text: string): void {
  mkdirSync(dirname(path), { recursive: true });
  // A dangling link is written through, since replacing it would remove the link.
  (existsSync(path) ? replaceFile : writeFileSync)(path, text);
}
