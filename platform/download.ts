import { createHash } from 'node:crypto';
import { createWriteStream } from 'node:fs';
import { pipeline } from 'node:stream/promises';

const STALL_MS = 60_000;

/** Streams a URL into a file, and returns its SHA-256. `total` is 0 if the size is unknown. */
export async function download(
  url: string,
  file: string,
  onProgress: (received: number, total: number) => void,
): Promise<string> {
  const stalled = new AbortController();
  const watchdog = setTimeout(
    () => stalled.abort(new Error(`it stalled: no data came for ${STALL_MS / 1000} s`)),
    STALL_MS,
  );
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
          onProgress(received, total);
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
