import type { SessionNote, WrittenMemory } from '#contracts';
import { sessionOf } from '#contracts/citation';
import { pages, type Client } from '#contracts/client';
import { listed } from '#contracts/text';
import { editText } from '../editor.ts';
import { usageError } from '../exit-codes.ts';
import { renderWritten } from '../render/memory.ts';
import { clearProgress, note, noteMore, progressBar } from '../render/notes.ts';
import { counted, oneLine, plain, styled } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export interface ShareOptions {
  edit?: boolean;
  text?: string;
  all?: boolean;
  delete?: boolean;
  auto?: 'on' | 'off';
  limit?: number;
  cursor?: string;
}

export async function share(session: Session, named: string[], options: ShareOptions): Promise<void> {
  const { edit, text, all, delete: erases, auto } = options;
  const isEdited = !!edit || text !== undefined;
  if (all && named.length > 0) throw usageError('Give ids or --all, not both.');
  if (text !== undefined && (named.length !== 1 || edit))
    throw usageError('--text needs exactly one id, and no --edit.');
  if (erases && isEdited) throw usageError('--delete erases notes, so it takes no --edit or --text.');
  if ((erases ?? edit) && !all && named.length === 0) throw usageError('Name the notes. "memory share" lists yours.');
  if (auto && (all ?? named.length > 0)) throw usageError('Give --auto by itself. It concerns only new notes.');

  const { client, project } = await session.open();
  if (auto) return setSharing(session, client, project, auto === 'on');
  if (!all && named.length === 0) return list(session, client, project, options);
  const ids = all ? await allIds(client, project) : [...new Set(named)];
  if (erases) {
    for (const id of ids) await client.deleteNote({ project, id });
    return session.print({ deleted: ids }, () => `Erased ${counted(ids.length, 'note')}.`);
  }
  const shared: WrittenMemory[] = [];
  try {
    for (const id of ids) {
      if (!edit) progressBar('Sharing', shared.length, ids.length);
      shared.push(await (edit ? editAndShare(client, project, id) : client.shareNote({ project, id, text })));
    }
  } catch (error) {
    if (shared.length > 0) note(`Before this, ${counted(shared.length, 'note was', 'notes were')} shared.`);
    throw error;
  }
  clearProgress();
  session.print(
    { shared },
    () => shared.map((memory) => renderWritten(memory, 'Shared as')).join('\n') || 'You have no unshared note here.',
  );
}

export async function editAndShare(client: Client, project: string, id: string): Promise<WrittenMemory> {
  const { text, version } = await client.getMemory({ project, id });
  return editText(text, (edited) => client.shareNote({ project, id, text: edited, expectedVersion: version }));
}

async function allIds(client: Client, project: string): Promise<string[]> {
  const ids = [];
  for await (const { notes } of pages((cursor) => client.listNotes({ project, cursor, limit: 500 })))
    ids.push(...notes.map(({ id }) => id));
  return ids;
}

async function setSharing(session: Session, client: Client, project: string, automatic: boolean): Promise<void> {
  session.print(await client.setNoteSharing({ project, automatic }), () =>
    automatic
      ? 'Each new note of yours in this project will be shared at once, or proposed if agents\' writes are reviewed. "memory share --all" shares those that you have.'
      : 'Your new notes in this project stay private until you share them.',
  );
}

async function list(
  session: Session,
  client: Client,
  project: string,
  { limit = 10, cursor }: ShareOptions,
): Promise<void> {
  const page = await client.listNotes({ project, limit, cursor });
  session.print(
    page,
    () => page.notes.map(renderNote).join('\n\n') || 'You have no unshared session note in this project.',
  );
  if (session.wantsJson()) return;
  if (page.automatic) note('Your new notes are shared automatically. "memory share --auto off" stops that.');
  if (page.total > 0)
    note(
      `${counted(page.total, 'note')}, for you alone. Share one with "memory share ID"; add --edit to change it first.`,
    );
  noteMore(page);
}

/** The note is shown in full, since nobody should share words that they have not seen. */
export function renderNote(memory: SessionNote): string {
  const { branch, edited = [] } = sessionOf(memory) ?? {};
  const facts = [
    memory.occurredAt.slice(0, 10),
    memory.mergedIn ? `merged in ${memory.mergedIn.slice(0, 8)}` : branch && `on ${branch}`,
    edited.length > 0 && `edited ${listed(edited)}`,
    memory.proposalId && `proposed as ${memory.proposalId}`,
  ];
  return `${styled('cyan', memory.id)}  ${styled('dim', oneLine(facts.filter(Boolean).join(', ')))}\n${plain(memory.text).replace(/^/gm, '  ')}`;
}
