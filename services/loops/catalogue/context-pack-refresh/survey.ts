import { posix } from 'node:path';
import { isInstructions } from '#checkout/instructions';
import { messageOf } from '#contracts';
import type { Codebase } from '../../repositories/codebase.ts';
import { isDocument, isExample, isGenerated, isTest } from '../paths.ts';
import { shortLine, type Fact, type Reading } from './fact.ts';
import { ciFacts, instructionFacts, isCiFile, manifestFacts, styleFacts } from './file-facts.ts';
import { habitFacts } from './habits.ts';
import { layoutFacts } from './layout.ts';
import { MANIFESTS } from './manifests.ts';

const LARGEST_FILE = 256 * 1024;
const MOST_FILES_OF_A_KIND = 40;
const COMMITS = 100;

export interface Survey {
  paths: string[];
  facts: Fact[];
  /** What these files said before is not taken to be gone. */
  unreadable: { path: string; reason: string }[];
}

export async function survey(code: Pick<Codebase, 'files' | 'text' | 'log' | 'remote'>): Promise<Survey> {
  const listing = await code.files();
  const paths = listing.map(({ path }) => path);
  const known = new Set(paths);
  const own = paths
    .filter((path) => !isTest(path) && !isExample(path) && !isGenerated(path))
    .sort((a, b) => a.split('/').length - b.split('/').length);
  const readers: [string[], (file: Reading) => Fact[]][] = [
    [outermostManifests(own), manifestFacts],
    [paths.filter(isCiFile), ciFacts],
    [own.filter(isInstructions), instructionFacts],
  ];
  const facts: Fact[] = [];
  const unreadable = [];
  for (const [files, read] of readers) {
    for (const path of files.slice(0, MOST_FILES_OF_A_KIND)) {
      try {
        const text = await code.text(path);
        if (text === null || text.length > LARGEST_FILE) throw new Error('it is not UTF-8 text, or over 256 KB');
        if (/^<{7} /m.test(text)) throw new Error('it holds a merge conflict');
        facts.push(...read({ path, text: text.replace(/\r\n?/g, '\n'), paths: known }));
      } catch (error) {
        unreadable.push({ path, reason: shortLine(messageOf(error).split('\n')[0]!) });
      }
    }
  }
  facts.push(...styleFacts(paths), ...(await layoutFacts(code, paths)));
  facts.push(...habitFacts(listing, await code.log({ limit: COMMITS })));
  return { paths, facts, unreadable };
}

/** One below another of its kind belongs to a workspace, whose root has the commands. */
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
