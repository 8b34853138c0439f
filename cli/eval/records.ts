import type { Client } from '#contracts/client';
import { messageOf } from '#contracts/errors';
import { warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { describeRecords } from './render.ts';

export interface ListOptions {
  suite?: string;
  limit: number;
}

/** A failure to save on the server is only a warning, since the file holds the result. */
export async function saveOnServer(
  session: Session,
  what: string,
  save: (client: Client, project: string) => Promise<unknown>,
): Promise<boolean> {
  try {
    const { client, project } = await session.open();
    await save(client, project);
    return true;
  } catch (error) {
    warn(`The ${what} is in its file, but was not kept on the server: ${oneLine(messageOf(error))}`);
    return false;
  }
}

export async function list(session: Session, { suite, limit }: ListOptions): Promise<void> {
  const { client, project } = await session.open();
  const [{ runs }, { comparisons }] = await Promise.all([
    client.listEvalRuns({ project, suite, limit }),
    client.listEvalComparisons({ project, suite, limit }),
  ]);
  session.print({ runs, comparisons }, () => describeRecords(runs, comparisons));
}
