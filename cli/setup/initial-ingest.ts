import { ingestFacts } from '#checkout/facts/ingest';
import { git } from '#checkout/git';
import { followDefaultBranch, type FollowResult } from '#checkout/history/follow';
import { isCode, isTest } from '#checkout/paths';
import type { WorkspacePlace } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode, messageOf } from '#contracts/errors';
import { readBriefing, sectionsOf } from '../agents/briefing.ts';
import { renderContext } from '../agents/context.ts';
import { fileSections } from '../agents/file-context.ts';
import { repositories } from '../agents/repositories.ts';
import { asAgent } from '../connection/agent-connection.ts';
import { usageError } from '../exit-codes.ts';
import { clearProgress, note, warn } from '../render/notes.ts';
import { counted, oneLine, plain, styled } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { waitForIndexing } from '../transfer/indexing.ts';
import { SHOWN_PROGRESS } from '../transfer/ingest.ts';
import { findPastSessions, uploadPastSessions } from './past-sessions.ts';
import type { SetupOptions } from './options.ts';

const SAMPLE = { commits: 200, files: 5, budget: 1200 };

export interface InitialIngest {
  history: FollowResult | null;
  /** `read` is null in a dry run. */
  pastSessions: { found: number; read: number | null } | null;
  /** What an agent is told at its start, and on reading the file that has changed most of late. */
  told: { briefing: string; file: string | null; onReading: string } | null;
}

/** Fills the memory from the repository, without Temporal or a language model. */
export async function runInitialIngest(
  session: Session,
  place: WorkspacePlace,
  agent: string,
  { dryRun, history: readsHistory, pastSessions: readsPast, wait }: SetupOptions,
): Promise<InitialIngest> {
  const past = readsPast ? await findPastSessions(place.repository) : undefined;
  if (past) note(`This machine has ${counted(past.length, 'earlier session')} of this repository.`);
  if (dryRun) return { history: null, pastSessions: past ? { found: past.length, read: null } : null, told: null };
  if (past && !repositories()[place.repository]?.watched)
    throw usageError('Recording is off here, so no session was read. Run "memory watcher enable", then this again.');

  const { client, project } = await session.open();
  const history = readsHistory ? await ingestHistory(client, project, place.worktreePath) : null;
  const clients = { person: client, agent: (await asAgent(await session.connection())).client };
  const pastSessions = past ? { found: past.length, read: await uploadPastSessions(clients, project, past) } : null;
  if (wait && (history?.status === 'read' || past)) await waitForIndexing(client, project);
  clearProgress();
  return { history, pastSessions, told: await preview(client, project, place, agent).catch(unlessForbidden) };
}

/** A reader, or an agent under review, may not ingest, but set-up should still succeed. */
function unlessForbidden(error: unknown): null {
  if (!hasCode(error, 'forbidden')) throw error;
  warn(oneLine(messageOf(error)));
  return null;
}

function ingestHistory(client: Client, project: string, root: string): Promise<FollowResult | null> {
  return followDefaultBranch(root, client, project, SHOWN_PROGRESS)
    .then(async (followed) => {
      if (followed.commit && followed.status !== 'behind') await ingestFacts(root, followed.commit, client, project);
      return followed;
    })
    .catch(unlessForbidden);
}

async function preview(
  client: Client,
  project: string,
  place: WorkspacePlace,
  agent: string,
): Promise<InitialIngest['told']> {
  const briefing = renderContext(sectionsOf(await readBriefing(client, project, place), agent));
  for (const file of await busiestFiles(place.worktreePath)) {
    const found = await client.suggestForFiles({ project, repository: place.repository, paths: [file] });
    const onReading = renderContext(await fileSections(place.worktreePath, [file], found), undefined, SAMPLE.budget);
    if (onReading) return { briefing, file, onReading };
  }
  return { briefing, file: null, onReading: '' };
}

async function busiestFiles(root: string): Promise<string[]> {
  const options = ['-z', '--name-only', '--no-renames', '--format=', `--max-count=${SAMPLE.commits}`];
  const log = await git(root, '-c', 'protocol.allow=never', 'log', ...options).catch(() => null);
  const counts = new Map<string, number>();
  for (const path of log?.split('\0') ?? [])
    if (isCode(path) && !isTest(path)) counts.set(path, (counts.get(path) ?? 0) + 1);
  return [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, SAMPLE.files)
    .map(([path]) => path);
}

/** Returns paragraphs, each as a list of lines. */
export function describeInitialIngest({ history, pastSessions, told }: InitialIngest): string[][] {
  const shown = (title: string, text = ''): string[] =>
    text ? [styled('bold', title), plain(text).replace(/^/gm, '  ')] : [];
  const read = pastSessions?.read ?? undefined;
  return [
    [
      ...(history ? [describeHistory(history)] : []),
      ...(read === undefined ? [] : [`Read ${counted(read, 'earlier session')}. "memory share" lists their notes.`]),
    ],
    shown('When a session starts, the agent is told:', told?.briefing),
    shown(`When it reads ${oneLine(told?.file ?? '')}, for example:`, told?.onReading),
  ];
}

function describeHistory({ status, branch, commits, documents }: FollowResult): string {
  const name = oneLine(branch ?? '');
  return {
    read: `Ingested ${counted(commits, 'commit')} and ${counted(documents, 'document')} of ${name}.`,
    'up-to-date': `The memory already has ${name} as this clone does.`,
    behind: `The memory has a later state of ${name} than this clone, and keeps it.`,
    unpublished:
      'Nothing was ingested, since no default branch (origin/HEAD, main, master, trunk or develop) has been pushed or fetched. "memory ingest" reads the working tree.',
  }[status];
}
