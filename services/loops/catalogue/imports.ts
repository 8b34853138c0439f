import { posix } from 'node:path';

const LONGEST_LINE = 500;
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/i;
/** Captures the module of `import a from './a'`, `} from './a'` or `import './a'`. */
const IMPORT_FROM = /^(?:(?:import\b|export\b|\})[^'"`]*\bfrom|import) ?['"]([^'"]+)['"]/;
/** Captures the module of `require('./a')` or `import('./a')`, outside a comment. */
const IMPORT_CALL = /^(?!\/\/|\/?\*)[^'"`]*\b(?:require|import)\(['"]([^'"]+)['"]\)/;
/** Captures the dots, the module and the names of `from ..views import page`. */
const PYTHON_FROM = /^from (\.*)(\w[\w.]*)? import ([^#]*)/;
/** Captures the package of `import "fmt"`, or of a line such as `db "shop/db"` in a block of imports. */
const GO_IMPORT = /^(?:import )?(?:(?!return|case)[\w.]+ )?"([\w./-]+)"(?: \/\/.*)?$/;
/** Captures the name in `use crate::db`, `using Shop.Db` or `import shop.db.Rows`. */
const USE_STATEMENT = /^(?:pub )?(?:use|using|import)(?: static)? (\w[\w.:\\]*)/;

/**
 * What one line imports, as paths: from the repository's root if the import is relative, and otherwise as it is named.
 */
export function importsOf(path: string, text: string): string[] {
  if (text.length > LONGEST_LINE) return [];
  const line = text.trim();
  const beside = (name: string): string => posix.join(posix.dirname(path), name);
  if (SCRIPT.test(path)) {
    const name = IMPORT_FROM.exec(line)?.[1] ?? IMPORT_CALL.exec(line)?.[1];
    return name ? [name.startsWith('.') ? beside(name) : name.replace(/^(?:[@~]\/|node:)/, '')] : [];
  }
  if (/\.pyi?$/.test(path)) {
    const listed = (names = ''): string[] => names.split(',').flatMap((name) => /[\w.]+/.exec(name)?.[0] ?? []);
    const [, dots, from, names] = PYTHON_FROM.exec(line) ?? [];
    if (dots === undefined) return listed(/^import ([^#]+)/.exec(line)?.[1]).map((name) => name.replaceAll('.', '/'));
    const [start, rest] = [dots ? beside('../'.repeat(dots.length - 1)) : '', (from ?? '').replaceAll('.', '/')];
    return (listed(names).length > 0 ? listed(names) : ['']).map((name) => posix.join(start, rest, name));
  }
  if (path.endsWith('.go')) {
    const name = GO_IMPORT.exec(line)?.[1];
    return name ? [name] : [];
  }
  const name = /\.(?:rs|java|kts?|scala|cs|php)$/.test(path) ? USE_STATEMENT.exec(line)?.[1] : undefined;
  return name ? [name.replace(/[.:\\]+/g, '/').replace(/\/$/, '')] : [];
}
