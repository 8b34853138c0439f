import { resolve } from 'node:path';
import { publishedBranchOf } from '#checkout/anchors/default-branch';
import { Checkout } from '#checkout/anchors/trees';
import type { SkippedFile } from '#checkout/document-files';
import { documentKey } from '#checkout/documents';
import { rootOf } from '#checkout/git';
import { newerDocuments } from '#checkout/history/newer-documents';
import { Ingestion, type IngestCallbacks } from '#checkout/history/store';
import { remoteOf } from '#checkout/identity';
import type { Client } from '#contracts/client';
import { listed } from '#contracts/text';
import { usageError } from '../exit-codes.ts';
import { clearProgress, note, progressBar, warn } from '../render/notes.ts';
import { counted, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { waitForIndexing } from './indexing.ts';
import { readPath, type IngestInput } from './reading.ts';

export interface IngestOptions {
  commits: number;
  exclude: string[];
  wait: boolean;
  dryRun?: boolean;
}

export const SHOWN_PROGRESS: IngestCallbacks = {
  onProgress: (what, done, total) => progressBar(`Storing ${what}`, done, total),
  onLeftOut: (what, reason) => warn(oneLine(`${what} was left out: ${reason}`)),
};

export async function ingest(
  session: Session,
  paths: string[],
  { commits, exclude, wait, dryRun }: IngestOptions,
): Promise<void> {
  if (exclude.includes('')) throw usageError('--exclude needs a path or a pattern.');
  // The checkout's name is settled first, since every externalId contains it.
  if (!dryRun) await session.project();
  const readings = [];
  for (const path of paths.length > 0 ? paths : [(await rootOf(process.cwd())) ?? '.'])
    readings.push(await readPath(resolve(path), exclude, commits));
  const found = {
    files: readings.reduce((sum, { files }) => sum + files, 0),
    sections: readings.reduce((sum, { sections }) => sum + sections.length, 0),
    commits: readings.reduce((sum, { commits }) => sum + commits.filter(({ memory }) => memory).length, 0),
  };
  const summary = `${counted(found.sections, 'section')} of ${counted(found.files, 'file')} and ${counted(found.commits, 'commit message')}`;
  clearProgress();
  const passedOver = readings.flatMap((reading) => reading.passedOver);
  const conclude = (result: object, text: string): void => {
    session.print({ ...result, ...(passedOver.length > 0 && { passedOver }) }, () => text);
    if (passedOver.length > 0) note(describePassedOver(passedOver));
  };
  if (dryRun) return conclude({ ...found, dryRun }, `Would ingest ${summary}.`);

  const { client, project } = await session.open();
  const ingestion = new Ingestion(client, project, SHOWN_PROGRESS);
  for (const reading of readings) await store(reading, ingestion, client, project);
  const { counts, redactions } = ingestion;
  if (wait) await waitForIndexing(client, project);
  clearProgress();
  const slug = (await client.projectStatus({ project })).project;
  const here = await remoteOf(process.cwd());
  if (
    !session.namedProject() &&
    readings.some(({ repository, commits }) => commits.length > 0 && repository.remote !== here)
  ) {
    warn(
      `That repository went into this folder's project, ${slug}. For its own project, run "memory ingest" inside it.`,
    );
  }
  const outcomes = Object.entries(counts)
    .filter(([outcome, count]) => count > 0 || outcome === 'added')
    .map(([outcome, count]) => `${count} ${outcome === 'unchanged' ? 'already there' : outcome}`);
  conclude(
    { project: slug, ...found, ...counts, ...(redactions > 0 && { redactions }) },
    `Ingested ${summary} into ${slug}: ${outcomes.join(', ')}.`,
  );
}

function describePassedOver(files: SkippedFile[]): string {
  const lines = [...new Set(files.map(({ reason }) => reason))].map((reason) => {
    const paths = files.filter((file) => file.reason === reason).map(({ path }) => path);
    return `  ${oneLine(`${listed(paths, { most: 5 })}: ${reason}`)}`;
  });
  return [`Passed over ${counted(files.length, 'file')}:`, ...lines].join('\n');
}

async function store(reading: IngestInput, ingestion: Ingestion, client: Client, project: string): Promise<void> {
  const { repository, commits, prefixes, unread } = reading;
  const { root, remote, isGit, head } = repository;
  const checkout = new Checkout(root, isGit);
  try {
    const { documents } = await client.ingestedDocuments({ project, repository: remote });
    const newer = [...(head ? await newerDocuments(checkout, head, documents) : [])];
    if (newer.length > 0)
      warn(
        oneLine(
          `The memory has a later state of ${listed(newer)} than this checkout, and keeps it. Pull, then ingest again.`,
        ),
      );
    const sections = reading.sections.filter(({ sources }) => !newer.includes(sources?.[0]?.path ?? ''));
    await ingestion.storeSections(sections);

    const branch = await publishedBranchOf(checkout);
    const unmerged =
      branch && head
        ? await checkout.list('rev-list', head, `^${branch.commit}`, '--')
        : commits.map(({ record }) => record.commit);
    await ingestion.storeCommits(repository, commits, { unmerged: new Set(unmerged) });

    const keep = sections.flatMap(({ externalId }) => externalId ?? []);
    const keepPrefixes = [...unread, ...newer.map((path) => `${documentKey(repository, path)}#`)];
    for (const prefix of prefixes) await ingestion.retire({ prefix, keep, keepPrefixes, commit: head });
  } finally {
    checkout.close();
  }
}
