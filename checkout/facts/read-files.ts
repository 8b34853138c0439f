import { posix } from 'node:path';
import type { Source } from '#contracts';
import { messageOf } from '#contracts/errors';
import { LIMITS } from '#contracts/limits';
import { FACT_TAG } from '#contracts/vocabulary';
import type { Codebase } from '../codebase.ts';
import { isInstructions } from '../instructions.ts';
import { isDocument, isExample, isGenerated, isTest } from '../paths.ts';
import { shortLine, type Fact, type RepositoryFile } from './fact.ts';
import { ciFacts, instructionFacts, isCiFile, manifestFacts } from './file-facts.ts';
import { MANIFESTS } from './manifests.ts';

const LARGEST_FILE = 256 * 1024;
const MAX_FILES_OF_A_KIND = 40;

export interface FileFacts {
  facts: Fact[];
  /** The memories of these files are left alone, since their facts may still hold. */
  unreadable: { path: string; reason: string }[];
}

/** What a repository's manifests, CI files and instructions say. */
export async function readFileFacts(code: Pick<Codebase, 'text' | 'files'>, paths: string[]): Promise<FileFacts> {
  const known = new Set(paths);
  const own = paths
    .filter((path) => !isTest(path) && !isExample(path) && !isGenerated(path))
    .sort((a, b) => a.split('/').length - b.split('/').length);
  const readers: [string[], (file: RepositoryFile) => Fact[]][] = [
    [outermostManifests(own), manifestFacts],
    [paths.filter(isCiFile), ciFacts],
    [own.filter(isInstructions), instructionFacts],
  ];
  const facts: Fact[] = [];
  const unreadable = [];
  for (const [files, read] of readers) {
    for (const path of files.slice(0, MAX_FILES_OF_A_KIND)) {
      try {
        const text = await code.text(path);
        if (text === null || text.length > LARGEST_FILE) throw new Error(await whyUnread(code, path));
        if (/^<{7} /m.test(text)) throw new Error('it holds a merge conflict');
        facts.push(...read({ path, text: text.replace(/\r\n?/g, '\n'), paths: known }));
      } catch (error) {
        unreadable.push({ path, reason: shortLine(messageOf(error).split('\n')[0]!) });
      }
    }
  }
  return { facts, unreadable };
}

async function whyUnread(code: Pick<Codebase, 'files'>, path: string): Promise<string> {
  const bytes = (await code.files()).find((file) => file.path === path)?.bytes ?? 0;
  return bytes > LARGEST_FILE ? 'it is larger than 256 KB' : 'it is not UTF-8 text';
}

export const factKey = (remote: string, key: string): string => `pack:${remote}:${key}`;

/** The memory that states a fact, anchored to where the repository says it. */
export async function memoryOfFact(code: Codebase, { key, type, text, summary, places }: Fact) {
  const sources: Source[] = [];
  for (const place of places.slice(0, LIMITS.sources)) {
    const source = await code.anchor(place);
    if (source) sources.push(source);
  }
  if (sources.length === 0) sources.push({ kind: 'commit', commit: code.commit, repository: code.remote });
  return {
    text,
    summary: shortLine(summary, 400),
    type,
    sources,
    tags: [FACT_TAG],
    importance: 4,
    externalId: factKey(code.remote, key),
  };
}

/** A manifest below another of its kind belongs to a workspace, whose root has the commands. */
function outermostManifests(paths: string[]): string[] {
  const manifests = paths.filter(
    (path) =>
      MANIFESTS.has(posix.basename(path).toLowerCase()) &&
      !isDocument(path) &&
      path.split('/').length <= 3 &&
      !path.startsWith('.'),
  );
  const all = new Set(manifests);
  return manifests.filter((path) => {
    const [name, ...folders] = path.split('/').reverse();
    return folders.length === 0 || !(all.has(name!) || (folders.length === 2 && all.has(`${folders[1]}/${name}`)));
  });
}
