import { z } from 'zod';
import { ProblemError } from '#contracts/errors';
import { checkedReply, type Adapter, type EntityState, type QueryResult, type RetrievedFact } from '../adapter.ts';
import type { Session } from '../benchmark.ts';
import { hostedApi, type HostedApi } from './hosted-api.ts';
import { importUsersModule } from './modules.ts';
import { PendingJobs, pollUntilReady } from './polling.ts';
import { lineOf } from './transcript.ts';

const SERVICE = { name: 'Mem0', defaultUrl: 'https://api.mem0.ai', prefix: 'MEM0', scheme: 'Token' } as const;
const POLL_MS = 500;
const PAGE = 100;
/** The open-source `getAll` has no pages, and returns 20 unless asked for more. */
const EVERYTHING = 1_000_000;

const Item = z.object({ id: z.string(), memory: z.string(), metadata: z.record(z.string(), z.unknown()).nullish() });
const Results = z.object({ results: z.array(Item), next: z.string().nullish() });
const Queued = z.object({ event_id: z.string().nullish() });
const Added = z.union([z.array(Queued), Queued.extend({ results: z.array(Queued).nullish() })]);

function factOf({ id, memory, metadata }: z.infer<typeof Item>): RetrievedFact {
  const session = metadata?.session_id;
  return { fact_id: id, content: memory, metadata: { session_id: typeof session === 'string' ? session : undefined } };
}

function messagesOf({ turns }: Session): { role: string; content: string }[] {
  return turns.map((turn) => ({ role: turn.speaker === 'assistant' ? 'assistant' : 'user', content: lineOf(turn) }));
}

/** Uses the hosted service if MEM0_API_KEY is set, and otherwise the open-source package. */
export async function mem0Adapter(environment: NodeJS.ProcessEnv): Promise<Adapter> {
  if (environment.MEM0_API_KEY) return new HostedMem0(hostedApi(SERVICE, environment));
  const advice = 'Set MEM0_API_KEY for the hosted Mem0. For the open-source one,';
  if (!environment.OPENAI_API_KEY)
    throw new ProblemError(
      'unauthenticated',
      `${advice} set OPENAI_API_KEY and run "npm install mem0ai" in this folder.`,
    );
  environment.MEM0_TELEMETRY ??= 'false';
  const library = await importUsersModule(['mem0ai/oss']);
  if (!library) throw new ProblemError('not_found', `${advice} run "npm install mem0ai" in this folder.`);
  const Memory = library.Memory as new (config: object) => Mem0Library;
  const endpoint = { apiKey: environment.OPENAI_API_KEY, baseURL: environment.OPENAI_BASE_URL || undefined };
  const config = {
    llm: { provider: 'openai', config: { ...endpoint, model: environment.MEM0_LLM_MODEL || undefined } },
    embedder: { provider: 'openai', config: endpoint },
    disableHistory: true,
  };
  return new OpenSourceMem0(new Memory(config));
}

class HostedMem0 implements Adapter {
  readonly adapter_name = 'mem0 (hosted)';
  private readonly events = new PendingJobs();

  constructor(private readonly api: HostedApi) {}

  async ingest_session(session: Session): Promise<void> {
    const { date } = session.metadata;
    const added = await this.api('/v3/memories/add/', Added, {
      messages: messagesOf(session),
      user_id: session.entity_id,
      // The session is not sent as run_id, since a filter by user alone skips memories that have one.
      metadata: { session_id: session.session_id },
      timestamp: date && Math.floor(Date.parse(date) / 1000),
    });
    const queued = Array.isArray(added) ? added : [added, ...(added.results ?? [])];
    this.events.add(
      session.entity_id,
      queued.flatMap(({ event_id }) => event_id ?? []),
    );
  }

  wait_until_ready(entityId: string, timeoutSeconds: number, onStatus: (text: string) => void): Promise<void> {
    const isDone = async (id: string): Promise<boolean> => {
      const { status } = await this.api(`/v1/event/${encodeURIComponent(id)}/`, z.object({ status: z.string() }));
      if (status === 'FAILED') throw new ProblemError('unavailable', `Mem0 failed to process a session (event ${id}).`);
      return status === 'SUCCEEDED';
    };
    return pollUntilReady(() => this.events.status(entityId, isDone), {
      timeoutSeconds,
      intervalMs: POLL_MS,
      onStatus,
    });
  }

  async query(query: string, user_id: string, top_k: number, { now }: { now?: string }): Promise<QueryResult> {
    const body = { query, filters: { user_id }, top_k, reference_date: now, output_format: 'v1.1' };
    return { retrieved_facts: (await this.api('/v3/memories/search/', Results, body)).results.map(factOf) };
  }

  /** A memory has no status, but a superseded one is missing from the list of the latest. */
  async export_state(entityId: string): Promise<EntityState> {
    const all = await this.list(entityId, false);
    const latest = new Set((await this.list(entityId, true)).map(({ fact_id }) => fact_id));
    return { facts: all.map((fact) => ({ ...fact, status: latest.has(fact.fact_id) ? 'active' : 'deprecated' })) };
  }

  private async list(user_id: string, latest_only: boolean): Promise<RetrievedFact[]> {
    const facts: RetrievedFact[] = [];
    for (let page = 1; ; page++) {
      const path = `/v3/memories/?page=${page}&page_size=${PAGE}`;
      const { results, next } = await this.api(path, Results, { filters: { user_id }, latest_only });
      facts.push(...results.map(factOf));
      if (!next || results.length === 0) return facts;
    }
  }
}

interface Mem0Library {
  add(messages: object[], options: object): Promise<unknown>;
  search(query: string, options: object): Promise<unknown>;
  getAll(options: object): Promise<unknown>;
}

/** The open-source package refuses a timestamp and a reference date, so dates reach it only in the text. */
class OpenSourceMem0 implements Adapter {
  readonly adapter_name = 'mem0 (open source)';

  constructor(private readonly library: Mem0Library) {}

  async ingest_session(session: Session): Promise<void> {
    const metadata = { session_id: session.session_id };
    await this.library.add(messagesOf(session), { userId: session.entity_id, metadata });
  }

  async query(query: string, user_id: string, topK: number): Promise<QueryResult> {
    const reply = await this.library.search(query, { filters: { user_id }, topK });
    return { retrieved_facts: checkedReply(Results, reply, "Mem0's search").results.map(factOf) };
  }

  async export_state(user_id: string): Promise<EntityState> {
    const reply = await this.library.getAll({ filters: { user_id }, topK: EVERYTHING });
    const { results } = checkedReply(Results, reply, "Mem0's getAll");
    return { facts: results.map((item) => ({ ...factOf(item), status: 'active' })) };
  }
}
