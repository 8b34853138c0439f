import { ProblemError, type DreamReceipt, type DreamStep } from '#contracts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions } from '../memories/version-table.ts';
import { enact } from '../proposals/decisions.ts';
import { dreamById, lockDream, settleDream } from './dream-table.ts';
import { PriorDecisions } from './prior-decisions.ts';
import { retiredBy } from './steps.ts';
import { moveWindow } from './window.ts';

/**
 * Confirms or dismisses a plan. The writer holds the project's lock, so the second of two concurrent decisions finds
 * the first one's receipt.
 */
export async function decideDream(
  writer: ProjectWriter,
  id: string,
  decision: DreamReceipt['decision'],
): Promise<DreamReceipt> {
  const { sql, project } = writer;
  await lockDream(sql, project.id, id);
  const { dream, windowAfter } = await dreamById(sql, project, id);
  if (dream.receipt?.decision === decision) return dream.receipt;
  if (dream.status !== 'pending')
    throw new ProblemError(
      'conflict',
      `${id} is ${dream.status}, so it cannot be ${decision}. Dream again for a new plan.`,
    );

  const steps = decision === 'confirmed' ? dream.steps : [];
  const proposalIds = await applySteps(writer, steps, `Dream ${id}`);
  // The window moves back, so that deferred steps are in the next plan and do not wait for a full pass over the
  // project.
  if (steps.length > 0 && dream.deferred > 0) await moveWindow(sql, project.id, windowAfter);
  const receipt = {
    dreamId: id,
    decision,
    decidedBy: writer.actor,
    decidedAt: writer.at,
    retired: retiredBy(steps),
    proposalIds,
  };
  await settleDream(sql, receipt);
  writer.pendingEvents.push({ type: `dream.${decision}`, memoryIds: [], dreamId: id });
  return receipt;
}

/** Applies each step as an approved proposal, and returns the proposals' ids. */
export async function applySteps(writer: ProjectWriter, steps: DreamStep[], note: string): Promise<string[]> {
  if (steps.length === 0) return [];
  const refuse = (what: string): ProblemError =>
    new ProblemError(
      'version_conflict',
      `${what} since the plan was made, so nothing was applied. Dream again for a new plan.`,
    );
  const seen = steps.flatMap(({ memories }) => memories);
  const ids = seen.map(({ id }) => id);
  const current = new Map((await currentVersions(writer.sql, writer.project.id, ids)).map((row) => [row.id, row]));
  const changed = seen.find(({ id, version }) => current.get(id)?.version !== version);
  if (changed) throw refuse(`${changed.id} has changed`);

  const priorDecisions = await PriorDecisions.about(writer.sql, writer.project.id, seen);
  const proposalIds = [];
  for (const step of steps) {
    const { action, reason, pair } = step;
    const memories = step.memories.map(({ id }) => current.get(id)!);
    if (!priorDecisions.allow({ ...step, memories }))
      throw refuse(`Somebody has decided about ${memories.map(({ id }) => id).join(' and ')}`);
    const evidence = memories.map(({ id, summary }) => ({ memoryId: id, quote: summary }));
    proposalIds.push((await enact(writer, { action, reason, evidence, pair }, note)).id);
  }
  return proposalIds;
}
