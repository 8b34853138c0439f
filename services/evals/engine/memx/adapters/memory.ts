import type { Memory, RawInput } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { LIMITS } from '#contracts/limits';
import { SLUG_PATTERN } from '#contracts/project-reference';
import { sha256 } from '#contracts/sha256';
import type { Adapter, EntityState, QueryContext, QueryResult, SearchTrace, StoredFact } from '../adapter.ts';
import { speakerOf, type Reporter, type Session } from '../benchmark.ts';
import { IndexingWatch } from './indexing-watch.ts';

const BATCH = 100;
const STATUSES = {
  active: 'active',
  superseded: 'deprecated',
  deprecated: 'deprecated',
  deleted: 'invalidated',
} as const;

/** Tests this product through its public API. A case is a project, and a turn is a memory. */
export class MemoryAdapter implements Adapter {
  readonly adapter_name = 'memory';
  private readonly unwritten = new Map<string, RawInput<'addMemory'>[]>();
  private readonly indexing: IndexingWatch;

  constructor(
    private readonly client: Client,
    private readonly projectPrefix: string,
    private readonly reporter: Reporter,
  ) {
    this.indexing = new IndexingWatch(client);
  }

  async ingest_session({ entity_id, session_id, turns }: Session): Promise<void> {
    const waiting = this.unwritten.get(entity_id) ?? [];
    this.unwritten.set(entity_id, waiting);
    for (const turn of turns) {
      waiting.push({
        text: turn.content,
        speaker: speakerOf(turn),
        thread: session_id,
        occurredAt: turn.timestamp,
        externalId: turn.turn_id,
      });
      // One batch is held back, so that the last write is a bulk load too and the pair finder files no proposals for
      // it.
      if (waiting.length === 2 * BATCH) await this.write(entity_id, waiting.splice(0, BATCH));
    }
  }

  async wait_until_ready(entityId: string, timeoutSeconds: number, onStatus: (text: string) => void): Promise<void> {
    await this.write(entityId, this.unwritten.get(entityId) ?? []);
    this.unwritten.delete(entityId);
    await this.indexing.untilIndexed(this.projectOf(entityId), timeoutSeconds, onStatus);
  }

  async query(query: string, entityId: string, limit: number, { now }: QueryContext): Promise<QueryResult> {
    const { results, warnings } = await this.client.search({ project: this.projectOf(entityId), query, limit, now });
    for (const { message } of warnings) this.reporter.warn(message);
    return { retrieved_facts: results.map(factOf), warnings: warnings.map(({ message }) => message) };
  }

  async trace(query: string, entityId: string, { now }: QueryContext): Promise<SearchTrace> {
    const depth = LIMITS.searchResults;
    const project = this.projectOf(entityId);
    const { results, explain } = await this.client.search({ project, query, now, limit: depth, explain: true });
    const stages = results.flatMap(({ externalId, explain }) =>
      externalId && explain ? [[externalId, explain] as const] : [],
    );
    return { terms: explain?.analyse.terms ?? [], depth, stagesByTurn: new Map(stages) };
  }

  async export_state(entityId: string): Promise<EntityState> {
    const listing = { project: this.projectOf(entityId), status: 'all', limit: LIMITS.page } as const;
    const facts: StoredFact[] = [];
    for await (const { memories } of pages((cursor) => this.client.listMemories({ ...listing, cursor }))) {
      for (const memory of memories) {
        const replaced = memory.relations.find(({ type, fromId }) => type === 'supersedes' && fromId === memory.id);
        facts.push({ ...factOf(memory), status: STATUSES[memory.status], supersedes: replaced?.toId });
      }
    }
    return { facts: facts.reverse() };
  }

  private async write(entityId: string, memories: RawInput<'addMemory'>[]): Promise<void> {
    if (memories.length === 0) return;
    const project = this.projectOf(entityId);
    const { results } = await this.client.addMemories({ project, memories });
    for (const [index, result] of results.entries()) {
      const { text, externalId } = memories[index]!;
      if ('error' in result) this.reporter.warn(`Turn ${externalId} was not stored: ${result.error.detail}`);
      else if ('duplicate' in result && result.duplicate && !isStoredFormOf(result.text, text))
        throw new ProblemError(
          'conflict',
          `The project ${project} holds another history under the same ids. Give --project another name.`,
        );
    }
  }

  private projectOf(entityId: string): string {
    const slug = `${this.projectPrefix}-${entityId}`;
    if (SLUG_PATTERN.test(slug)) return slug;
    return `${this.projectPrefix.slice(0, 80)}-${sha256(entityId).slice(0, 16)}`;
  }
}

function factOf({ id, text, speaker, occurredAt, externalId, thread }: Memory) {
  return {
    fact_id: id,
    content: `[${occurredAt.slice(0, 10)}] ${speaker ? `${speaker}: ` : ''}${text}`,
    source_turn_id: externalId,
    metadata: { session_id: thread },
  };
}

function isStoredFormOf(stored: string, text: string): boolean {
  return stored.includes('[REDACTED]') || stored === text.replaceAll('\0', '').toWellFormed();
}
