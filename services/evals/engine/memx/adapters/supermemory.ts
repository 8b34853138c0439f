import { z } from 'zod';
import { ProblemError } from '#contracts/errors';
import { sha256 } from '#contracts/sha256';
import type { Adapter, EntityState, QueryResult, StoredFact } from '../adapter.ts';
import type { Session } from '../benchmark.ts';
import { hostedApi, type HostedApi } from './hosted-api.ts';
import { PendingJobs, pollUntilReady } from './polling.ts';
import { lineOf } from './transcript.ts';

const SERVICE = {
  name: 'Supermemory',
  defaultUrl: 'https://api.supermemory.ai',
  prefix: 'SUPERMEMORY',
  scheme: 'Bearer',
} as const;
const POLL_MS = 1500;
const PAGE = 100;
const THRESHOLD = 0.3;

const Metadata = z.object({ session_id: z.string().nullish() }).nullish().catch(undefined);
const Document = z.object({ status: z.string(), dreamingStatus: z.string().nullish() });
const Found = z.object({
  results: z.array(
    z.object({ id: z.string(), memory: z.string().nullish(), chunk: z.string().nullish(), metadata: Metadata }),
  ),
});
const Version = z.object({
  id: z.string(),
  memory: z.string(),
  isLatest: z.boolean().nullish(),
  isForgotten: z.boolean().nullish(),
  parentMemoryId: z.string().nullish(),
  metadata: Metadata,
});
const Listed = z.object({
  memoryEntries: z.array(Version.extend({ history: z.array(Version).nullish() })),
  pagination: z.object({ totalPages: z.number() }),
});

/** Uses Supermemory's v3 and v4 API. A case is a container, and a session is a document. */
export class SupermemoryAdapter implements Adapter {
  readonly adapter_name = 'supermemory';
  private readonly api: HostedApi;
  private readonly documents = new PendingJobs();

  constructor(environment: NodeJS.ProcessEnv) {
    this.api = hostedApi(SERVICE, environment);
  }

  async ingest_session({ entity_id, session_id, turns, metadata }: Session): Promise<void> {
    const { id } = await this.api('/v3/documents', z.object({ id: z.string() }), {
      content: turns.map(lineOf).join('\n'),
      containerTag: keyOf(entity_id),
      // A session's id holds its entity's, so two cases never write to one document.
      customId: keyOf(session_id),
      metadata: { session_id },
      documentDate: metadata.date,
      // Without this, memories can appear minutes after the document is done.
      dreaming: 'instant',
    });
    this.documents.add(entity_id, [id]);
  }

  wait_until_ready(entityId: string, timeoutSeconds: number, onStatus: (text: string) => void): Promise<void> {
    const isDone = async (id: string): Promise<boolean> => {
      const { status, dreamingStatus } = await this.api(`/v3/documents/${encodeURIComponent(id)}`, Document);
      const steps = [status, dreamingStatus ?? 'done'];
      if (steps.includes('failed'))
        throw new ProblemError('unavailable', `Supermemory failed to process document ${id}.`);
      return steps.every((step) => step === 'done');
    };
    const pending = () => this.documents.status(entityId, isDone);
    return pollUntilReady(pending, { timeoutSeconds, intervalMs: POLL_MS, onStatus });
  }

  async query(q: string, entityId: string, topK: number): Promise<QueryResult> {
    const { results } = await this.api('/v4/search', Found, {
      q,
      containerTag: keyOf(entityId),
      limit: Math.min(topK, PAGE),
      searchMode: 'hybrid',
      threshold: THRESHOLD,
    });
    return {
      retrieved_facts: results.map(({ id, memory, chunk, metadata }) => ({
        fact_id: id,
        content: memory ?? chunk ?? '',
        metadata,
      })),
    };
  }

  /** Reads the list of memories, whose ids match those that a search returns. The profile has no ids. */
  async export_state(entityId: string): Promise<EntityState> {
    const facts = new Map<string, StoredFact>();
    for (let page = 1; ; page++) {
      const body = { containerTags: [keyOf(entityId)], page, limit: PAGE };
      const { memoryEntries, pagination } = await this.api('/v4/memories/list', Listed, body);
      for (const entry of memoryEntries) {
        for (const earlier of entry.history ?? [])
          if (!facts.has(earlier.id)) facts.set(earlier.id, factOf(earlier, false));
        facts.set(entry.id, factOf(entry, true));
      }
      if (page >= pagination.totalPages || memoryEntries.length === 0) return { facts: [...facts.values()] };
    }
  }
}

function factOf(version: z.infer<typeof Version>, isListed: boolean): StoredFact {
  const standing = (version.isLatest ?? isListed) ? 'active' : 'deprecated';
  return {
    fact_id: version.id,
    content: version.memory,
    status: version.isForgotten ? 'invalidated' : standing,
    supersedes: version.parentMemoryId,
    metadata: version.metadata,
  };
}

/** Tags and custom ids are at most 100 letters, digits, dashes and underscores. */
function keyOf(id: string): string {
  return /^[\w-]{1,100}$/.test(id) ? id : sha256(id);
}
