import { randomBytes } from 'node:crypto';
import { open, stat } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { Readable } from 'node:stream';
import type { RawInput } from '#contracts';
import { inBatches } from '#contracts/batches';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { listed } from '#contracts/text';
import { exitCodeOf, usageError } from '../exit-codes.ts';
import { clearProgress, note, progress, warn } from '../render/notes.ts';
import { memories, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import type { Entry } from './entry.ts';
import { waitForIndexing } from './indexing.ts';
import { NOTE_FILE, readNote, readNotes } from './markdown-notes.ts';
import { readRecords } from './records.ts';

const ERRORS_SHOWN = 20;
const MAX_IGNORED = 50;

export interface ImportOptions {
  wait?: boolean;
  dryRun?: boolean;
  private?: boolean;
}

export async function importFile(
  session: Session,
  file: string,
  { wait, dryRun, ...options }: ImportOptions,
): Promise<void> {
  if (file === '-') session.refuseInRepl('a command that reads standard input');
  const entries = await entriesIn(file);
  const { client, project } = await session.open();
  const importId = `i_${randomBytes(6).toString('hex')}`;
  const counts = { imported: 0, skipped: 0, updated: 0, purged: 0, redactions: 0, private: 0 };
  const [errors, ignored]: [{ place: string; message: string }[], Set<string>] = [[], new Set()];
  const refuse = (place: string, message: string): void => {
    if (errors.push({ place, message }) <= ERRORS_SHOWN)
      warn(oneLine(`${place} ${dryRun ? 'would not be' : 'was not'} imported: ${message}`));
  };

  let unreadable: unknown;
  async function* goodRecords(): AsyncGenerator<Extract<Entry, { record: unknown }>> {
    try {
      for await (const entry of entries) {
        if ('failure' in entry) {
          refuse(entry.place, entry.failure);
          counts.skipped++;
          continue;
        }
        for (const key of entry.ignored ?? []) if (ignored.size < MAX_IGNORED) ignored.add(key);
        if ('record' in entry) yield entry;
      }
    } catch (error) {
      // The records before the damage are still imported, and the error is reported afterwards.
      unreadable = error;
    }
  }
  for await (const batch of inBatches(goodRecords())) {
    for (const isPrivate of [false, true]) {
      const some = batch.filter((entry) => !!(options.private ?? entry.isPrivate) === isPrivate);
      if (some.length === 0) continue;
      const records = some.map(({ record }) => record) as RawInput<'importMemories'>['memories'];
      const request = { project, memories: records, private: isPrivate || undefined };
      const reply = await (dryRun ? client.previewImport(request) : client.importMemories({ ...request, importId }));
      for (const name of ['imported', 'skipped', 'updated', 'purged', 'redactions'] as const)
        counts[name] += reply[name] ?? 0;
      if (isPrivate) counts.private += reply.imported;
      for (const { index, error } of reply.errors) refuse(some[index]!.place, error.detail);
    }
    progress(`${dryRun ? 'Read' : 'Imported'} ${memories(counts.imported)}`);
  }
  clearProgress();

  if (ignored.size > 0)
    warn(
      oneLine(
        `Left out, since a memory has no such field: ${listed([...ignored], { most: MAX_IGNORED })}. "memory import --help" lists the fields.`,
      ),
    );
  const hasChanged = !dryRun && counts.imported + counts.updated > 0;
  const undo = hasChanged ? `To take it back: memory import --undo ${importId}` : '';
  if (unreadable) {
    const cause = hasCode(unreadable, 'ERR_ENCODING_INVALID_ENCODED_DATA')
      ? 'it is not UTF-8 text; save it as UTF-8'
      : messageOf(unreadable);
    throw usageError(
      `Cannot read ${file}: ${cause}. Imported up to there: ${dryRun ? 0 : counts.imported}. Correct it and import it again; nothing is stored twice. ${undo}`.trim(),
    );
  }
  if (wait && !dryRun) await waitForIndexing(client, project);
  const { imported, skipped, ...rest } = counts;
  const result = {
    ...{ imported, skipped, ...Object.fromEntries(Object.entries(rest).filter(([, count]) => count > 0)) },
    ...(errors.length > 0 && { errors }),
    ...(ignored.size > 0 && { ignored: [...ignored] }),
    ...(dryRun && { dryRun }),
  };
  const repeats = skipped - errors.length - counts.purged;
  const verb = (done: string, planned: string): string => (dryRun ? `Would ${planned}` : done);
  session.print(result, () =>
    [
      `${verb('Imported', 'import')} ${memories(imported)}${counts.private > 0 ? `, ${counts.private} as private notes that "memory share" lists` : ''}.`,
      counts.updated > 0 && `${verb('Brought', 'bring')} ${counts.updated} up to date.`,
      repeats > 0 && `${verb('Skipped', 'skip')} ${repeats} already there.`,
      counts.purged > 0 && `${verb('Left', 'leave')} out ${counts.purged} that a purge has erased.`,
      errors.length > 0 && `${verb('Refused', 'refuse')} ${errors.length}: correct them and import again.`,
    ]
      .filter(Boolean)
      .join(' '),
  );
  if (undo && !session.wantsJson() && !session.inRepl) note(undo);
  if (errors.length > 0) session.exitCode = exitCodeOf('invalid_input');
}

async function entriesIn(file: string): Promise<AsyncIterable<Entry> | Entry[]> {
  const textOf = (bytes: Readable) =>
    Readable.toWeb(bytes).pipeThrough(new TextDecoderStream('utf-8', { fatal: true }));
  if (file === '-') return readRecords(textOf(process.stdin));
  try {
    if ((await stat(file)).isDirectory()) return readNotes(file);
    if (NOTE_FILE.test(file)) return [readNote(dirname(file), basename(file))];
    return readRecords(textOf((await open(file)).createReadStream()));
  } catch (error) {
    throw hasCode(error, 'ENOENT')
      ? new ProblemError('not_found', `There is no file ${file}. Check the path.`)
      : usageError(`Cannot open ${file}: ${messageOf(error)}`);
  }
}

export async function undoImport(session: Session, named?: string): Promise<void> {
  const { client, project } = await session.open();
  const total = { importId: named, removed: 0, reverted: 0, kept: [] as string[] };
  for (let remaining = 1; remaining > 0;) {
    const reply = await client.undoImport({ project, importId: total.importId });
    total.importId = reply.importId;
    total.removed += reply.removed;
    total.reverted += reply.reverted;
    total.kept.push(...reply.kept);
    progress(`Taking it back: ${(remaining = reply.remaining)} to go`);
  }
  clearProgress();
  const kept = total.kept.length > 0 ? ` Kept, since they have been changed or used since: ${listed(total.kept)}.` : '';
  session.print(total, () =>
    oneLine(
      `Took back ${total.importId}: removed ${memories(total.removed)}, and put ${total.reverted} back as they were.${kept}`,
    ),
  );
}
