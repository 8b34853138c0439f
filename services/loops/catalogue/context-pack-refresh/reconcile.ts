import type { Fact } from '#checkout/facts/fact';
import { factKey } from '#checkout/facts/read-files';
import type { Evidence, Memory, Proposal } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { isHabit } from './habits.ts';

/** At most this many files of one kind get a memory, so that a large repository does not flood the queue. */
const MAX_OF_A_KIND = 4;
const GONE = 'gone';

type Known = Pick<Memory, 'id' | 'externalId' | 'status' | 'text'>;
type Earlier = Pick<Proposal, 'id' | 'type' | 'status' | 'evidence' | 'memoryIds'>;

export type Change =
  | { type: 'add'; key: string; fact: Fact; replaces?: string }
  | { type: 'update'; key: string; fact: Fact; memoryId: string; replaces?: string }
  | { type: 'deprecate'; key: string; memoryId: string };

export interface Situation {
  remote: string;
  facts: Fact[];
  /** Files that are there but could not be read. */
  unreadable: string[];
  /** The project's memories, of any status. */
  memories: Known[];
  /** The earlier proposals, newest first. */
  proposals: Earlier[];
}

const digestOf = (text: string): string => sha256(text).slice(0, 16);
const pathOf = (key: string): string => key.split(':').slice(1).join(':');

/**
 * Records a digest of the fact in a proposal's evidence, so that the fact is recognised even after a reviewer rewords
 * it.
 */
export function receiptOf(remote: string, change: Change): Evidence {
  const digest = change.type === 'deprecate' ? GONE : digestOf(change.fact.text);
  return { source: { kind: 'note', note: `${factKey(remote, change.key)} ${digest}` } };
}

/** Returns the changes that have not been proposed before. It never overrides people's decisions or their wording. */
export function reconcile({ remote, facts, unreadable, memories, proposals }: Situation): Change[] {
  const prefix = factKey(remote, '');
  const proposed = proposals.flatMap((proposal) => {
    const note = proposal.evidence.find(({ source }) => source?.note?.startsWith(prefix))?.source?.note;
    if (!note || proposal.status === 'outdated') return [];
    const cut = note.lastIndexOf(' ');
    return { ...proposal, key: note.slice(prefix.length, cut), digest: note.slice(cut + 1) };
  });
  const memoryOf = new Map<string, Known>();
  const byId = new Map(memories.map((memory) => [memory.id, memory]));
  const note = (key: string, memory?: Known): void => {
    if (memory && memoryOf.get(key)?.status !== 'active') memoryOf.set(key, memory);
  };
  for (const memory of memories)
    if (memory.externalId?.startsWith(prefix)) note(memory.externalId.slice(prefix.length), memory);
  for (const { key, type, status, memoryIds } of proposed)
    if (type === 'add' && status === 'approved') note(key, byId.get(memoryIds[0]!));

  const isIngested = (path: string): boolean =>
    memories.some(({ externalId, status }) => status === 'active' && externalId?.startsWith(`doc:${remote}:${path}#`));
  const kindOf = (key: string): string => key.split(':')[0]!;

  const changes = facts.flatMap((fact): Change | [] => {
    const { key } = fact;
    const [memory, digest, earlier] = [
      memoryOf.get(key),
      digestOf(fact.text),
      proposed.filter((one) => one.key === key),
    ];
    const replaces = earlier.find(({ status }) => status === 'pending')?.id;
    if (!memory) {
      const rank = facts.filter((other) => kindOf(other.key) === kindOf(key)).indexOf(fact);
      const isWanted = rank < MAX_OF_A_KIND && !(kindOf(key) === 'rules' && isIngested(pathOf(key)));
      return isWanted && !earlier.some((one) => one.digest === digest) ? { type: 'add', key, fact, replaces } : [];
    }
    const update = { type: 'update', key, fact, memoryId: memory.id, replaces } as const;
    const since = untilApproved(earlier);
    const approved = earlier[since.length];
    if (since.some((one) => one.type === 'update' && one.digest === digest)) return [];
    if (memory.status !== 'active') return memory.status === 'deprecated' && approved?.digest === GONE ? update : [];
    // Of two approved additions with one externalId, only the first is stored.
    const wasLost =
      approved?.type === 'add' &&
      earlier.some((one) => one !== approved && one.type === 'add' && one.digest === digestOf(memory.text));
    return memory.text === fact.text || (approved?.digest === digest && !wasLost) ? [] : update;
  });

  for (const [key, memory] of memoryOf) {
    if (memory.status !== 'active' || unreadable.includes(pathOf(key)) || facts.some((fact) => fact.key === key))
      continue;
    const earlier = proposed.filter((one) => one.key === key);
    const wasRaised =
      earlier.slice(0, untilApproved(earlier).length + 1).some(({ digest }) => digest === GONE) ||
      proposals.some(
        ({ type, status, memoryIds }) => type === 'deprecate' && status === 'pending' && memoryIds[0] === memory.id,
      );
    if (!wasRaised) changes.push({ type: 'deprecate', key, memoryId: memory.id });
  }
  const isFirstRun = proposed.length === 0 && memoryOf.size === 0;
  return isFirstRun || changes.some(({ key }) => !isHabit(key)) ? changes : [];
}

function untilApproved<Proposed extends Earlier>(newestFirst: Proposed[]): Proposed[] {
  const index = newestFirst.findIndex(({ status }) => status === 'approved');
  return index < 0 ? newestFirst : newestFirst.slice(0, index);
}
