import { withProjectCheckout } from '../anchors/site.ts';
import { Codebase } from '../codebase.ts';
import { Ingestion, type HistoryClient } from '../history/store.ts';
import { factKey, memoryOfFact, readFileFacts } from './read-files.ts';

/** The kinds of fact that a briefing gives, and how many files of each kind. The outermost come first. */
const BRIEFED = { commands: 4, ci: 1, rules: 3 };

/** Stores the commands and rules that a repository states at a commit. Gives how many memories hold them. */
export function ingestFacts(folder: string, commit: string, client: HistoryClient, project: string): Promise<number> {
  return withProjectCheckout(folder, client, project, async ({ checkout, repository }) => {
    const code = await Codebase.open(checkout.root, repository, commit);
    if (!code) return 0;
    try {
      const { facts, unreadable } = await readFileFacts(code, await code.paths());
      const ingestion = new Ingestion(client, project);
      const memories = [];
      for (const [kind, most] of Object.entries(BRIEFED))
        for (const fact of facts.filter(({ key }) => key.startsWith(`${kind}:`)).slice(0, most))
          memories.push(await memoryOfFact(code, fact));
      await ingestion.storeSections(memories);
      const unread = Object.keys(BRIEFED).flatMap((kind) => unreadable.map(({ path }) => `${kind}:${path}`));
      const keep = [...facts.map(({ key }) => key), ...unread].map((key) => factKey(repository, key));
      await ingestion.retire({ prefix: factKey(repository, ''), keep });
      return memories.length;
    } finally {
      code.close();
    }
  });
}
