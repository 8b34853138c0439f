import { describeActor } from '#contracts/citation';
import { ProblemError } from '#contracts/errors';
import { passOnModelKey } from '../commands/recall.ts';
import { note } from '../render/notes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { onTerminal } from '../terminal-dialogue.ts';
import { decide, describeReceipt, dreamWith, howToDecide, plan, type ProjectClient } from './dialogue.ts';
import { renderDream, renderEstimate } from './render.ts';

async function open(session: Session): Promise<ProjectClient> {
  const place = await session.open();
  const { available, reason = 'it is an older version. Upgrade it.' } =
    (await place.client.capabilities({})).features.dreams ?? {};
  if (!available) throw new ProblemError('unavailable', `This server does not offer dreams: ${reason}`);
  return place;
}

export async function makePlan(session: Session, llm?: boolean): Promise<void> {
  if (llm) await passOnModelKey(session);
  const place = await open(session);
  // The REPL owns the terminal's input, so there the dialogue is started with /dream.
  if (process.stdin.isTTY && process.stdout.isTTY && !session.wantsJson() && !session.inRepl)
    return onTerminal((dialogue) => dreamWith(dialogue, place, llm));
  const estimate = await place.client.estimateDream({ project: place.project });
  note(renderEstimate(estimate));
  if (!llm && estimate.mostTokens > 0) note('Without --llm, nothing is sent.');
  const dream = await plan(place, estimate, !!llm);
  session.print(dream, () => renderDream(dream));
  if (dream.status === 'pending') note(`\n${howToDecide(dream.id, estimate.project)}`);
}

export async function showEstimate(session: Session): Promise<void> {
  const { client, project } = await open(session);
  const estimate = await client.estimateDream({ project });
  session.print(estimate, () => renderEstimate(estimate));
}

export async function listPlans(session: Session): Promise<void> {
  const { client, project } = await open(session);
  const { dreams } = await client.listDreams({ project });
  const rows = dreams.map(({ id, status, createdAt, author }) => [
    id,
    status,
    minuteOf(createdAt),
    describeActor(author),
  ]);
  session.print({ dreams }, () => table(['id', 'status', 'made', 'by'], rows));
}

export async function showPlan(session: Session, id: string): Promise<void> {
  const { client, project } = await open(session);
  const dream = await client.getDream({ project, id });
  session.print(dream, () => (dream.receipt ? describeReceipt(dream.receipt, project) : renderDream(dream)));
}

export async function decidePlan(session: Session, id: string, decision: 'confirm' | 'dismiss'): Promise<void> {
  const place = await open(session);
  const receipt = await decide(place, id, decision);
  session.print(receipt, () => describeReceipt(receipt, place.project));
}
