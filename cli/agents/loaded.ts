import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import type { Memory } from '#contracts';
import { FACT_TAG } from '#contracts/vocabulary';
import { ADAPTERS, isAgentName } from '../adapters/index.ts';

/** Leaves out memories copied from a file that the agent loads by itself. `root` is the agent's worktree. */
export function notLoadedBy<Told extends Memory>(
  agent: string | undefined,
  root: string | undefined,
  memories: Told[],
): Told[] {
  if (!isAgentName(agent)) return memories;
  return memories.filter(({ externalId, tags, sources: [{ path = '' } = {}], change }) => {
    // An edited memory is kept, since it says something that the file does not.
    const isCopy = (externalId?.startsWith('doc:') || tags.includes(FACT_TAG)) && change !== 'edited';
    return (
      !isCopy || !(ADAPTERS[agent].loads.test(path) || (agent === 'claude' && !!root && isImportedByClaude(root, path)))
    );
  });
}

/** Teams commonly keep one file for all agents, which `CLAUDE.md` imports or is a link to. */
function isImportedByClaude(root: string, path: string): boolean {
  const own = join(root, 'CLAUDE.md');
  try {
    const imports = readFileSync(own, 'utf8').split(/\s/);
    return (
      imports.includes(`@${path}`) ||
      imports.includes(`@./${path}`) ||
      realpathSync(own) === realpathSync(join(root, path))
    );
  } catch {
    // CLAUDE.md or the other file does not exist.
    return false;
  }
}
