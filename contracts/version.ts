import manifest from '../package.json' with { type: 'json' };

export const VERSION: string = manifest.version;

/** The response header that tells a client which release answered. */
export const VERSION_HEADER = 'memory-version';

export function isOlderVersion(version: string, than: string): boolean {
  // Equal versions skip the comparison, since loading the collator takes a tenth of a command's time.
  return version !== than && version.localeCompare(than, 'en', { numeric: true }) < 0;
}
