import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { HOME_FILES } from '#contracts/embedded';
import type { Database } from '#platform/database/database';
import { PurgedText } from '#platform/purges/purged-text';
import { finishStep, purgesAwaiting } from '#platform/purges/purges';
import { StoreFiles } from '#platform/purges/store-files';
import { Serial } from '#platform/serial';
import { rewriteStore } from './rewrite-store.ts';
import { dataFolder, keepDailySnapshot, replaceSnapshots } from './snapshots.ts';

/** Copies and rewrites the embedded store's files, one job at a time. */
export class HomeFiles extends StoreFiles {
  readonly areReachable = true;
  private readonly serial = new Serial();

  constructor(
    private readonly home: string,
    private readonly database: Database,
  ) {
    super();
  }

  keepDailySnapshot(): Promise<void> {
    return this.serial.run(() => keepDailySnapshot(this.home, this.database));
  }

  erasePurged(): Promise<void> {
    return this.serial.run(async () => {
      const { home, database } = this;
      const due = (await purgesAwaiting(database, 'files')).filter(({ pending }) => pending.length === 1);
      if (due.length === 0) return;
      await rewriteStore(database, dataFolder(home));
      await replaceSnapshots(home, database);
      const purged = new PurgedText(due);
      for (const name of [HOME_FILES.log, `${HOME_FILES.log}.1`]) eraseInLog(join(home, name), purged);
      for (const { id } of due) await finishStep(database, id, 'files');
    });
  }
}

/**
 * An error's message may quote purged text. The file is rewritten in place and synchronously, since the logger holds it
 * open.
 */
function eraseInLog(file: string, purged: PurgedText): void {
  if (!existsSync(file)) return;
  const log = readFileSync(file, 'utf8');
  const erased = log
    .split('\n')
    .map((line) => eraseInLine(line, purged))
    .join('\n');
  if (erased !== log) writeFileSync(file, erased);
}

function eraseInLine(line: string, purged: PurgedText): string {
  try {
    const entry: unknown = JSON.parse(line);
    const erased = purged.erase(entry);
    return erased === entry ? line : JSON.stringify(erased);
  } catch {
    // What Node itself prints is not JSON.
    return purged.eraseText(line);
  }
}
