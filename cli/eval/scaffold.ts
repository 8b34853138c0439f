import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ProblemError, type Activity } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { activeMemories } from '#engine/run/conditions';
import { draftItems, suiteFiles } from '#engine/suite/scaffold';
import { SUITE_FILES } from '#engine/suite/suite';
import { writeText } from '#engine/user-files';
import { clearProgress, note, progress } from '../render/notes.ts';
import { counted, memories as countedMemories, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export interface ScaffoldOptions {
  out: string;
  limit: number;
  dryRun?: boolean;
}

/** This many logged queries are enough to show what is asked often. */
const MAX_QUERIES = 5000;

export async function scaffold(session: Session, { out, limit, dryRun = false }: ScaffoldOptions): Promise<void> {
  const taken = Object.values(SUITE_FILES).find((name) => existsSync(join(out, name)));
  if (taken) throw new ProblemError('conflict', `${join(out, taken)} exists already. Give --out another folder.`);
  const { client, project } = await session.open();
  const { project: slug } = await client.projectStatus({ project });
  const memories = await activeMemories(client, project, (count) => progress(`Read ${countedMemories(count)}`));
  const items = draftItems(memories, await loggedQueries(client, project), limit);
  clearProgress();
  if (items.length === 0)
    throw new ProblemError(
      'not_found',
      `Project ${slug} has no memories to ask about. Add some, or name another with --project.`,
    );

  if (!dryRun)
    for (const [name, text] of Object.entries(suiteFiles(slug, items, memories)))
      await writeText(join(out, name), text);
  session.print({ dry_run: dryRun, folder: out, memories: memories.length, items }, () =>
    table(
      ['item', 'question', 'expects'],
      items.map(({ id, question, claim }) => [id, question, claim]),
    ),
  );
  const content = `${counted(items.length, 'draft item')} and a copy of ${countedMemories(memories.length)}`;
  note(
    `${dryRun ? 'Would write' : 'Wrote'} ${content} to ${oneLine(out)}. Check the labels before you trust a result.`,
  );
}

async function loggedQueries(client: Client, project: string): Promise<Activity[]> {
  const logged: Activity[] = [];
  for await (const { activity } of pages((cursor) => client.listActivity({ project, cursor, limit: 1000 }))) {
    logged.push(...activity.filter(({ query }) => query));
    progress(`Read ${counted(logged.length, 'logged query', 'logged queries')}`);
    if (logged.length >= MAX_QUERIES) break;
  }
  return logged;
}
