const KB = 1024;

export const LIMITS = {
  memoryBytes: 256 * KB,
  queryBytes: 128 * KB,
  requestBytes: 32 * KB * KB,
  logBytes: 25 * KB * KB,
  /** JSON takes six bytes for each of a log's control characters. */
  logRequestBytes: 64 * KB * KB,
  nesting: 32,
  batch: 1000,
  page: 1000,
  searchResults: 200,
  tags: 64,
  sources: 64,
  diffCharacters: 8000,
  importedVersions: 10_000,
} as const;

export function describeBytes(bytes: number): string {
  return bytes >= KB * KB ? `${Number((bytes / KB / KB).toFixed(1))} MB` : `${Math.ceil(bytes / KB)} KB`;
}
