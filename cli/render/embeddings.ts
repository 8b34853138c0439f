import type { EmbeddingStatus, ModelStatus, SpaceStatus } from '#contracts';
import { counted, fields } from './terminal.ts';

export function describeModel({ name, state, progress: share = 0, reason }: ModelStatus): string {
  if (state === 'downloading') return `downloading ${name} (${Math.round(share * 100)}%)`;
  return reason ?? `${name} is ${state}`;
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
