import { setTimeout as sleep } from 'node:timers/promises';
import type { EmbeddingStatus, ModelStatus, SpaceStatus } from '#contracts';
import type { Client } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { counted, fields, oneLine } from '../render/terminal.ts';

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

export function describeEmbeddings({ index, serving, next }: EmbeddingStatus): string {
  const describe = ({ model, passages, pending }: SpaceStatus): string =>
    `${describeModel(model)}; ${counted(passages, 'passage')}, ${pending} to go`;
  const held = index.reason ?? (index.collection && `${counted(index.points ?? 0, 'point')} in ${index.collection}`);
  return fields({
    index: [index.kind, held].filter(Boolean).join(': '),
    model: describe(serving),
    'moving to': next && describe(next),
  });
}

/** Shows progress until all is indexed. The server goes on if this is interrupted. */
export async function followReindexing(client: Client, begun: EmbeddingStatus): Promise<EmbeddingStatus> {
  for (let status = begun; ; status = await client.embeddingStatus({})) {
    const { model, pending } = status.next ?? status.serving;
    if (model.state === 'unavailable') {
      const advice = status.next
        ? `Searches still use ${status.serving.model.name}; name that with --model to call the move off.`
        : 'The server keeps trying.';
      throw new ProblemError('unavailable', `${model.name} cannot be used: ${model.reason}. ${advice}`);
    }
    if (!status.next && pending === 0) return (clearProgress(), status);
    progress(status.index.reason ?? (model.state === 'ready' ? `Indexing: ${pending} to go` : describeModel(model)));
    await sleep(5 * POLL_MS);
  }
}
