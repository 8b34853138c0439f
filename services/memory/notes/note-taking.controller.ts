import { Controller } from '@nestjs/common';
import { SESSION_NOTE, unless, type Actor, type Input, type MemoryInput, type Output } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Handles } from '#platform/bus/handles';
import { canonicalJson } from '#platform/canonical-json';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { redact } from '../memories/redact.ts';
import { currentVersions } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { Projects } from '../projects/projects.ts';
import { fileProposal } from '../proposals/filing.ts';
import { composeNote } from './compose.ts';
import { KnownSentences } from './known-sentences.ts';
import { NoteStores, type NoteStore } from './note-stores.ts';
import { eraseNote, putNote, putShared, saveTask } from './note-writes.ts';
import { SessionTask, WHOLE_SESSION } from './session-task.entity.ts';
import { isWorthNoting, tasksOf } from './tasks.ts';
import { turnsOf, type Turn } from './turns.ts';

type Session = Input<'storeSessionNotes'>;

interface Draft {
  taskKey: string;
  digest: string;
  note: MemoryInput;
}

const NO_NOTE = { digest: '', isDeleted: false, noteId: null, sharedId: null, proposalId: null };

/** Turns the sessions that the agents service hands over into their owners' notes. */
@Controller()
export class NoteTakingController {
  constructor(
    private readonly known: KnownSentences,
    private readonly projects: Projects,
    private readonly stores: NoteStores,
    private readonly writes: Writes,
  ) {}

  @Handles('storeSessionNotes')
  async store(input: Session): Promise<Output<'storeSessionNotes'>> {
    const { projectId, owner, sessionId, session } = input;
    const project = await this.projects.byId(projectId);
    if (!project || project.owner) return {};
    const store = await this.stores.open(projectId, owner);
    const drafts: Draft[] = [];
    for (const task of tasksOf(turnsOf(input.entries)).filter(isWorthNoting))
      drafts.push(await this.draft(task, input, store));

    const actor: Actor = { kind: 'agent', name: owner, via: session.agentCli };
    await this.writes.runWithNotes(actor, project, store, async (shared, own) => {
      const tasks = own.sql.repository(SessionTask);
      const stored = await tasks.findBy({ storeId: store.id, sessionId });
      if (stored.some(({ taskKey }) => taskKey === WHOLE_SESSION)) return;
      for (const task of stored.filter(({ taskKey }) => !drafts.some((draft) => draft.taskKey === taskKey))) {
        await eraseNote(own, task);
        await saveTask(own, task);
      }
      for (const { taskKey, digest, note } of drafts) {
        // A purge may have run since the session was read. The next upload has the purged transcript, and makes the
        // note then.
        if (await shared.refusalOf(note)) continue;
        const task =
          stored.find((known) => known.taskKey === taskKey) ??
          tasks.create({ ...NO_NOTE, storeId: store.id, sessionId, taskKey, agentSessionId: session.agentSessionId });
        if (!task.isDeleted && task.digest !== digest) {
          const isShared = store.sharesNotes && (await shareAutomatically(shared, task, note));
          await (isShared ? eraseNote(own, task) : putNote(own, task, note));
        }
        await saveTask(own, { ...task, digest, uploadedAt: new Date(input.uploadedAt) });
      }
    });
    return {};
  }

  @Handles('eraseSessionNotes')
  async erase({ projectId, owner, sessionId }: Input<'eraseSessionNotes'>): Promise<Output<'eraseSessionNotes'>> {
    const store = await this.stores.open(projectId, owner).catch(unless('not_found'));
    if (!store) return {};
    await this.writes.runAs({ kind: 'person', name: owner }, store, async (own) => {
      const tasks = own.sql.repository(SessionTask);
      const key = { storeId: store.id, sessionId };
      for (const task of await tasks.findBy(key)) await eraseNote(own, task);
      await tasks.delete(key);
      // This marker row refuses any notes of the session that are still on their way here.
      await tasks.insert({ ...NO_NOTE, ...key, taskKey: WHOLE_SESSION, agentSessionId: '', uploadedAt: new Date() });
    });
    return {};
  }

  private async draft(task: Turn[], { projectId, sessionId, session, uploadedAt }: Session, store: NoteStore) {
    const taskKey = sha256(task[0]!.id).slice(0, 16);
    const { text, ...ties } = composeNote(task, await this.known.in([projectId, store.id], task));
    const note = redact<MemoryInput>({
      text,
      type: SESSION_NOTE,
      occurredAt: new Date(task.at(-1)!.endedAt ?? uploadedAt).toISOString(),
      externalId: `session:${sessionId}:${taskKey}`,
      sources: [{ kind: 'session', session: sessionId, branch: session.branch ?? undefined, ...ties }],
    }).value;
    // The digest covers the turns and not the note, whose wording also depends on which memories existed at the time.
    return { taskKey, note, digest: sha256(canonicalJson(task)).slice(0, 32) };
  }
}

/**
 * Returns whether the project has the note afterwards. A shared copy that a person has changed is never overwritten.
 */
async function shareAutomatically(project: ProjectWriter, task: SessionTask, note: MemoryInput): Promise<boolean> {
  const [current] = task.sharedId ? await currentVersions(project.sql, project.project.id, [task.sharedId]) : [];
  if (current && (current.status !== 'active' || current.changedBy.kind === 'person')) return false;
  if (!project.project.reviewAgentWrites) return !!(await putShared(project, task, note));
  if (task.proposalId || current) return false;
  // If the queue is full, the note stays private and can be shared by hand.
  const proposal = await fileProposal(project, {
    action: { type: 'add', memory: note },
    evidence: [],
    reason: `${project.actor.name} shares their session notes, and the project reviews what agents write.`,
  }).catch(unless('conflict'));
  task.proposalId = proposal?.id ?? null;
  return false;
}
