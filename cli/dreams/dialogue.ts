import type { Dream, DreamEstimate, DreamReceipt } from '#contracts';
import type { Client } from '#contracts/client';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { SLUG_PATTERN, USER_MODEL } from '#contracts/project-reference';
import type { Dialogue } from '../slash/slash.ts';
import { renderDream, renderEstimate, renderReceipt } from './render.ts';

export interface ProjectClient {
  client: Client;
  project: string;
}

/** The estimate is sent as a limit, so that no more is spent than the user was told. */
export function plan({ client, project }: ProjectClient, { mostTokens }: DreamEstimate, llm: boolean): Promise<Dream> {
  return client.planDream({ project, llm, mostTokens });
}

export function howToDecide(id: string, project: string): string {
  return `To apply it: memory dream confirm ${id}${optionFor(project)}`;
}

export function describeReceipt(receipt: DreamReceipt, project: string): string {
  const undo = `\nTo take it back: memory proposals undo ${receipt.proposalIds.toReversed().join(' ')}${optionFor(project)}`;
  return renderReceipt(receipt) + (receipt.proposalIds.length > 0 ? undo : '');
}

/** A project that is named by its remote needs no option, since the checkout implies it. */
const optionFor = (project: string): string =>
  project === USER_MODEL ? ' --user' : SLUG_PATTERN.test(project) ? ` --project ${project}` : '';

export async function decide(
  { client, project }: ProjectClient,
  id: string,
  decision: 'confirm' | 'dismiss',
): Promise<DreamReceipt> {
  return client[`${decision}Dream`]({ project, id }).catch((error: unknown) => {
    if (!hasCode(error, 'unavailable')) throw error;
    throw new ProblemError(
      'unavailable',
      `${messageOf(error)} The decision may have arrived. Repeating it is safe: memory dream ${decision} ${id}${optionFor(project)}`,
    );
  });
}

/** Asks until the user types an answer or its first letter. Returns undefined if the input ends. */
export async function choose<Answer extends string>(
  dialogue: Dialogue,
  question: string,
  answers: Answer[],
  onEnter?: Answer,
): Promise<Answer | undefined> {
  const offered = answers.map((answer) => (answer === onEnter ? answer.toUpperCase() : answer)).join('/');
  for (;;) {
    const typed = (await dialogue.ask(`${question} [${offered}]`))?.trim().toLowerCase();
    const answer = typed === '' ? onEnter : answers.find((word) => word === typed || word[0] === typed);
    if (answer || typed === undefined) return answer;
  }
}

/**
 * Leads the user from the cost estimate to the receipt. If `llm` is given, it does not ask whether to use the model.
 */
export async function dreamWith(dialogue: Dialogue, place: ProjectClient, llm?: boolean): Promise<void> {
  const estimate = await place.client.estimateDream({ project: place.project });
  dialogue.say(renderEstimate(estimate));
  if (estimate.activeMemories === 0) return;
  if (llm === undefined && estimate.mostTokens > 0) {
    const answer = await choose(
      dialogue,
      'Send them? With no, the pair finder plans alone.',
      ['yes', 'no', 'cancel'],
      'no',
    );
    if (!answer || answer === 'cancel') return dialogue.say('Nothing was sent.');
    llm = answer === 'yes';
  }
  if (llm) dialogue.say('Dreaming…');
  const dream = await plan(place, estimate, !!llm);
  dialogue.say(`\n${renderDream(dream)}\n`);
  if (dream.status === 'empty') return;
  const answer = await choose(dialogue, 'Apply the whole plan?', ['yes', 'no', 'later']);
  if (!answer || answer === 'later') return dialogue.say(howToDecide(dream.id, estimate.project));
  const receipt = await decide(
    { ...place, project: estimate.project },
    dream.id,
    answer === 'yes' ? 'confirm' : 'dismiss',
  );
  dialogue.say(describeReceipt(receipt, estimate.project));
}
