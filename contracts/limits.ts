const KB = 1024;

export const LIMITS = {
  memoryBytes: 256 * KB,
  queryBytes: 128 * KB,
  requestBytes: 32 * KB * KB,
  /** This counts the objects, lists and scalars in one request's JSON. */
  requestValues: 500_000,
  objectFields: 10_000,
  logBytes: 25 * KB * KB,
  /** JSON takes six bytes for each of a log's control characters. */
  logRequestBytes: 64 * KB * KB,
  nesting: 32,
  batch: 1000,
  page: 1000,
  searchResults: 200,
  tags: 64,
  sources: 64,
  superseded: 20,
  globs: 50,
  globLength: 400,
  /** How many records a decision record can supersede, or be superseded by. */
  successions: 50,
  diffCharacters: 8000,
  importedVersions: 10_000,
} as const;

export function describeBytes(bytes: number): string {
  return bytes >= KB * KB ? `${Number((bytes / KB / KB).toFixed(1))} MB` : `${Math.ceil(bytes / KB)} KB`;
}

/** These limits apply to one commit, and to each of its files. */
export const HISTORY_LIMITS = { files: 100, ranges: 12, symbols: 24, digests: 64 } as const;

/** These limit the files, names and line digests that one session note is linked to. */
export const NOTE_LIMITS = { edited: 40, named: 40, written: 16 } as const;

/** These limits apply to one request for context about files. */
export const SUGGESTION_LIMITS = { paths: 100, symbols: 300, related: 150 } as const;

export const WORKSPACE_LIMITS = {
  files: 1000,
  /** `ranges` and `commits` apply to each file. */
  ranges: 200,
  commits: 20,
  /** This applies to one warning, or to one coworker. */
  overlaps: 100,
  /** At most this many active workspaces are compared with each other. */
  compared: 200,
} as const;
