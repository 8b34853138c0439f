import { setTimeout as sleep } from 'node:timers/promises';
import type { Output } from '#contracts';
import type { LoopCapabilities } from './capabilities.ts';

const PATIENCE_MS = 5 * 60_000;

/** Waits a while for the project's index, since what is not embedded yet is found by keyword only. */
export async function whenIndexed(can: LoopCapabilities): Promise<Output<'projectStatus'>['indexing']> {
  for (const deadline = Date.now() + PATIENCE_MS; ; await sleep(500)) {
    const { indexing } = await can.read('projectStatus', {});
    if (indexing.pending === 0 || indexing.model.state === 'unavailable' || Date.now() > deadline) return indexing;
  }
}
