import { messageOf } from '#contracts/errors';
import { notReady, type Adapter, type StoredFact } from './adapter.ts';
import type { LoadedCase } from './ask.ts';
import type { BenchmarkCase } from './benchmark.ts';
import { Provenance } from './evidence.ts';
import type { CaseResult } from './results.ts';
import { CHANGE_TYPES, diffOf, type ChangeType } from './state-diff.ts';

const CHANGES_KEPT = 10;
/** This delay lets an adapter that observes the timeout throw its own, better message first. */
const GRACE_MS = 2000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface IngestSettings {
  adapter: Adapter;
  readyTimeoutSeconds: number;
  skipIngest: boolean;
}

/** Puts a whole history into the store, and notes what that changed. */
export async function loadCase(
  history: BenchmarkCase,
  { adapter, readyTimeoutSeconds, skipIngest }: IngestSettings,
  onStatus: (text: string) => void,
): Promise<LoadedCase> {
  const { entity_id, sessions } = history;
  const snapshot = (): Promise<StoredFact[] | { failure: string }> =>
    adapter.export_state(entity_id).then(
      ({ facts }) => facts,
      (error: unknown) => ({ failure: messageOf(error) }),
    );
  const provenance = new Provenance(history);

  const before = await snapshot();
  if (!skipIngest) {
    for (const [index, session] of sessions.entries()) {
      onStatus(`ingesting session ${index + 1} of ${sessions.length}`);
      await adapter.ingest_session(session);
    }
    await within(readyTimeoutSeconds, adapter.wait_until_ready?.(entity_id, readyTimeoutSeconds, onStatus));
  }
  const after = skipIngest ? before : await snapshot();
  if (!Array.isArray(after)) return { history, provenance, state: after };
  // Some stores refuse to list an entity that they do not know yet.
  return { history, provenance, state: { diff: diffOf(Array.isArray(before) ? before : [], after) } };
}

async function within(seconds: number, work: Promise<void> | undefined): Promise<void> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<never>((_, reject) => {
    timer = setTimeout(() => reject(notReady(seconds)), Math.min(seconds * 1000 + GRACE_MS, LONGEST_TIMER_MS));
  });
  await Promise.race([work, expiry]).finally(() => clearTimeout(timer));
}

export function caseResultOf({ history, state }: LoadedCase, skipIngest: boolean): CaseResult {
  const { case_id, entity_id, dataset_source } = history;
  if ('failure' in state) return { case_id, entity_id, dataset_source, diff: null };
  const count = (type: ChangeType) => [type, state.diff.filter(({ change_type }) => change_type === type).length];
  return {
    case_id,
    entity_id,
    dataset_source,
    diff: {
      pre_snapshot_label: skipIngest ? 'pre_existing' : 'pre_ingest',
      post_snapshot_label: skipIngest ? 'current' : 'post_ingest',
      counts: Object.fromEntries(CHANGE_TYPES.map(count)) as Record<ChangeType, number>,
      entries: state.diff.filter(({ change_type }) => change_type !== 'unchanged').slice(0, CHANGES_KEPT),
    },
  };
}
