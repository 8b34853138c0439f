import { posix } from 'node:path';

const LONGEST_LINE = 500;
const SCRIPT = /\.(?:[cm]?[jt]sx?|vue|svelte)$/i;

/** What one line imports, as paths: from the repository's root if the import is relative, and otherwise as it is named. */
export function importsOf(path: string, text: string): string[] {
  if (text.length > LONGEST_LINE) return [];
  const line = text.trim();
  const beside = (name: string): string => posix.join(posix.dirname(path), name);
  if (SCRIPT.test(path)) {
    const name =
      /^(?:(?:import\b|export\b|\})[^'"`]*\bfrom|import) ?['"]([^'"]+)['"]/.exec(line)?.[1] ??
      /^(?!\/\/|\/?\*)[^'"`]*\b(?:require|import)\(['"]([^'"]+)['"]\)/.exec(line)?.[1];
    return name ? [name.startsWith('.') ? beside(name) : name.replace(/^(?:[@~]\/|node:)/, '')] : [];
  }
  if (/\.pyi?$/.test(path)) {
    const listed = (names = ''): string[] => names.split(',').flatMap((name) => /[\w.]+/.exec(name)?.[0] ?? []);
    const [, dots, from, names] = /^from (\.*)(\w[\w.]*)? import ([^#]*)/.exec(line) ?? [];
    if (dots === undefined) return listed(/^import ([^#]+)/.exec(line)?.[1]).map((name) => name.replaceAll('.', '/'));
    const [start, rest] = [dots ? beside('../'.repeat(dots.length - 1)) : '', (from ?? '').replaceAll('.', '/')];
    return (listed(names).length > 0 ? listed(names) : ['']).map((name) => posix.join(start, rest, name));
  }
  if (path.endsWith('.go')) {
    const name = /^(?:import )?(?:(?!return|case)[\w.]+ )?"([\w./-]+)"(?: \/\/.*)?$/.exec(line)?.[1];
    return name ? [name] : [];
  }
  const name = /\.(?:rs|java|kts?|scala|cs|php)$/.test(path)
    ? /^(?:pub )?(?:use|using|import)(?: static)? (\w[\w.:\\]*)/.exec(line)?.[1]
    : undefined;
  return name ? [name.replace(/[.:\\]+/g, '/').replace(/\/$/, '')] : [];
}
