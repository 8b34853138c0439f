import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, ProblemError } from '#contracts/errors';
import { describeBytes } from '#contracts/limits';
import { writeViaTempFile } from '#contracts/replace-file';
import { download } from '#platform/download';
import type { Reporter } from '../benchmark.ts';
import { readCases } from './cases.ts';
import { cachePathOf, urlOf, type Dataset } from './catalogue.ts';

/** The file appears in the cache whole and checked, or not at all. */
export async function pullDataset(
  dataset: Dataset,
  reporter: Reporter,
  force = false,
): Promise<{ path: string; downloaded: boolean }> {
  const path = cachePathOf(dataset);
  if (!force && existsSync(path)) return { path, downloaded: false };
  await mkdir(dirname(path), { recursive: true }).catch((error: unknown) => {
    throw new ProblemError('invalid_input', `${messageOf(error)}. Set MEMX_CACHE_DIR to a folder of your own.`);
  });
  try {
    await writeViaTempFile(path, async (draft) => {
      const sha256 = await download(urlOf(dataset), draft, (received, total) =>
        reporter.progress(
          `Downloading ${dataset.name}: ${describeBytes(received)}${total ? ` of ${describeBytes(total)}` : ''}`,
        ),
      );
      if (!dataset.sha256) await readThrough(draft, dataset, reporter);
      else if (sha256 !== dataset.sha256) throw new Error('its checksum is wrong');
    });
    return { path, downloaded: true };
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    throw new ProblemError(
      'unavailable',
      `${urlOf(dataset)} could not be downloaded (${cause}). Try again, or give "memx run" a copy with --source.`,
    );
  }
}

/** A file without a known checksum is checked by loading all of it. */
async function readThrough(path: string, { name, format }: Dataset, reporter: Reporter): Promise<void> {
  let questions = 0;
  try {
    for await (const loaded of readCases({ path, format }))
      reporter.progress(`Checking ${name}: ${(questions += loaded.questions.length)} questions`);
  } catch {
    throw new Error(`what arrived is not a whole ${format} file`);
  }
}
