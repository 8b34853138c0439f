import picomatch from 'picomatch';

/** A glob with more wildcards is ignored, since each one multiplies the time that a failed match can take. */
const MAX_WILDCARDS = 6;

/** Returns true if any of the globs matches any of the paths. */
export function isForAny(globs: string[], paths: string[]): boolean {
  const usable = globs.filter((glob) => !glob.startsWith('!') && (glob.match(/\*+/g)?.length ?? 0) <= MAX_WILDCARDS);
  // Parentheses are matched literally, since they are common in the names of route folders and rare in globs.
  const isMatch = picomatch(
    usable.map((glob) => glob.replace(/[()]/g, '\\$&')),
    { dot: true, noextglob: true },
  );
  return paths.some((path) => isMatch(path));
}
