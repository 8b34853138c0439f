import type { Memory } from '#contracts';

export interface StaleWarning {
  memoryId: string;
  summary: string;
  reason: string;
}

type Checked = Pick<Memory, 'id' | 'status' | 'summary' | 'staleReason' | 'sources'>;

/** Active memories that are marked stale, or rest on a file that this repository no longer has. */
export function staleWarnings(memories: Checked[], repository?: { remote: string; paths: string[] }): StaleWarning[] {
  const present = new Set(
    repository?.paths.flatMap((path) => [
      path,
      ...Array.from(path.matchAll(/\//g), ({ index }) => path.slice(0, index)),
    ]),
  );
  return memories.flatMap(({ id, status, summary, staleReason, sources }) => {
    const missing = sources.find(
      ({ path, repository: named }) =>
        repository &&
        path &&
        (named ?? repository.remote) === repository.remote &&
        !present.has(path.replace(/^\.\/|\/$/g, '')),
    );
    const reason = staleReason ?? (missing && `${missing.path} is not on the default branch`);
    return status === 'active' && reason ? { memoryId: id, summary, reason } : [];
  });
}
