import { realpathSync } from 'node:fs';
import { isAbsolute, relative, sep } from 'node:path';

/** Says what one command may see and change, by real paths. Everything else can be read but not written. */
export interface Confinement {
  /** The job's own folder, which stays open even if it lies in a hidden one. */
  folder: string;
  writable: string[];
  hidden: string[];
  /** The paths that the operator's settings name. They are not resolved, and may lead through links. */
  named: string[];
}

/** This is also true for the folder itself. */
export function isWithin(path: string, folder: string): boolean {
  const way = relative(folder, path);
  return way.split(sep)[0] !== '..' && !isAbsolute(way);
}

/** Resolves the paths, and leaves out those that do not exist or that this user cannot reach. */
export function realPaths(paths: string[]): string[] {
  const real = paths.flatMap((path) => {
    try {
      return realpathSync(path);
    } catch {
      return [];
    }
  });
  return [...new Set(real)];
}
