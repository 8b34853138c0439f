import { existsSync } from 'node:fs';
import type { Client } from '#contracts/client';
import { isOutage, messageOf } from '#contracts/errors';
import { progressBar, warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import { readHead } from '../transcripts/read.ts';
import { Discovery, stampOf } from '../watcher/discovery.ts';
import { sessionIdOf } from '../watcher/followed.ts';
import { uploadTranscript, type TranscriptUpload } from '../watcher/upload-transcript.ts';
import { progressOf } from '../watcher/progress.ts';
import { checkoutOf } from '../watcher/watched.ts';

/** Returns this machine's sessions that began in a clone or worktree of the repository, oldest first. */
export async function findPastSessions(remote: string): Promise<TranscriptUpload[]> {
  const remotes = new Map<string, string | undefined>();
  const found = [];
  for (const file of new Discovery().scan()) {
    const head = headOf(file);
    if (!head || head.subagent) continue;
    const { folder, agentCli } = head;
    if (!remotes.has(folder))
      remotes.set(folder, existsSync(folder) ? (await checkoutOf(folder).catch(() => undefined))?.remote : undefined);
    if ((progressOf(file)?.checkout.remote ?? remotes.get(folder)) !== remote) continue;
    found.push({
      session: { file, folder, agentCli, sessionId: sessionIdOf(file, head) },
      changedAt: stampOf(file)?.changedAt ?? 0,
    });
  }
  return found
    .sort((a, b) => a.changedAt - b.changedAt)
    .map(({ session }) => ({ ...session, finished: true, isAskedFor: true }));
}

/**
 * Returns how many sessions the server will make notes of. `agent` uploads them, and `person` requests notes for those
 * already uploaded.
 */
export async function uploadPastSessions(
  { agent, person }: Record<'agent' | 'person', Client>,
  project: string,
  sessions: TranscriptUpload[],
): Promise<number> {
  let stored = 0;
  for (const [index, session] of sessions.entries()) {
    progressBar('Reading earlier sessions', index, sessions.length);
    try {
      if ((await uploadTranscript(agent, project, session)).status === 'stored') stored++;
    } catch (error) {
      if (isOutage(error)) throw error;
      warn(oneLine(`${session.file} was left out: ${messageOf(error)}`));
    }
  }
  return Math.max(stored, (await person.notePastSessions({ project })).sessions);
}

function headOf(file: string): ReturnType<typeof readHead> {
  try {
    return readHead(file);
  } catch {
    // An unreadable transcript, which may be another repository's, must not stop set-up.
    return undefined;
  }
}
