import { join } from 'node:path';
import { lockFile } from '#contracts/lock-file';

export const LOCK_FILE = 'server.lock';

/** Takes the home for this process until it ends or calls what it is given. */
export const lockHome = (home: string): (() => void) | undefined => lockFile(join(home, LOCK_FILE));
