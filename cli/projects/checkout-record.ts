import { statSync } from 'node:fs';
import { join } from 'node:path';
import { localRemote, RECORD_FILE, type CheckoutRecord, type Identity } from '#checkout/identity';
import { hasCode } from '#contracts/errors';
import { repositories, saveRepository } from '../agents/repositories.ts';
import { readHomeFile, writeHomeFile } from '../connection/home.ts';
import { writeStateFile } from '../write-state-file.ts';

/**
 * This file maps each path-based name to its git folder's inode and birth time, to tell a later checkout at the same
 * path.
 */
const TAKEN_FILE = 'local-names.json';

/** If the git folder is read-only, as in an agent's sandbox, the record is not saved. */
export function remember(identity: Identity, changes: CheckoutRecord): void {
  const record = { ...identity.record, ...changes };
  if (JSON.stringify(record) === JSON.stringify(identity.record)) return;
  identity.record = record;
  unlessReadOnly(() => writeStateFile(join(identity.gitFolder, RECORD_FILE), JSON.stringify(record)));
}

function unlessReadOnly(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!['EACCES', 'EROFS', 'EPERM'].some((code) => hasCode(error, code))) throw error;
  }
}

/** Renames the checkout, and carries its set-up over to the new name. */
export function rename(identity: Identity, from: string, remote: string): void {
  const { [from]: before, [remote]: after } = repositories();
  if (before && !after) saveRepository(remote, before);
  remember(identity, { remote });
}

/**
 * Names a checkout without a remote after its path. If an earlier checkout at that path took the name, it gets another.
 */
export function localNameOf(identity: Identity): string {
  const { record, gitFolder } = identity;
  if (record.localName) return record.localName;
  const { ino, birthtimeMs } = statSync(gitFolder);
  const [byPath, mark] = [localRemote(gitFolder), `${ino} ${birthtimeMs}`];
  const taken = readHomeFile<Record<string, string>>(TAKEN_FILE) ?? {};
  if (!taken[byPath]) unlessReadOnly(() => writeHomeFile(TAKEN_FILE, { ...taken, [byPath]: mark }));
  const localName = (taken[byPath] ?? mark) === mark ? byPath : localRemote(gitFolder, mark);
  remember(identity, { localName });
  return localName;
}
