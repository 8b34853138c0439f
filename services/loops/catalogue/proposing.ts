import { LIMITS, type Memory, type Proposal, type RawInput } from '#contracts';
import { pages } from '#contracts/client';
import type { LoopCapabilities, Filing } from './capabilities.ts';

type Reader = Pick<LoopCapabilities, 'read'>;
type Filter = Omit<RawInput<'listMemories'>, 'cursor' | 'limit'>;
type Proposed = RawInput<'fileProposal'>;

export type Shown = Filing & { action: Proposed['action'] | { type: 'add' }; reason: Proposed['reason'] };

/** Yields the memories that match, newest first. */
export async function* eachMemory(can: Reader, filter: Filter = {}): AsyncGenerator<Memory> {
  for await (const page of pages((cursor) => can.read('listMemories', { ...filter, cursor, limit: LIMITS.page })))
    yield* page.memories;
}

/** Yields proposals of any status, newest first. */
export async function* eachProposal(can: Reader): AsyncGenerator<Proposal> {
  for await (const page of pages((cursor) => can.read('listProposals', { cursor, limit: LIMITS.page })))
    yield* page.proposals;
}

/**
 * The externalIds that were proposed or stored with this tag, whatever became of them, each with its proposal if it
 * has one. The queue knows a proposal by its text, so one that was rejected would come back in other words.
 */
export async function knownAdditions(can: Reader, tag: string): Promise<Map<string, Filing | undefined>> {
  const known = new Map<string, Filing | undefined>();
  for await (const { externalId } of eachMemory(can, { tags: [tag], status: 'all' }))
    if (externalId) known.set(externalId, undefined);
  for await (const { id, status, action } of eachProposal(can)) {
    const externalId = action.type === 'add' && action.memory.externalId;
    if (externalId && !known.get(externalId)) known.set(externalId, { id, status });
  }
  return known;
}

/** Counts this run's proposals for its summary. Those of earlier runs may be waiting too. */
export function countProposals(proposals: Filing[]): string {
  const filed = proposals.filter(({ status }) => status === 'pending').length;
  const planned = proposals.filter(({ status }) => status === 'dry_run').length;
  if (planned > 0 || proposals.some(({ id, status }) => !id && status === 'pending'))
    return `Changes that it would propose: ${planned}${filed > 0 ? `, besides ${filed} that already wait` : ''}.`;
  return `Changes proposed: ${filed}${proposals.length > filed ? `, and ${proposals.length - filed} not filed` : ''}.`;
}

/**
 * Files a proposal and describes it for the run's output. The text of a filed addition is left out: it becomes a memory
 * whose id is not known yet, so a purge would not find it in the output.
 */
export async function propose(can: Pick<LoopCapabilities, 'propose'>, proposal: Proposed): Promise<Shown> {
  const { action, reason } = proposal;
  const filing = await can.propose(proposal);
  return { ...filing, action: filing.id && action.type === 'add' ? { type: 'add' } : action, reason };
}
