import { LIMITS, unless, VERSION, type Activity, type EvalResult, type EvalRun } from '#contracts';
import { pages } from '#contracts/client';
import { asCode } from '#contracts/markdown';
import { sha256 } from '#contracts/sha256';
import { LOOPS_PERSON } from '../../projects.ts';
import type { LoopCapabilities } from '../capabilities.ts';
import type { StepContext, StepResult } from '../definition.ts';
import { whenIndexed } from '../indexed.ts';
import { loopMetrics, meanOf, scoresOf, staleInjectionRate, TOP, trendOf, type Metrics } from './metrics.ts';

const MAX_QUERIES = 100;
const MAX_PAGES = 20;
const SCORES = {
  recallProxy: 'recall_proxy',
  precisionProxy: 'precision_proxy',
  staleInjectionRate: 'stale_injection_rate',
  contradictionRate: 'contradiction_rate',
};
const NO_TOKENS = { input_tokens: 0, output_tokens: 0, total_tokens: 0 };

export async function measure({ runId, pack, can }: StepContext): Promise<StepResult> {
  const { model } = await whenIndexed(can);
  const asked = await teamsQueries(can);
  // Each query keeps its oldest entry, since the latest would compare today's results with themselves.
  const queries = new Map(asked.flatMap((entry) => (entry.query ? [[entry.query, entry] as const] : [])));
  const results: EvalResult[] = [];
  for (const [query, entry] of [...queries].slice(0, MAX_QUERIES)) results.push(await askAgain(can, query, entry));

  const injections = await can.read('countStaleTellings', {});
  const runs = (await can.history()).filter(({ dryRun }) => !dryRun);
  const { statuses } = await can.read('proposalStatuses', { ids: runs.flatMap(({ proposalIds }) => proposalIds) });
  const metrics: Metrics = {
    ...Object.fromEntries(
      Object.entries(SCORES).map(([name, score]) => [
        name,
        meanOf(results.flatMap(({ scores }) => scores[score] ?? [])),
      ]),
    ),
    staleInjectionRate: staleInjectionRate(results, injections),
    unansweredRate: meanOf(asked.map(({ message }) => message !== null)),
    ...loopMetrics(runs, statuses),
  };
  const trend = trendOf(metrics, (await can.previousOutput())?.metrics as Metrics | undefined);
  const evalRunId = results.length > 0 ? await can.saveEvalRun(asEvalRun(runId, results, metrics, model.name)) : null;

  const shown = (value: number | null | undefined): string =>
    typeof value === 'number' ? String(Number(value.toFixed(3))) : 'unknown';
  const findings = [
    results.length > 0 && `${results.length} logged queries asked again: recall proxy ${shown(metrics.recallProxy)}`,
    injections.told > 0 && `${injections.stale} of the last ${injections.told} memories told to agents were stale`,
  ].filter(Boolean);
  const summary =
    findings.length > 0
      ? `${findings.join('; ')}; stale injection ${shown(metrics.staleInjectionRate)}.`
      : 'There are no logged queries to ask again. Run it once people or agents have searched this project.';
  const worst = injections.worst.map(
    ({ id, cause, times }) => `| ${asCode(id)} | ${cause.replaceAll('_', ' ')} | ${times} |`,
  );
  const rows = Object.entries(metrics).map(([name, value]) => `| ${name} | ${shown(value)} | ${shown(trend[name])} |`);
  const report = [
    '### Memory evaluation',
    '',
    summary,
    '',
    '| Metric | Now | Change |',
    '| --- | --- | --- |',
    ...rows,
    ...(worst.length > 0 ? ['', '| Memory | Told | Times |', '| --- | --- | --- |', ...worst] : []),
  ].join('\n');
  const contextPack = { memories: pack.memories.length, estimatedTokens: pack.estimatedTokens, diff: pack.diff };
  return { summary, output: { queries: results.length, metrics, trend, injections, contextPack, evalRunId, report } };
}

/**
 * Lists people's and agents' queries, newest first. Loops' searches and bulk changes may fill many pages between them.
 */
async function teamsQueries(can: LoopCapabilities): Promise<Activity[]> {
  const asked: Activity[] = [];
  let pagesRead = 0;
  for await (const { activity } of pages((cursor) => can.read('activityForService', { cursor, limit: LIMITS.page }))) {
    asked.push(
      ...activity.filter(
        ({ actor, kind }) => !actor.startsWith(`${LOOPS_PERSON} (`) && ['search', 'context', 'query'].includes(kind),
      ),
    );
    if (asked.length >= LIMITS.page || ++pagesRead === MAX_PAGES) break;
  }
  return asked;
}

async function askAgain(
  can: LoopCapabilities,
  query: string,
  { id: entryId, kind, memoryIds: foundThen }: Activity,
): Promise<EvalResult> {
  const started = performance.now();
  const reply = await can.read('search', { query, limit: 2 * TOP });
  const duration_ms = performance.now() - started;
  // A memory that has been retired since is not missed.
  const standing: string[] = [];
  for (const id of foundThen)
    if (reply.results.some((result) => result.id === id) || (await isActive(can, id))) standing.push(id);
  // A pack or an answer logs only what it held, so no more of today's results are held against it.
  const scores = scoresOf(standing, reply, kind === 'search' ? TOP : foundThen.length);
  return {
    // Every reader sees the results, and a digest of the query would let them check a guess at it.
    item_id: `activity-${entryId}`,
    repeat_index: 0,
    groups: ['memory_capability:logged_query'],
    skipped: false,
    success: standing[0]
      ? !reply.insufficientEvidence && reply.results.slice(0, TOP).some(({ id }) => id === standing[0])
      : null,
    scores,
    memory_ids: reply.results.map(({ id }) => id),
    duration_ms,
    token_usage: NO_TOKENS,
  };
}

async function isActive(can: LoopCapabilities, id: string): Promise<boolean> {
  return (await can.read('getMemory', { id }).catch(unless('not_found')))?.status === 'active';
}

function asEvalRun(id: string, results: EvalResult[], metrics: Metrics, embedding: string): EvalRun {
  const times = results.map(({ duration_ms }) => duration_ms).sort((a, b) => a - b);
  const scored = results.filter(({ success }) => success !== null);
  const known = Object.entries(SCORES).flatMap(([name, score]) =>
    typeof metrics[name] === 'number' ? [[score, metrics[name]] as const] : [],
  );
  return {
    id,
    suite: 'logged-queries',
    suite_checksum: sha256(
      results
        .map(({ item_id }) => item_id)
        .sort()
        .join(),
    ),
    label_status: 'proxy',
    condition: 'full-memory',
    profile: 'offline',
    created_at: new Date().toISOString(),
    git_head: null,
    git_dirty: null,
    cli_version: VERSION,
    service_version: VERSION,
    models: { embedding, answer: null, judge: null },
    results,
    settings: { corpus: 'project', search_mode: 'hybrid', repeats: 1, briefing_characters: 0, max_cost: null },
    summary: {
      scored_items: scored.length,
      passed_items: scored.filter(({ success }) => success).length,
      unscored_items: results.length - scored.length,
      metrics: Object.fromEntries(known),
      token_usage: NO_TOKENS,
      latency_ms: { p50: times[Math.floor(times.length * 0.5)]!, p95: times[Math.floor(times.length * 0.95)]! },
    },
  };
}
