import { accessSync, constants, readFileSync, realpathSync, statSync, type Stats } from 'node:fs';
import { join } from 'node:path';
import { git } from '../git.ts';
import { Code } from './code.ts';
import { CatFile } from './objects.ts';

/** A larger file is only compared as a whole. */
export const TEXT_BYTES = 2 * 2 ** 20;
const CACHED_TOKENS = 8_000_000;

export interface Entry {
  isFolder: boolean;
  /** Absent for a folder, and for a binary or huge file. */
  code?: Code;
  /** Returns git's object id for the file's content. */
  blobId(): Promise<string>;
}

/** The files of a commit, or of the working tree. */
export interface Tree {
  /** The working tree has no commit. */
  commit?: string;
  entry(path: string): Promise<Entry | null>;
  paths(): Promise<string[]>;
  /** Returns the files that were added, changed or removed since the commit. */
  changedSince(commit: string): Promise<string[]>;
}

/** Paths come from other people's memories, so none may lead out of the checkout. */
export function isPlainPath(path: string): boolean {
  return path.split('/').every((part) => !/^(?:\.{0,2}|\.git)$/i.test(part));
}

/** Reads a checkout's commits and working tree, and caches their files. Call `close` to end its git processes. */
export class Checkout {
  readonly workingTree: Tree;
  private readonly names: CatFile;
  private readonly contents: CatFile;
  private readonly listings = new Map<string, Promise<string[]>>();
  private readonly codes = new Map<string, Code | undefined>();
  private cachedTokens = 0;
  private tagged?: Set<string>;

  constructor(
    readonly root: string,
    readonly isGit: boolean,
  ) {
    this.names = new CatFile(root, '--batch-check');
    this.contents = new CatFile(root, '--batch');
    const untracked = (): Promise<string[]> => this.list('ls-files', '-z', '--others', '--exclude-standard');
    let everything: Promise<string[]> | undefined;
    this.workingTree = {
      entry: (path) => this.onDisk(path),
      paths: () =>
        (everything ??= isGit ? this.list('ls-files', '-z', '--cached', '--others', '--exclude-standard') : walk(root)),
      changedSince: async (commit) => [...(await this.differing(commit)), ...(await untracked())],
    };
  }

  /** Returns null if this clone lacks the commit. */
  async at(commit: string | undefined): Promise<Required<Tree> | null> {
    const found = this.isGit && /^[\da-f]{7,64}$/i.test(commit ?? '') && (await this.names.ask(`${commit}^{commit}`));
    if (!found) return null;
    return {
      commit: found.id,
      entry: (path) => this.inCommit(found.id, path),
      paths: () => this.list('ls-tree', '-r', '-z', '--name-only', found.id),
      changedSince: (earlier) => this.differing(earlier, found.id),
    };
  }

  /** Runs git and splits its output at NUL characters or, without `-z`, at line breaks. The result is cached. */
  list(...args: string[]): Promise<string[]> {
    const key = args.join('\0');
    const listing =
      this.listings.get(key) ??
      git(this.root, '--literal-pathspecs', '--no-optional-locks', ...args).then((output) =>
        (output ?? '').split(args.includes('-z') ? '\0' : '\n').filter(Boolean),
      );
    this.listings.set(key, listing);
    return listing;
  }

  close(): void {
    this.names.close();
    this.contents.close();
  }

  private differing(...commits: string[]): Promise<string[]> {
    return this.list('diff', '-z', '--name-only', '--no-renames', ...commits, '--');
  }

  private async inCommit(commit: string, path: string): Promise<Entry | null> {
    if (!isPlainPath(path)) return null;
    const name = /[\n\r]/.test(path)
      ? (await this.list('ls-tree', '-z', commit, '--', path))[0]?.split(/\s/)[2]
      : `${commit}:${path}`;
    const found = name && (await this.names.ask(name));
    if (!found) return null;
    const isText = found.type === 'blob' && found.size <= TEXT_BYTES;
    const read = async (): Promise<Buffer | undefined> => (await this.contents.ask(found.id))?.content;
    return {
      isFolder: found.type !== 'blob',
      code: isText ? await this.codeOf(found.id, read) : undefined,
      blobId: () => Promise.resolve(found.id),
    };
  }

  private async onDisk(path: string): Promise<Entry | null> {
    if (!isPlainPath(path)) return null;
    const stats = statWithin(this.root, path);
    if (!stats) {
      // A sparse checkout leaves out files that still exist, so those are read from HEAD.
      this.tagged ??= new Set(this.isGit ? await this.list('ls-files', '-z', '-t') : []);
      return this.tagged.has(`S ${path}`) ? this.inCommit('HEAD', path) : null;
    }
    const isText = stats.isFile() && stats.size <= TEXT_BYTES;
    const read = (): Promise<Buffer> => Promise.resolve(readFileSync(join(this.root, path)));
    return {
      isFolder: stats.isDirectory(),
      code: isText ? await this.codeOf(`./${path}`, read) : undefined,
      blobId: async () => (await this.list('hash-object', '--', path))[0] ?? '',
    };
  }

  private async codeOf(key: string, read: () => Promise<Buffer | undefined>): Promise<Code | undefined> {
    if (this.codes.has(key)) return this.codes.get(key);
    const bytes = await read();
    const code = bytes && !bytes.includes(0) ? new Code(bytes.toString()) : undefined;
    if ((this.cachedTokens += code?.length ?? 0) > CACHED_TOKENS) {
      this.codes.clear();
      this.cachedTokens = 0;
    }
    this.codes.set(key, code);
    return code;
  }
}

/** Returns undefined for an unreadable path, and for one through a link, which could lead out of the checkout. */
function statWithin(root: string, path: string): Stats | undefined {
  try {
    const file = join(realpathSync(root), path);
    accessSync(file, constants.R_OK);
    const stats = realpathSync(file) === file ? statSync(file) : undefined;
    return stats?.isFile() || stats?.isDirectory() ? stats : undefined;
  } catch {
    return undefined;
  }
}

async function walk(root: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  return glob('**', { cwd: root, ignore: ['**/node_modules'], followSymbolicLinks: false });
}
