import { createWriteStream, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { once } from 'node:events';
import type { ExportedMemory } from '#contracts';
import { pages } from '#contracts/client';
import { writeViaTempFile } from '#contracts/replace-file';
import { listed } from '#contracts/text';
import { exitCodeOf, usageError } from '../exit-codes.ts';
import { filtersOf, type FilterOptions } from '../filters.ts';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { memories, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { csvHeader, csvRow } from './csv.ts';
import { MarkdownFolder } from './markdown-export.ts';

export interface ExportOptions extends FilterOptions {
  format: 'json' | 'jsonl' | 'csv' | 'markdown';
  out?: string;
}

export async function exportMemories(session: Session, options: ExportOptions): Promise<void> {
  const { format } = options;
  const out = options.out === '-' ? undefined : options.out;
  if (format === 'markdown' && !out) throw usageError('--format markdown writes a folder. Name it with --out.');
  if (format !== 'json' && session.wantsJson() && !out)
    throw usageError(`--json prints one value, and --format ${format} many. Give one of the two, or add --out.`);
  const { client, project } = await session.open();
  // CSV and Markdown are for people, who expect only the memories that are active.
  const filters = { ...filtersOf(options), status: options.status ?? (format.startsWith('json') ? 'all' : 'active') };
  let exported = 0;

  async function* all(): AsyncGenerator<ExportedMemory> {
    for await (const page of pages((cursor) => client.exportMemories({ project, cursor, ...filters }))) {
      for (const memory of page.memories) yield (exported++, memory);
      if (out || !process.stdout.isTTY) progress(`Exported ${memories(exported)}`);
    }
    clearProgress();
  }

  async function* chunks(): AsyncGenerator<string> {
    if (format === 'csv') yield csvHeader();
    for await (const memory of all()) {
      if (format === 'json') yield (exported === 1 ? '[\n' : ',\n') + JSON.stringify(memory);
      else yield format === 'csv' ? csvRow(memory) : `${JSON.stringify(memory)}\n`;
    }
    if (format === 'json') yield exported === 0 ? '[]\n' : '\n]\n';
  }

  if (out && format === 'markdown') {
    const folder = new MarkdownFolder(out);
    // write-file-atomic listens for Ctrl-C only during each write and then drops it, so the export listens throughout.
    const interrupt = (): never => process.exit(130);
    process.once('SIGINT', interrupt);
    try {
      for await (const memory of all()) folder.write(memory);
    } finally {
      process.off('SIGINT', interrupt);
    }
    const [removed, { edited }] = [folder.removeOthers(), folder];
    if (edited.length > 0) {
      warn(
        oneLine(
          `Left as they are, since they have edits that were not imported: ${listed(edited)}. Run "memory import ${out}", or delete them.`,
        ),
      );
      session.exitCode = exitCodeOf('conflict');
    }
    const removal = removed > 0 ? ` Removed the files of ${removed} that are no longer part of it.` : '';
    return session.print(
      { exported, folder: out, removed, edited },
      () => `Exported ${memories(exported)} to ${oneLine(out)}.${removal}`,
    );
  }
  if (!out) {
    for await (const chunk of chunks()) {
      session.hasPrinted = true;
      if (!process.stdout.write(chunk)) await once(process.stdout, 'drain');
    }
    return;
  }
  await writeTo(out, chunks());
  session.print({ exported, file: out }, () => `Exported ${memories(exported)} to ${oneLine(out)}.`);
}

async function writeTo(out: string, chunks: AsyncIterable<string>): Promise<void> {
  if (!existsSync(dirname(out))) throw usageError(`There is no folder ${dirname(out)}. Make it first.`);
  const stats = statSync(out, { throwIfNoEntry: false });
  if (stats && !stats.isFile()) return pipeline(chunks, createWriteStream(out));
  // An export that fails half way must not replace the last good one.
  await writeViaTempFile(stats ? realpathSync(out) : out, (draft) =>
    pipeline(chunks, createWriteStream(draft, { mode: 0o600 })),
  );
}
