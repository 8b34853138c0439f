import { resolve } from 'node:path';
import { rootOf } from '#checkout/git';
import { remoteOf } from '#checkout/identity';
import { usageError } from '../exit-codes.ts';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { counted, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { inBatches } from './batches.ts';
import { waitForIndexing } from './indexing.ts';
import { readPath } from './reading.ts';

export interface IngestOptions {
  commits: number;
  exclude: string[];
  wait: boolean;
  dryRun?: boolean;
}

export async function ingest(
  session: Session,
  paths: string[],
  { commits, exclude, wait, dryRun }: IngestOptions,
): Promise<void> {
  if (exclude.includes('')) throw usageError('--exclude needs a path or a pattern.');
  const readings = [];
  for (const path of paths.length > 0 ? paths : [(await rootOf(process.cwd())) ?? '.'])
    readings.push(await readPath(resolve(path), exclude, commits));
  const sections = readings.flatMap((reading) => reading.sections);
  const all = [...sections, ...readings.flatMap((reading) => reading.commits)];
  const found = {
    files: readings.reduce((sum, { files }) => sum + files, 0),
    sections: sections.length,
    commits: all.length - sections.length,
  };
  const summary = `${counted(found.sections, 'section')} of ${counted(found.files, 'file')} and ${counted(found.commits, 'commit message')}`;
  clearProgress();
  if (dryRun) return session.print({ ...found, dryRun }, () => `Would ingest ${summary}.`);

  const { client, project } = await session.open();
  const counts = { added: 0, updated: 0, unchanged: 0, retired: 0, refused: 0 };
  let sent = 0;
  for await (const memories of inBatches(all)) {
    const reply = await client.ingestMemories({ project, memories });
    for (const outcome of ['added', 'updated', 'unchanged'] as const) counts[outcome] += reply[outcome];
    for (const { index, error } of reply.errors)
      warn(oneLine(`${memories[index]?.externalId} was left out: ${error.detail}`));
    counts.refused += reply.errors.length;
    progress(`Storing: ${(sent += memories.length)} of ${all.length}`);
  }
  for (const { prefixes, sections: kept, unread } of readings) {
    const keep = kept.flatMap(({ externalId }) => externalId ?? []);
    for (const prefix of prefixes) {
      counts.retired += (
        await client.ingestMemories({ project, memories: [], retire: { prefix, keep, keepPrefixes: unread } })
      ).retired;
    }
  }
  if (wait) await waitForIndexing(client, project);
  clearProgress();
  const slug = (await client.projectStatus({ project })).project;
  const here = await remoteOf(process.cwd());
  if (!session.namedProject() && readings.some(({ remote, commits }) => commits.length > 0 && remote !== here)) {
    warn(
      `That repository went into this folder's project, ${slug}. For its own project, run "memory ingest" inside it.`,
    );
  }
  const outcomes = Object.entries(counts)
    .filter(([outcome, count]) => count > 0 || outcome === 'added')
    .map(([outcome, count]) => `${count} ${outcome === 'unchanged' ? 'already there' : outcome}`);
  session.print(
    { project: slug, ...found, ...counts },
    () => `Ingested ${summary} into ${slug}: ${outcomes.join(', ')}.`,
  );
}
