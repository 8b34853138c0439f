import { fingerprintAt, placeOf, type Place } from './anchors/anchor.ts';
import { CatFile } from './anchors/objects.ts';
import { Checkout, isPlainPath, TEXT_BYTES, type Tree } from './anchors/trees.ts';
import { git } from './git.ts';
import type { Source } from '#contracts';
import { describeBytes } from '#contracts/limits';

export interface CodeFile {
  path: string;
  bytes: number;
  /** Git's object id for the file's content. */
  blob: string;
}

export interface Commit {
  id: string;
  parents: string[];
  committedAt: string;
  subject: string;
  body: string;
  /** The paths that differ from the commit's first parent. */
  paths: string[];
}

interface Shared {
  folder: string;
  checkout: Checkout;
  objects: CatFile;
}

/** Reads a repository at one commit from git's objects, without checking out or running any of it. */
export class Codebase {
  readonly commit: string;
  readonly #shared: Shared;
  readonly #tree: Tree;

  private constructor(
    readonly remote: string,
    shared: Shared,
    tree: Required<Tree>,
  ) {
    [this.#shared, this.#tree, this.commit] = [shared, tree, tree.commit];
  }

  /** Returns null if the repository in `folder` lacks the commit. */
  static async open(folder: string, remote: string, commit: string): Promise<Codebase | null> {
    const checkout = new Checkout(folder, true);
    const tree = await checkout.at(commit);
    if (!tree) checkout.close();
    return tree && new Codebase(remote, { folder, checkout, objects: new CatFile(folder, '--batch', false) }, tree);
  }

  /** Returns the repository at another commit, or null if there is no such commit. Closing either one closes both. */
  async at(commit: string | undefined): Promise<Codebase | null> {
    const tree = await this.#shared.checkout.at(commit);
    return tree && new Codebase(this.remote, this.#shared, tree);
  }

  /** Lists the regular files, without links and submodules. */
  async files(): Promise<CodeFile[]> {
    return (await this.#shared.checkout.list('ls-tree', '-r', '--long', '-z', this.commit)).flatMap((entry) => {
      const [, blob = '', bytes, path] = /^100\d+ blob (\w+) +(\d+)\t(.*)$/s.exec(entry) ?? [];
      return path ? { path, bytes: Number(bytes), blob } : [];
    });
  }

  /** Lists the same files without their sizes, which a partial clone would have to fetch. */
  async paths(): Promise<string[]> {
    const entries = await this.#shared.checkout.list('ls-tree', '-r', '-z', this.commit);
    return entries.flatMap((entry) => /^100\d+ blob \w+\t(.*)$/s.exec(entry)?.[1] ?? []);
  }

  /** Returns the text without its BOM, or null if the file is missing, binary or over 2 MiB. */
  async text(path: string): Promise<string | null> {
    const file = await this.read(path);
    return 'text' in file ? file.text : null;
  }

  /** Works like `text`, and says why a file cannot be read. */
  async read(path: string): Promise<{ text: string } | { reason: string }> {
    if (!isPlainPath(path) || /[\n\r]/.test(path)) return { reason: 'its name cannot be passed to git; rename it' };
    const object = await this.#shared.objects.ask(`${this.commit}:${path}`);
    if (object?.type !== 'blob') return { reason: 'this clone lacks its content; check out the default branch once' };
    if (object.size > TEXT_BYTES) return { reason: `it is over ${describeBytes(TEXT_BYTES)}; split it` };
    if (object.content.includes(0)) return { reason: 'it is not UTF-8 text; save it as UTF-8' };
    return { text: new TextDecoder().decode(object.content) };
  }

  /** Returns a source that goes stale when the place changes, or null if the place does not exist. */
  async anchor(place: Place): Promise<Source | null> {
    const fingerprint = await fingerprintAt(this.#tree, place);
    if (!fingerprint) return null;
    return { kind: 'file', ...placeOf(place), commit: this.commit, repository: this.remote, fingerprint };
  }

  /**
   * Lists this commit and its ancestors, newest first. It leaves out merges or, with `mainline`, the commits that they
   * merged.
   */
  async log({ limit, after, mainline }: { limit: number; after?: Codebase; mainline?: boolean }): Promise<Commit[]> {
    const log = await git(
      this.#shared.folder,
      ...[
        'log',
        '-z',
        '--name-only',
        '--no-renames',
        '--no-show-signature',
        '--encoding=UTF-8',
        `--max-count=${limit}`,
      ],
      ...['--format=%x00%x00%H%x00%P%x00%ct%x00%B', mainline ? '--first-parent' : '--no-merges'],
      ...[this.commit, ...(after ? [`^${after.commit}`] : []), '--'],
    );
    return (log ?? '')
      .split(/\0\0(?=[\da-f]{40,64}\0)/)
      .slice(1)
      .map((entry) => {
        const [id = '', parents = '', seconds = '', message = '', ...paths] = entry.split('\0');
        const [subject = '', ...body] = message.trim().split('\n');
        return {
          id,
          parents: parents.split(' ').filter(Boolean),
          committedAt: new Date(1000 * Number(seconds)).toISOString(),
          subject,
          body: body.join('\n').trim(),
          paths: paths.map((path) => path.replace(/^\n/, '')).filter(Boolean),
        };
      });
  }

  /** Returns the changes since the merge base with `base`, as a pull request shows them. */
  async diffFrom(base: Codebase): Promise<string> {
    const options = ['--no-ext-diff', '--no-textconv', '--no-color'];
    const range = `${base.commit}...${this.commit}`;
    const prefixes = ['--src-prefix=a/', '--dst-prefix=b/'];
    return (await git(this.#shared.folder, 'diff', ...options, ...prefixes, range, '--').catch(() => null)) ?? '';
  }

  close(): void {
    this.#shared.checkout.close();
    this.#shared.objects.close();
  }
}
