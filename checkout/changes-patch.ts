import type { FileChange } from '#contracts';
import { WORKSPACE_LIMITS } from '#contracts/limits';

export type PatchedFile = Omit<FileChange, 'dirty' | 'commits'>;

const ESCAPES: Record<string, string> = { a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r' };

/**
 * Reads a patch that git made with no context, full object ids, no prefixes and `core.quotePath` off. Without context,
 * every line of content begins with a sign, so none can pass for a header.
 */
export function readPatch(patch: string): PatchedFile[] {
  const files = new Map<string, PatchedFile>();
  for (const section of sectionsOfPatch(patch)) {
    const file = fileOfSection(section);
    // A file that became a link, or the reverse, comes as a deletion and then an addition.
    const deleted = files.get(file.path);
    files.set(file.path, deleted ? { ...deleted, kind: 'modified' } : file);
  }
  return [...files.values()];
}

export const sectionsOfPatch = (patch: string): string[] => `\n${patch}`.split('\ndiff --git ').slice(1);

export function fileOfSection(section: string): PatchedFile {
  const header = (name: string): string | undefined => new RegExp(`\n${name} ([^\n]*)`).exec(section)?.[1];
  const [names = ''] = section.split('\n', 1);
  const [from, to] = [header('rename from'), header('rename to')];
  // Unless the file was renamed, the header holds its name twice, with a space between.
  const path = unquoted(to ?? names.slice(0, (names.length - 1) / 2));
  if (header('new file mode')) return { path, kind: 'added', baseBlob: null, ranges: null };
  const baseBlob = header('index')?.split('..')[0] ?? null;
  if (header('deleted file mode')) return { path, kind: 'deleted', baseBlob, ranges: null };

  const ranges = Array.from(section.matchAll(/\n@@ -(\d+)(?:,(\d+))? /g), ([, start, length = '1']) => {
    const from = Number(start) + (length === '0' ? 1 : 0);
    return { from, to: from + Number(length) - 1 };
  });
  return {
    path,
    ...(from === undefined ? { kind: 'modified' } : { kind: 'renamed', renamedFrom: unquoted(from) }),
    baseBlob,
    ranges: header('Binary files') || ranges.length > WORKSPACE_LIMITS.ranges ? null : ranges,
  };
}

function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  return name
    .slice(1, -1)
    .replace(/\\([0-7]{3}|.)/g, (_, code: string) =>
      code.length === 3 ? String.fromCharCode(parseInt(code, 8)) : (ESCAPES[code] ?? code),
    );
}
