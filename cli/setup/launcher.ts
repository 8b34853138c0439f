import { existsSync, realpathSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { defaultHome, homeFolder } from '../connection/home.ts';

/** How an agent starts `memory`. */
export interface Launcher {
  words: string[];
  home?: string;
}

/** This launcher works on every machine, so it may be committed. */
export const PORTABLE: Launcher = { words: ['memory'] };

export function ownHome(): string | undefined {
  return homeFolder() === defaultHome() ? undefined : homeFolder();
}

/** Returns a launcher with absolute paths, which works whatever the agent's environment holds. */
export function pinned(): Launcher {
  return { words: [process.execPath, realpathSync(process.argv[1]!)], home: ownHome() };
}

/** The folders that npm and npx add to the PATH do not count, since the agent will not have them. */
export function isOnPath(program = 'memory'): boolean {
  const folders = (process.env.PATH ?? '').split(delimiter).filter((it) => !/node_modules[\\/]\.bin[\\/]?$/.test(it));
  return folders.some(
    (folder) => folder && [program, `${program}.cmd`, `${program}.exe`].some((name) => existsSync(join(folder, name))),
  );
}

export function shellLine({ words, home }: Launcher, args: string[]): string {
  const quoted = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  return (home ? `MEMORY_HOME=${quoted(home)} ` : '') + [...words, ...args].map(quoted).join(' ');
}
