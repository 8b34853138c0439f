import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { SessionCli } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { readHead } from '../transcripts/read.ts';
import { listTranscripts } from './discovery.ts';
import { progressOf } from './progress.ts';
import { uploadSession, type TranscriptFile, type Uploaded } from './upload.ts';
import { checkoutOf, watchedRepositories, type Checkout } from './watched.ts';

export interface TranscriptUpload {
  /** This is needed only if the file does not name its agent. */
  agentCli?: SessionCli;
  sessionId: string;
  file: string;
  /** The agent's current folder. It is used if the folder in which the session began is gone. */
  folder: string;
  /** This is used if `folder` is gone too. */
  checkout?: Checkout;
  finished: boolean;
  /** If true, entries from before the set-up are uploaded too. */
  isAskedFor?: boolean;
}

export interface UploadResult extends Pick<Uploaded, 'id' | 'added'> {
  status: Uploaded['status'] | 'not_watched' | 'missing';
}

/**
 * Uploads what the server lacks of a session and its subagents, if it began in a watched repository. It prints nothing,
 * and may be repeated, interrupted or run beside a watcher. If there is nothing to upload, the status says why.
 */
export async function uploadTranscript(
  client: Client,
  project: string,
  request: TranscriptUpload,
): Promise<UploadResult> {
  const { sessionId, folder, finished } = request;
  const file = resolve(folder, request.file);
  const nothing = { id: null, added: 0 };
  const here = (await checkoutOf(folder)) ?? request.checkout;
  try {
    const head = existsSync(file) ? readHead(file) : undefined;
    // The starting folder decides, since the agent may have come here from an unwatched repository or another
    // project's.
    const checkout =
      progressOf(file)?.checkout ?? (head && existsSync(head.folder) ? await checkoutOf(head.folder) : here);
    const repository = watchedRepositories().find(({ remote }) => remote === checkout?.remote);
    if (!checkout || !repository) return { status: 'not_watched', ...nothing };
    if (!existsSync(file)) return { status: 'missing', ...nothing };
    const agentCli = head?.agentCli ?? request.agentCli;
    if (!agentCli) return { status: 'empty', ...nothing };
    const hasWalked = here && here.remote !== checkout.remote;
    const session = {
      agentCli,
      sessionId,
      project: hasWalked ? repository.project : project,
      checkout,
      since: repository.since,
      isAskedFor: request.isAskedFor,
    };
    const files = head?.subagent
      ? [{ file, subagent: head.subagent }]
      : [{ file }, ...subagentsOf(file, head?.sessionId ?? sessionId, sessionId)];
    const { status, id, added } = await uploadSession(client, session, files, finished);
    return { status, id, added };
  } catch (error) {
    if (hasCode(error, 'not_found')) return { status: 'missing', ...nothing };
    throw error;
  }
}

/**
 * Subagents' files lie in the session's own folder or, for Codex and older versions of Claude Code, beside its file.
 */
function subagentsOf(file: string, ...sessionIds: string[]): TranscriptFile[] {
  const beside = listTranscripts(dirname(file), 0).files.filter((path) => /^(?:agent|rollout)-/.test(basename(path)));
  const below = listTranscripts(join(dirname(file), basename(file, '.jsonl'), 'subagents'), 2).files;
  return [...beside, ...below].flatMap((path) => {
    try {
      const { subagent, sessionId = '' } = readHead(path) ?? {};
      return subagent && sessionIds.includes(sessionId) ? [{ file: path, subagent }] : [];
    } catch {
      // An unreadable file, which may be another session's, must not stop this upload.
      return [];
    }
  });
}
