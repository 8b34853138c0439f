import type { ProposalAction } from './schemas/proposal.ts';

/** Replaces the action's text, and drops the summary that was written for the old one. */
export function reworded(action: ProposalAction, text: string): ProposalAction {
  if (action.type === 'add') return { ...action, memory: { ...action.memory, text, summary: undefined } };
  if (action.type === 'update') return { ...action, changes: { ...action.changes, text, summary: undefined } };
  return action.type === 'merge' ? { ...action, text } : action;
}

/** Returns the text that the action would store, if any. */
export function proposedText(action: ProposalAction): string | undefined {
  if (action.type === 'add') return action.memory.text;
  if (action.type === 'update') return action.changes.text;
  return action.type === 'merge' ? action.text : undefined;
}
