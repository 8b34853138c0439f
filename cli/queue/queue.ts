import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TellingReport, WorkspacePlace } from '#contracts';
import { HOME_FILES } from '#contracts/embedded';
import { sha256 } from '#contracts/sha256';
import { remoteUrl } from '../connection/connect.ts';
import { homeFolder, readHomeFile, UNFLUSHED, writeHomeFile } from '../connection/home.ts';

const FOLDER = 'queue';
const RETRY_MS = 60_000;

export type JobKind =
  'start' | 'heartbeat' | 'finish' | 'transcript' | 'last-transcript' | 'history' | 'verify' | 'telling';

/** A deferred call to the server. It says where to look, and holds no content and no token. */
export interface Job {
  kind: JobKind;
  at: string;
  /** The job is delivered only to this server. */
  server: string;
  project: string;
  place: WorkspacePlace;
  agentCli: string;
  transcript?: string;
  /** The report holds only ids and lengths. */
  telling?: TellingReport;
  failure?: { at: string; message: string };
}

export type QueuedJob = Job & { id: string };

export const serverName = (): string => remoteUrl() ?? 'embedded';
const fileOf = (id: string): string => join(FOLDER, `${id}.json`);

/** A job replaces a waiting duplicate of itself. Returns a function that cancels the job. */
export function enqueue(given: Omit<Job, 'server'>): () => void {
  const job = { ...given, server: serverName() };
  const { worktreePath, agentSessionId } = job.place;
  const subject = [
    job.server,
    job.project,
    worktreePath,
    job.kind === 'verify' || job.kind === 'history' ? '' : agentSessionId,
    ...(job.telling ? [job.telling.id] : []),
  ];
  const prefix = `${job.kind}-${sha256(JSON.stringify(subject)).slice(0, 16)}`;
  const repeated = jobIds().filter((other) => other.startsWith(prefix));
  // The id is always new, or finishing the earlier job's delivery would remove this one.
  const id = `${prefix}-${Date.now().toString(36)}-${process.pid}`;
  writeHomeFile(fileOf(id), job, UNFLUSHED);
  repeated.filter((other) => other !== id).forEach(removeJob);
  return () => removeJob(id);
}

/**
 * Returns the jobs oldest first. `verify` jobs come last, so that a changed document is ingested again and not marked
 * stale.
 */
export function queuedJobs(): QueuedJob[] {
  const jobs = jobIds().flatMap((id) => {
    const job = readHomeFile<Job | null>(fileOf(id));
    return job?.at && job.place ? [{ ...job, id }] : [];
  });
  const isCheck = ({ kind }: Job): number => Number(kind === 'verify');
  return jobs.sort((a, b) => isCheck(a) - isCheck(b) || Date.parse(a.at) - Date.parse(b.at));
}

export function isDue({ server, failure }: Job): boolean {
  return server === serverName() && (!failure || Math.abs(Date.now() - Date.parse(failure.at)) > RETRY_MS);
}

export const hasDueJobs = (): boolean => queuedJobs().some(isDue);

export const isQueued = (id: string): boolean => existsSync(join(homeFolder(), fileOf(id)));

export function removeJob(id: string): void {
  rmSync(join(homeFolder(), fileOf(id)), { force: true });
}

export function recordFailure({ id, ...job }: QueuedJob, message: string): void {
  if (isQueued(id)) writeHomeFile(fileOf(id), { ...job, failure: { at: new Date().toISOString(), message } });
}

/** Makes this server's failed jobs due at once, without their retry delay. */
export function retryFailedJobs(): void {
  for (const { id, failure, ...job } of queuedJobs())
    if (failure && job.server === serverName() && isQueued(id)) writeHomeFile(fileOf(id), job, UNFLUSHED);
}

/** Starts a detached process that delivers the jobs and ends when the queue is empty. */
export function startDelivery(): void {
  if (!remoteUrl() && !existsSync(join(homeFolder(), HOME_FILES.serverInfo))) return;
  const script = fileURLToPath(new URL('memory.js', import.meta.url));
  // Hooks call this, and loading execa would add 8 ms to each.
  process
    .getBuiltinModule('node:child_process')
    .spawn(process.execPath, [script, 'automation', 'deliver'], {
      cwd: homeFolder(),
      env: { ...process.env, MEMORY_HOME: homeFolder() },
      detached: true,
      windowsHide: true,
      stdio: 'ignore',
    })
    .on('error', () => undefined)
    .unref();
}

function jobIds(): string[] {
  const folder = join(homeFolder(), FOLDER);
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) =>
    name.endsWith('.json') ? name.slice(0, -5) : [],
  );
}
