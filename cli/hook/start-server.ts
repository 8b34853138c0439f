import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { HOME_FILES } from '#contracts/embedded';
import { ProblemError } from '#contracts/errors';
import { launchServer, runningServer } from '../connection/embedded.ts';
import { homeFolder, readHomeFile, UNFLUSHED, writeHomeFile } from '../connection/home.ts';
import { DEADLINE_MS, keepingChildrenAlive } from './deadline.ts';

const LAUNCH_FILE = 'hook-launch.json';
/**
 * A server that is not up after `toStart` is failing, so hooks neither wait for it nor start another until
 * `untilNextTry`.
 */
const MS = { toStart: 30_000, untilNextTry: 300_000, poll: 50 };
const SHARE_FOR_WAITING = 0.8;

/** Starts the embedded server, as after a reboot, and waits as long as a hook can. It does not undo `memory down`. */
export async function startIfWanted(): Promise<void> {
  const home = homeFolder();
  if (!existsSync(join(home, 'data')) || existsSync(join(home, HOME_FILES.stopped))) return;
  let since = Math.abs(Date.now() - (readHomeFile<number>(LAUNCH_FILE) ?? 0));
  if (since > MS.untilNextTry) {
    writeHomeFile(LAUNCH_FILE, Date.now(), UNFLUSHED);
    keepingChildrenAlive(launchServer);
    since = 0;
  }
  if (since > MS.toStart) return;
  while (!(await runningServer())) {
    if (performance.now() > SHARE_FOR_WAITING * DEADLINE_MS)
      throw new ProblemError(
        'unavailable',
        'The embedded server is starting. What was missed comes with the next event.',
      );
    await sleep(MS.poll);
  }
  writeHomeFile(LAUNCH_FILE, 0, UNFLUSHED);
}
