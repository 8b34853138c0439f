import { isGenerated } from '#checkout/paths';
import { commitOf, isInForce, LIMITS, type Memory } from '#contracts';
import { suggestionsFor } from '../../context/suggestions.ts';
import type { LoopCapabilities } from '../capabilities.ts';
import type { FileChange } from './changes.ts';

/**
 * Memories of these types are all read, because search would miss a rule that shares only its banned word with the
 * code.
 */
const BINDING_TYPES = ['convention', 'architecture', 'decision', 'constraint', 'rule'];
const MAX_OF_A_TYPE = 300;
const MAX_FILES = { anchored: 1000, searched: 25 };
const QUERY_WORDS = 80;

/**
 * The memories anchored to the changed files, the binding ones, and the notes that hooks and search give for each file.
 */
export async function recall(
  can: Pick<LoopCapabilities, 'read'>,
  files: FileChange[],
  repository?: string,
): Promise<Memory[]> {
  const found: Memory[] = [];
  const own = files.filter(({ path }) => !isGenerated(path));
  const paths = [...new Set(own.flatMap(({ path, oldPath }) => [path, oldPath]))].filter(
    (path) => path.trim() && path.length <= 1000,
  );
  for (let start = 0; start < Math.min(paths.length, MAX_FILES.anchored); start += 100) {
    const input = { paths: paths.slice(start, start + 100), repository, limit: LIMITS.searchResults };
    found.push(...(await can.read('anchoredMemories', input)).memories);
  }
  for (const type of BINDING_TYPES)
    found.push(...(await can.read('listMemories', { type, limit: MAX_OF_A_TYPE })).memories);
  const outdated = new Set<string>();
  const largest = own.toSorted((a, b) => b.added.length - a.added.length).slice(0, MAX_FILES.searched);
  const suggested = await suggestionsFor((name, input) => can.read(name, input), {
    paths: largest.map(({ oldPath }) => oldPath),
    repository,
  });
  found.push(...suggested.filter((result) => !commitOf(result)));
  for (const { path, added, removed } of largest) {
    const words = new Set([...added, ...removed].flatMap(({ code }) => code.match(/[A-Za-z_][\w.]{2,60}/g) ?? []));
    const query = [path.slice(0, 1000), ...[...words].slice(0, QUERY_WORDS)].join(' ');
    for (const result of words.size > 0 ? (await can.read('search', { query, limit: 10 })).results : []) {
      found.push(result);
      if (result.outdatedBy.length > 0) outdated.add(result.id);
    }
  }
  const isForeign = ({ sources }: Memory): boolean =>
    !!repository && sources.length > 0 && sources.every((source) => (source.repository ?? repository) !== repository);
  // A task quotes an issue or a log, which anyone may have written, and says nothing of how the code has to be.
  return [...new Map(found.map((memory) => [memory.id, memory])).values()].filter(
    (memory) => memory.type !== 'task' && !outdated.has(memory.id) && !isForeign(memory) && isInForce(memory),
  );
}
