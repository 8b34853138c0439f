import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Fields, Run } from '#contracts';
import type { Client } from '#contracts/client';
import { HOME_FILES } from '#contracts/embedded';
import { ProblemError } from '#contracts/errors';
import { homeFolder } from '../connection/home.ts';
import { EXIT_CODES } from '../exit-codes.ts';
import { clearProgress, note, noteMore, progress } from '../render/notes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { connectOwnCheckout } from './checkout.ts';
import { jsonOption, textOption } from './input.ts';
import { openScope, type ListOptions, type ScopeOptions } from './options.ts';
import { renderPack, renderRun, renderTimeline } from './render.ts';

const POLL_MS = 250;

interface StartOptions extends ScopeOptions {
  dryRun?: boolean;
  wait: boolean;
  triggerPayload?: string;
}

export async function run(
  session: Session,
  options: StartOptions & { issue?: number; pr?: number; ciRun?: number; log?: string; diff?: string },
  loop: string,
): Promise<void> {
  const { issue, pr: pullRequest, ciRun, dryRun, reason } = options;
  const given = await jsonOption<Fields>('--trigger-payload', options.triggerPayload);
  const [log, diff] = [await textOption('--log', options.log), await textOption('--diff', options.diff)];
  const payload = { ...given, ...(log !== undefined && { log }), ...(diff !== undefined && { diff }) };
  const numbers = { issue, pullRequest, ciRun };
  const kind = (['issue', 'pullRequest', 'ciRun'] as const).find((name) => numbers[name] !== undefined);
  const { client, ...place } = await openScope(session, options);
  await connectOwnCheckout(session, place.project, options.repoRoot);
  const started = await client.runLoop({
    ...place,
    loop,
    payload,
    dryRun,
    reason,
    fetch: kind && { kind, number: numbers[kind]! },
  });
  await follow(session, client, started, options.wait);
}

export async function replay(session: Session, { dryRun, reason, wait }: StartOptions, id: string): Promise<void> {
  const client = await session.client();
  await follow(session, client, await client.replayRun({ id, dryRun, reason }), wait);
}

async function follow(session: Session, client: Client, started: Run, wait: boolean): Promise<void> {
  const { embedded } = await session.connection();
  let run = started;
  while (wait && (run.status === 'queued' || run.status === 'running')) {
    progress(`${run.id}: ${run.status === 'queued' ? describeWait(run, !!embedded) : doingOf(run)}`);
    await sleep(POLL_MS);
    run = await client.getRun({ id: run.id });
  }
  clearProgress();
  session.print(run, () => renderRun(run));
  if (['failed', 'blocked', 'cancelled'].includes(run.status)) session.exitCode = EXIT_CODES.failed;
}

function describeWait({ createdAt }: Run, isEmbedded: boolean): string {
  if (isEmbedded && existsSync(join(homeFolder(), HOME_FILES.temporalInstall)))
    return 'installing Temporal (once), since it is not on the PATH';
  const seconds = Math.max(Math.round((Date.now() - Date.parse(createdAt)) / 1000), 0);
  return `queued for ${seconds} s, until Temporal starts it`;
}

function doingOf({ traces }: Run): string {
  const last = traces.findLast(({ type }) => type !== 'policy');
  const seconds = Math.round((Date.now() - Date.parse(last?.at ?? '')) / 1000);
  return last?.type === 'runner'
    ? `the runner has worked for ${seconds} s`
    : `running, ${Math.max(seconds, 0)} s into this step`;
}

export async function runs(session: Session, { loopId, status, limit, cursor }: ListOptions): Promise<void> {
  const { client, project } = await session.open();
  const page = await client.listRuns({ project, loopId, status, limit, cursor });
  const rows = page.runs.map(
    ({ id, createdAt, loopId, triggerType, status, dryRun, error, blockedReasons, summary }) => [
      id,
      minuteOf(createdAt),
      loopId,
      triggerType,
      dryRun ? `${status} (dry run)` : status,
      error ?? (blockedReasons.join(', ') || summary) ?? '',
    ],
  );
  session.print(page, () => table(['run', 'created', 'loop', 'trigger', 'status', 'outcome'], rows));
  noteMore(page);
}

export async function inspect(session: Session, _options: object, id: string): Promise<void> {
  const run = await (await session.client()).getRun({ id });
  session.print(run, () => `${renderRun(run)}\n\n${renderTimeline(run)}`);
}

export async function cancel(session: Session, { reason }: ScopeOptions, id: string): Promise<void> {
  const run = await (await session.client()).cancelRun({ id, reason });
  session.print(run, () => `${run.id} is ${run.status}.`);
}

export async function feedback(
  session: Session,
  options: { rating: string; note?: string },
  id: string,
): Promise<void> {
  const run = await (await session.client()).rateRun({ id, rating: options.rating, note: options.note });
  session.print(run, () => `Noted for ${run.id}.`);
}

export async function contextPack(
  session: Session,
  options: ScopeOptions & { runId?: string; fromRun?: boolean; tokenBudget?: number; limit?: number },
  loop: string,
): Promise<void> {
  const { client, ...place } = await openScope(session, options);
  const { runId, fromRun, tokenBudget, limit } = options;
  const id = fromRun
    ? (runId ?? (await client.listRuns({ project: place.project, loopId: loop, limit: 1 })).runs[0]?.id)
    : undefined;
  const pack = fromRun
    ? id && (await client.getRun({ id })).contextPack
    : await client.packForLoop({ ...place, loop, runId, tokenBudget, limit });
  if (!pack)
    throw new ProblemError(
      'not_found',
      `${id ? `Run ${id} has no context pack` : `Loop ${loop} has not run yet`}. Leave out --from-run to see what a run would get.`,
    );
  session.print(pack, () => renderPack(pack));
}

export async function trigger(
  session: Session,
  options: StartOptions & { subject?: string; dedupeKey?: string; trust?: string },
  type: string,
): Promise<void> {
  const { subject, dedupeKey, trust, dryRun, reason } = options;
  const payload = await jsonOption<Fields>('--trigger-payload', options.triggerPayload);
  const { client, ...place } = await openScope(session, options);
  const routing = await client.routeTrigger({ ...place, type, payload, subject, dedupeKey, trust, dryRun, reason });
  const rows = routing.decisions.map(({ loopId, eligible, skippedReasons, mode, runId, coalesced }) =>
    eligible
      ? [loopId, coalesced ? 'joins a run' : 'starts a run', [runId, `in ${mode} mode`].filter(Boolean).join(' ')]
      : [loopId, 'skipped', skippedReasons.join(', ')],
  );
  session.print(routing, () => table(['loop', 'decision', 'details'], rows));
  if (dryRun) note('This was a dry run: nothing was kept or started.');
}

export async function triggers(session: Session, { limit, cursor }: ListOptions): Promise<void> {
  const { client, project } = await session.open();
  const page = await client.listTriggers({ project, limit, cursor });
  const rows = page.triggers.map(({ receivedAt, type, source, trust, subject }) => [
    minuteOf(receivedAt),
    type,
    source,
    trust,
    subject,
  ]);
  session.print(page, () => table(['received', 'type', 'source', 'trust', 'subject'], rows));
  noteMore(page);
}
