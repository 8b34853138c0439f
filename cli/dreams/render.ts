import type { Dream, DreamEstimate, DreamReceipt, DreamStep } from '#contracts';
import { describeActor } from '#contracts/citation';
import { describeBytes } from '#contracts/limits';
import { USER_MODEL } from '#contracts/project-reference';
import { describeAction, describeFields } from '../render/proposal.ts';
import { counted, memories, minuteOf, oneLine, plain, styled } from '../render/terminal.ts';

export function renderEstimate(estimate: DreamEstimate): string {
  const { project, activeMemories, tooLong, bytes, model, mostTokens } = estimate;
  const store = project === USER_MODEL ? 'your user model' : `project ${project}`;
  if (activeMemories === 0) return `There are no memories in ${store}, so there is nothing to dream about.`;
  const goesOn =
    estimate.memories + tooLong < activeMemories
      ? ' Run "memory dream" again after it, and it goes on with the next ones.'
      : '';
  const scope = `This dream looks at ${estimate.memories} of ${memories(activeMemories)} in ${store}${tooLong ? `, and passes over ${tooLong} for length` : ''}.${goesOn}`;
  if (!model) return `${scope}\nNo language model is configured: nothing is sent, and the pair finder plans alone.`;
  if (mostTokens === 0) return `${scope}\nThat is too few to ask the model about, so nothing is sent.`;
  return `${scope}\nWith the model, their texts (${describeBytes(bytes)}) and dates go to ${oneLine(model)}, which may cost about ${mostTokens} tokens.`;
}

export function renderDream(dream: Dream): string {
  const { id, steps, examined, deferred, discarded, model, tokens } = dream;
  const maker = model
    ? `Made by the pair finder and ${oneLine(model)}, for ${counted(tokens, 'token')}.`
    : 'Made by the pair finder alone, without a model.';
  return [
    steps.length > 0
      ? `Plan ${styled('cyan', id)} has ${counted(steps.length, 'step')}, and expires at ${minuteOf(dream.expiresAt)}.`
      : `Nothing to change in the ${memories(examined)} that it looked at.`,
    maker,
    discarded > 0 && `Left out as unsafe: ${counted(discarded, 'suggestion')} of the model.`,
    deferred > 0 && `Left for the next dream: ${counted(deferred, 'step')}.`,
    ...steps.map(renderStep),
  ]
    .filter(Boolean)
    .join('\n');
}

/** Nothing is shortened, since the reviewer confirms the whole step. */
function renderStep({ kind, action, reason, memories: seen }: DreamStep, index: number): string {
  const indented = (text: string): string => plain(text).replaceAll('\n', '\n       ');
  const newText = action.type === 'merge' && action.text;
  return [
    `\n${index + 1}. ${styled('bold', kind.replace('_', ' '))}: ${oneLine(describeAction(newText ? { ...action, text: undefined } : action))}`,
    ...[reason, ...describeFields(action)].map((line) => `   ${styled('dim', oneLine(line))}`),
    ...seen.map(({ id, text }) => `   ${styled('cyan', oneLine(id))}  ${indented(text)}`),
    ...(newText ? [`   ${styled('green', 'new text:')}  ${indented(newText)}`] : []),
  ].join('\n');
}

export function renderReceipt({ dreamId, decision, decidedBy, retired, proposalIds }: DreamReceipt): string {
  const decided = `${dreamId} was ${decision} by ${oneLine(describeActor(decidedBy))}`;
  if (decision === 'dismissed') return `${decided}. Nothing has changed.`;
  return `${decided}: ${counted(proposalIds.length, 'step')} applied, ${memories(retired)} retired.`;
}
