import { createHash } from 'node:crypto';
import { createWriteStream, existsSync, rmSync } from 'node:fs';
import { mkdir, rename } from 'node:fs/promises';
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { messageOf, ProblemError } from '#contracts/errors';
import { describeBytes } from '#contracts/limits';
import type { Reporter } from '../benchmark.ts';
import { readCases } from './cases.ts';
import { cachePathOf, urlOf, type Dataset } from './catalogue.ts';

const STALL_MS = 60_000;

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
  const draft = `${path}.${process.pid}.part`;
  const discard = (): void => rmSync(draft, { force: true });
  process.once('exit', discard);
  try {
    const sha256 = await download(urlOf(dataset), draft, (amount) =>
      reporter.progress(`Downloading ${dataset.name}: ${amount}`),
    );
    if (!dataset.sha256) await readThrough(draft, dataset, reporter);
    else if (sha256 !== dataset.sha256) throw new Error('its checksum is wrong');
    await rename(draft, path);
    return { path, downloaded: true };
  } catch (error) {
    const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
    throw new ProblemError(
      'unavailable',
      `${urlOf(dataset)} could not be downloaded (${cause}). Try again, or give "memx run" a copy with --source.`,
    );
  } finally {
    process.off('exit', discard);
    discard();
  }
}

/** Gives the file's SHA-256. */
async function download(url: string, file: string, onProgress: (amount: string) => void): Promise<string> {
  const stalled = new AbortController();
  const watchdog = setTimeout(() => stalled.abort(new Error('it stalled')), STALL_MS);
  try {
    const response = await fetch(url, { signal: stalled.signal });
    if (!response.ok || !response.body) throw new Error(`HTTP ${response.status}`);
    // The length of a compressed reply is not that of the file.
    const total = response.headers.has('content-encoding') ? 0 : Number(response.headers.get('content-length'));
    const hash = createHash('sha256');
    await pipeline(
      response.body,
      async function* (chunks: AsyncIterable<Uint8Array>) {
        let received = 0;
        for await (const chunk of chunks) {
          watchdog.refresh();
          hash.update(chunk);
          received += chunk.length;
          onProgress(describeBytes(received) + (total ? ` of ${describeBytes(total)}` : ''));
          yield chunk;
        }
      },
      createWriteStream(file, { flush: true }),
    );
    return hash.digest('hex');
  } finally {
    clearTimeout(watchdog);
  }
}

/** With no checksum to go by, the file must load to its end. */
async function readThrough(path: string, { name, format }: Dataset, reporter: Reporter): Promise<void> {
  let questions = 0;
  try {
    for await (const loaded of readCases({ path, format }))
      reporter.progress(`Checking ${name}: ${(questions += loaded.questions.length)} questions`);
  } catch {
    throw new Error(`what arrived is not a whole ${format} file`);
  }
}
