import { randomBytes } from 'node:crypto';
import { hasCode, messageOf, ProblemError, type ImportRecord } from '#contracts';
import type { Client } from '#contracts/client';
import { usageError } from '../exit-codes.ts';
import { progress, warn } from '../render/notes.ts';
import { oneLine } from '../render/terminal.ts';
import { inBatches } from '#contracts/batches';

/** The right is checked first, since a lesser token could create the project and then be unable to delete it. */
export async function requireRightToDeleteProjects(client: Client): Promise<void> {
  const { kind, globalRole } = await client.whoAmI({});
  if (kind === 'person' && globalRole === 'admin') return;
  throw new ProblemError(
    'forbidden',
    "A suite's own memories load into a throw-away project, and only a person who is admin in all projects can remove one. " +
      'Run it on an embedded server, or import the memories into a project of yours and add --skip-seed.',
  );
}

/** Loads the memories into a temporary project, and deletes it even if the work fails. */
export async function inTemporaryProject<Result>(
  client: Client,
  records: ImportRecord[],
  signal: AbortSignal,
  work: (project: string) => Promise<Result>,
): Promise<Result> {
  await requireRightToDeleteProjects(client);
  const project = `eval-${randomBytes(6).toString('hex')}`;
  try {
    let loaded = 0;
    for await (const memories of inBatches(records)) {
      signal.throwIfAborted();
      const [refused] = (await client.importMemories({ project, memories })).errors;
      if (refused)
        throw usageError(`The suite's memory ${loaded + refused.index + 1} was refused: ${refused.error.detail}`);
      progress(`Loaded ${(loaded += memories.length)} of ${records.length} memories`);
    }
    return await work(project);
  } finally {
    await client.deleteProject({ project, confirm: project }).catch((error: unknown) => {
      if (!hasCode(error, 'not_found'))
        warn(
          `A throw-away project is left over; run "memory projects delete ${project}". ${oneLine(messageOf(error))}`,
        );
    });
  }
}
