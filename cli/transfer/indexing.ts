import { setTimeout as sleep } from 'node:timers/promises';
import type { ModelStatus } from '#contracts';
import type { Client } from '#contracts/client';
import { clearProgress, oneLine, progress, warn } from '../render/terminal.ts';

const POLL_MS = 200;

export function describeModel({ name, state, progress: share = 0, reason }: ModelStatus): string {
  if (state === 'downloading') return `downloading ${name} (${Math.round(share * 100)}%)`;
  return reason ?? `${name} is ${state}`;
}

/** Shows progress until the model is ready and the project is embedded, or until that cannot happen. */
export async function waitForIndexing(client: Client, project: string): Promise<void> {
  for (;;) {
    const { pending, model } = (await client.projectStatus({ project })).indexing;
    if (model.state === 'unavailable') return warn(`Searches go by keyword for now: ${oneLine(describeModel(model))}.`);
    const isStarting = model.state === 'downloading' || model.state === 'loading';
    if (pending === 0 && !isStarting) return clearProgress();
    progress(isStarting ? `Embedding model: ${describeModel(model)}` : `Embedding: ${pending} to go`);
    await sleep(POLL_MS);
  }
}
