import type { ProposalAction } from './schemas/proposal.ts';

/** A summary belongs to the text that it was written for, so it goes with it. */
export function reworded(action: ProposalAction, text: string): ProposalAction {
  if (action.type === 'add') return { ...action, memory: { ...action.memory, text, summary: undefined } };
  if (action.type === 'update') return { ...action, changes: { ...action.changes, text, summary: undefined } };
  return action.type === 'merge' ? { ...action, text } : action;
}
