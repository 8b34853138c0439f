import { createWriteStream, existsSync, realpathSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { once } from 'node:events';
import { pages } from '#contracts/client';
import { throughDraft } from '#contracts/replace-file';
import { usageError } from '../exit-codes.ts';
import { clearProgress, progress } from '../render/notes.ts';
import { memories, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export interface ExportOptions {
  format: 'json' | 'jsonl';
  out?: string;
}

export async function exportMemories(session: Session, { format, ...options }: ExportOptions): Promise<void> {
  const out = options.out === '-' ? undefined : options.out;
  if (format === 'jsonl' && session.wantsJson() && !out)
    throw usageError('--json prints one value, and --format jsonl many. Give one of the two, or add --out.');
  const { client, project } = await session.open();
  let exported = 0;

  async function* chunks(): AsyncGenerator<string> {
    for await (const page of pages((cursor) => client.exportMemories({ project, cursor }))) {
      for (const memory of page.memories) {
        const separator = exported++ === 0 ? '[\n' : ',\n';
        yield format === 'jsonl' ? `${JSON.stringify(memory)}\n` : separator + JSON.stringify(memory);
      }
      if (out || !process.stdout.isTTY) progress(`Exported ${memories(exported)}`);
    }
    clearProgress();
    if (format === 'json') yield exported === 0 ? '[]\n' : '\n]\n';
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
  await throughDraft(stats ? realpathSync(out) : out, (draft) =>
    pipeline(chunks, createWriteStream(draft, { mode: 0o600 })),
  );
}
