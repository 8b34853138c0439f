import { existsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import picomatch from 'picomatch';
import { listDocuments, looksLikeDocument, type SkippedFile } from '#checkout/document-files';
import { documentKey, NotADocumentError, readDocument, type Repository } from '#checkout/documents';
import { pathFrom } from '#checkout/file-source';
import { headOf, rootOf } from '#checkout/git';
import { commitKey, readCommits, type Commit } from '#checkout/history/commits';
import { localRemote, remoteByPath, remoteOf } from '#checkout/identity';
import { isPersonal } from '#checkout/instructions';
import type { MemoryInput } from '#contracts';
import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { usageError } from '../exit-codes.ts';
import { progress } from '../render/notes.ts';

export interface IngestInput {
  repository: Repository;
  files: number;
  sections: MemoryInput[];
  commits: Commit[];
  /** A stored memory under one of these prefixes is retired if it was not read again. */
  prefixes: string[];
  /** The prefixes of files that exist but were not read. Their sections are not retired. */
  unread: string[];
  passedOver: SkippedFile[];
}

/** Reads the documents and commit messages at or under a path. */
export async function readPath(path: string, exclude: string[], commitLimit: number): Promise<IngestInput> {
  if (!existsSync(path)) throw new ProblemError('not_found', `There is no file or folder ${path}. Check the path.`);
  const isFile = statSync(path).isFile();
  const repository = await repositoryAround(path, isFile ? dirname(path) : path);
  const within = pathFrom(repository.root, path) ?? '';
  const { wanted, passedOver } = await listDocuments(repository, within);
  if (isFile && wanted.length === 0) throw usageError(whyNotIngested(path, repository, passedOver[0]));
  const isExcluded = picomatch(
    exclude.flatMap((pattern) => [pattern, `${pattern.replace(/\/$/, '')}/**`]),
    { dot: true },
  );
  const files = wanted.filter((file) => !isExcluded(file));
  const keyOf = (file: string): string => `${documentKey(repository, file)}#`;
  for (const path of wanted.filter((file) => isExcluded(file))) passedOver.push({ path, reason: 'named by --exclude' });
  const reading: IngestInput = {
    repository,
    files: files.length,
    sections: [],
    commits: [],
    unread: passedOver.filter(({ path }) => !isPersonal(path)).map(({ path }) => keyOf(path)),
    passedOver,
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
      const isUndecodable = hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA');
      passedOver.push({ path: file, reason: isUndecodable ? 'not UTF-8 text; save it as UTF-8' : messageOf(error) });
      reading.files--;
      if (!(error instanceof NotADocumentError)) reading.unread.push(keyOf(file));
    }
  }
  if (repository.isGit && repository.head && !isFile)
    reading.commits = await readCommits(repository, { range: [repository.head], within, limit: commitLimit });
  return reading;
}

function whyNotIngested(path: string, { isGit }: Repository, skipped: SkippedFile | undefined): string {
  if (skipped)
    return `${path} is not ingested, since it is ${skipped.reason}. To store a part of it, use "memory add".`;
  if (!looksLikeDocument(path))
    return `${path} is not a document: only Markdown, reStructuredText, AsciiDoc, plain text and rules files are ingested. For JSON and CSV, use "memory import".`;
  return isGit
    ? `${path} is not ingested, since git ignores it. Track it with "git add --force", or store it with "memory import".`
    : `${path} is not ingested, since it lies in node_modules. Copy it to another folder, and name the copy.`;
}

/** Outside git the working folder serves as the root, so that a file has one key whether it or its folder is named. */
async function repositoryAround(path: string, folder: string): Promise<Repository> {
  const gitRoot = await rootOf(folder);
  const root = gitRoot ?? (pathFrom(process.cwd(), path) === null ? folder : process.cwd());
  const head = (await headOf(root)) ?? undefined;
  return { root, head, isGit: !!gitRoot, remote: (gitRoot && (await remoteOf(gitRoot))) ?? localRemote(root) };
}

/**
 * Returns the prefixes from before the repository had a remote, so that those memories are retired and not duplicated.
 */
async function formerKeys(repository: Repository): Promise<string[]> {
  const remote = repository.isGit ? await remoteByPath(repository.root) : repository.remote;
  return remote === repository.remote ? [] : [documentKey({ ...repository, remote }, ''), commitKey(remote)];
}
