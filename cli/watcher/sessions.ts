import type { SessionSummary, TranscriptEntry } from '#contracts';
import { pages } from '#contracts/client';
import { hasCode, messageOf } from '#contracts/errors';
import { note, noteMore } from '../render/notes.ts';
import { counted, fields, minuteOf, oneLine, plain, styled, table } from '../render/terminal.ts';
import { describeTokens } from '../render/tokens.ts';
import type { Session } from '../session.ts';

export async function listSessions(session: Session, options: { limit?: number; cursor?: string }): Promise<void> {
  const { client, project } = await session.open();
  const page = await client.listSessions({ project, limit: options.limit, cursor: options.cursor });
  const rows = page.sessions.map(({ id, owner, agentCli, state, model, tokens, files, counts, lastActivityAt }) =>
    [
      id,
      owner,
      agentCli,
      state,
      model ?? '',
      tokens.total,
      files.length,
      counts.failures,
      minuteOf(lastActivityAt),
    ].map(String),
  );
  session.print(page, () =>
    table(['id', 'owner', 'agent', 'state', 'model', 'tokens', 'files', 'failures', 'active'], rows),
  );
  noteMore(page);
}

/** Shows the summary and, to the session's owner, the transcript. */
export async function showSession(session: Session, id: string): Promise<void> {
  const { client, project } = await session.open();
  const summary = await client.getSession({ project, id });
  let entries: TranscriptEntry[] | null = [];
  try {
    for await (const page of pages((cursor) => client.readTranscript({ project, id: summary.id, cursor })))
      entries.push(...page.entries);
  } catch (error) {
    if (!hasCode(error, 'forbidden')) throw error;
    entries = null;
    note(oneLine(messageOf(error)));
  }
  session.print({ session: summary, entries }, () => [describe(summary), ...(entries ?? []).map(render)].join('\n\n'));
}

export async function deleteSession(session: Session, id: string): Promise<void> {
  const { client, project } = await session.open();
  const erased = await client.deleteSession({ project, id });
  session.print(erased, () => `Erased ${erased.id} with ${counted(erased.erasedEntries, 'entry', 'entries')}.`);
}

function describe({ tokens, counts, ...summary }: SessionSummary): string {
  return fields({
    session: `${summary.id} (${summary.agentCli} ${summary.agentSessionId})`,
    owner: `${summary.owner} on ${summary.hostname}`,
    state: `${summary.state}, active from ${minuteOf(summary.startedAt)} to ${minuteOf(summary.lastActivityAt)}`,
    model: summary.model,
    branch: summary.branch,
    tokens: describeTokens(tokens),
    counts: (['prompt', 'command', 'edit', 'failure', 'subagent'] as const)
      .map((what) => counted(counts[`${what}s`], what))
      .join(', '),
    files: summary.files.join(', '),
  });
}

function render({ kind, line, subagent, text, files = [], outcome, exitCode, output }: TranscriptEntry): string {
  const heading = [
    `line ${line}`,
    subagent && `of subagent ${subagent}`,
    kind,
    ...files,
    outcome,
    exitCode && `(exit ${exitCode})`,
  ];
  const body = [kind === 'command' ? `$ ${text}` : text, output].filter(Boolean).join('\n');
  return `${styled('dim', oneLine(heading.filter(Boolean).join(' ')))}\n${plain(body).replace(/^/gm, '  ')}`.trimEnd();
}
