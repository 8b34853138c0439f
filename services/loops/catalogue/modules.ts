import { isCode, isDocument, isExample, isTest } from '#checkout/paths';

/** Folders that only hold the modules. */
const CONTAINER = /^(?:src|lib|pkg|internal|cmd|packages|services|apps|libs|crates|modules|plugins)$/;
const DEEPEST = 8;
/** An import leaves out the folders up to `src/` or `src/main/java/`. */
const SOURCE_ROOT = /^(?:.*\/)?src\/(?:main\/\w+\/)?/;

/** Code that ships, as opposed to tests, examples and the code of documents or tools. */
export const isProductCode = (path: string): boolean =>
  isCode(path) && !isTest(path) && !isDocument(path) && !isExample(path) && !/(?:^|\/)\./.test(path);

/** The folders into which a repository's product code is divided, sorted. */
export function modulesOf(paths: string[]): string[] {
  const divide = (folder: string, files: string[][], depth: number, isOnlyOne: boolean): string[] => {
    const children = new Map<string, string[][]>();
    for (const file of files.filter((file) => file.length > depth + 1)) {
      if (!children.has(file[depth]!)) children.set(file[depth]!, []);
      children.get(file[depth]!)!.push(file);
    }
    const isContainer = depth === 0 || isOnlyOne || (depth === 1 && CONTAINER.test(folder));
    if (!isContainer || depth > DEEPEST) return [folder];
    const hasOwnCode = files.some((file) => file.length === depth + 1);
    // A folder that wraps all the rest, as `src/shop` does, says nothing by itself.
    const wraps = children.size === 1 && !hasOwnCode;
    return [
      ...(hasOwnCode && folder ? [folder] : []),
      ...[...children].flatMap(([name, below]) => {
        const isPackage = folder === 'src' && below.some((file) => file[2] === '__init__.py');
        return divide(folder ? `${folder}/${name}` : name, below, depth + 1, wraps || isPackage);
      }),
    ];
  };
  const files = paths.filter(isProductCode).map((path) => path.split('/'));
  return divide('', files, 0, false).sort();
}

export function moduleOf(path: string, modules: string[]): string | undefined {
  return longest(modules.filter((module) => `${path}/`.startsWith(`${module}/`)));
}

/** The module that a path from `importsOf` leads to. Undefined for a library, and where it cannot be told. */
export function moduleImported(target: string, modules: string[], remote = ''): string | undefined {
  const ownName = `/${remote.split('/').slice(-2).join('/')}/`.toLowerCase();
  const at = remote ? target.toLowerCase().indexOf(ownName) : -1;
  const path = at < 0 ? target.replace(/^#/, '') : target.slice(at + ownName.length).replace(/^v\d+\//, '');
  const [, workspace] = /^@[^/]+\/([^/]+)/.exec(path) ?? [];
  if (workspace) return modules.find((module) => module === `packages/${workspace}`);
  // A bare name is a library's, even if a folder is called the same.
  if (!target.includes('/') && !target.startsWith('#')) return undefined;
  const fromSourceRoot = (module: string): string => module.replace(SOURCE_ROOT, '');
  const inSources = `${path.replace(/^crate\//, '')}/`;
  return (
    moduleOf(path, modules) ?? longest(modules.filter((module) => inSources.startsWith(`${fromSourceRoot(module)}/`)))
  );
}

const longest = (names: string[]): string | undefined => names.sort((a, b) => b.length - a.length)[0];

/** One line of the memory that says which module imports which. `readDependencies` reads it back. */
export const dependencyLine = (module: string, imported: string[]): string =>
  `- \`${module}\` imports ${imported.map((name) => `\`${name}\``).join(', ') || 'none of the others'}`;

export function readDependencies(text: string): Map<string, string[]> {
  return new Map(
    Array.from(text.matchAll(/^- `([^`\n]+)` imports (.*)/gm), ([, module = '', rest = '']) => [
      module,
      Array.from(rest.matchAll(/`([^`]+)`/g), ([, name = '']) => name),
    ]),
  );
}
