import { isOutage, messageOf } from '#contracts/errors';
import { choose } from '../dreams/dialogue.ts';
import { plain, styled } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import type { Dialogue } from '../slash/slash.ts';
import { onTerminal } from '../terminal-dialogue.ts';
import { pendingReviewItems, type ReviewItem } from './items.ts';

export async function review(session: Session): Promise<void> {
  session.refuseInRepl('"memory review"');
  const { client, project } = await session.open();
  const items = await pendingReviewItems(client, project);
  if (session.wantsJson() || items.length === 0)
    return session.print({ waiting: items.map(({ kind, id }) => ({ kind, id })) }, () => 'Nothing waits for you.');
  await onTerminal((dialogue) => walk(dialogue, items));
}

async function walk(dialogue: Dialogue, items: ReviewItem[]): Promise<void> {
  let decided = 0;
  for (const [index, item] of items.entries()) {
    dialogue.say(`\n${styled('bold', `${index + 1} of ${items.length}: ${item.kind}`)}\n${await item.show()}\n`);
    const answer = await choose(dialogue, 'What now?', [...Object.keys(item.answers), 'skip', 'quit'], 'skip');
    if (!answer || answer === 'quit') break;
    if (answer === 'skip') continue;
    try {
      dialogue.say(await item.answers[answer]!());
      decided++;
    } catch (error) {
      if (isOutage(error)) throw error;
      // Somebody else may have edited or decided the item meanwhile.
      dialogue.say(plain(`Not done: ${messageOf(error)}`));
    }
  }
  dialogue.say(`\nDecided ${decided} of ${items.length}.`);
}
