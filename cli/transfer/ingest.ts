import { existsSync, statSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import picomatch from 'picomatch';
import { commitKey, readCommits } from '#checkout/commits';
import { documentKey, listDocuments, readDocument, type Repository } from '#checkout/documents';
import { pathFrom } from '#checkout/file-source';
import { headOf, rootOf } from '#checkout/git';
import { localRemote, remoteByPath, remoteOf } from '#checkout/identity';
import type { MemoryInput } from '#contracts';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { usageError } from '../exit-codes.ts';
import { clearProgress, progress, warn } from '../render/notes.ts';
import { counted, oneLine } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { inBatches } from './batches.ts';
import { waitForIndexing } from './indexing.ts';

export interface IngestOptions {
  commits: number;
  exclude: string[];
  wait: boolean;
  dryRun?: boolean;
}

interface Reading {
  remote: string;
  files: number;
  sections: MemoryInput[];
  commits: MemoryInput[];
  /** Memories under these keys that were not read again have lost their source. */
  prefixes: string[];
  /** The keys of files that exist but were not read, whose sections stay as they are. */
  unread: string[];
}

export async function ingest(
  session: Session,
  paths: string[],
  { commits, exclude, wait, dryRun }: IngestOptions,
): Promise<void> {
  if (exclude.includes('')) throw usageError('--exclude needs a path or a pattern.');
  const readings = [];
  for (const path of paths.length > 0 ? paths : [(await rootOf(process.cwd())) ?? '.'])
    readings.push(await read(resolve(path), exclude, commits));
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

async function read(path: string, exclude: string[], commitLimit: number): Promise<Reading> {
  if (!existsSync(path)) throw new ProblemError('not_found', `There is no file or folder ${path}.`);
  const isFile = statSync(path).isFile();
  const repository = await repositoryAround(path, isFile ? dirname(path) : path);
  const within = pathFrom(repository.root, path) ?? '';
  const { wanted, passedOver } = await listDocuments(repository, within);
  if (isFile && wanted.length === 0)
    throw usageError(`${path} is not Markdown or reStructuredText, or git ignores it. For JSON, use "memory import".`);
  const isExcluded = picomatch(
    exclude.flatMap((pattern) => [pattern, `${pattern.replace(/\/$/, '')}/**`]),
    { dot: true },
  );
  const files = wanted.filter((file) => !isExcluded(file));
  const keyOf = (file: string): string => `${documentKey(repository, file)}#`;
  const reading: Reading = {
    remote: repository.remote,
    files: files.length,
    sections: [],
    commits: [],
    unread: [...passedOver, ...wanted.filter((file) => isExcluded(file))].map(keyOf),
    prefixes: [
      isFile ? keyOf(within) : documentKey(repository, within && `${within}/`),
      ...(within ? [] : await formerKeys(repository)),
    ],
  };
  for (const [index, file] of files.entries()) {
    progress(`Reading: ${index + 1} of ${files.length} files`);
    try {
      for (const section of await readDocument(repository, file)) reading.sections.push(section);
    } catch (error) {
      warn(
        oneLine(
          `${file} was left out: ${hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA') ? 'it is not UTF-8 text; save it as UTF-8' : messageOf(error)}.`,
        ),
      );
      reading.unread.push(keyOf(file));
    }
  }
  if (repository.isGit && !isFile) reading.commits = await readCommits(repository, within, commitLimit);
  return reading;
}

/** Outside git the working folder serves as the root, so that a file has one key whether it or its folder is named. */
async function repositoryAround(path: string, folder: string): Promise<Repository> {
  const gitRoot = await rootOf(folder);
  const root = gitRoot ?? (pathFrom(process.cwd(), path) === null ? folder : process.cwd());
  const head = (await headOf(root)) ?? undefined;
  return { root, head, isGit: !!gitRoot, remote: (gitRoot && (await remoteOf(gitRoot))) ?? localRemote(root) };
}

/** What was ingested before the repository had a remote is now ingested again under it, and must not stay twice. */
async function formerKeys(repository: Repository): Promise<string[]> {
  const remote = repository.isGit ? await remoteByPath(repository.root) : repository.remote;
  return remote === repository.remote ? [] : [documentKey({ ...repository, remote }, ''), commitKey(remote)];
}
