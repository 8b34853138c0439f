import type { EvalCondition, Memory, SearchMode } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { grep } from './grep.ts';

export const BRIEFING_CHARACTERS = 2000;
export const SEARCH_MODE_OF: Partial<Record<EvalCondition, SearchMode>> = {
  lexical: 'lexical',
  semantic: 'semantic',
  'full-memory': 'hybrid',
};

const REFUSAL = 'The evidence is insufficient.';
/** This matches the most memories that the product's own answer quotes. */
const GREP_QUOTES = 3;

export interface Reply {
  text: string;
  cited: Memory[];
  refused: boolean;
}

/** What an agent can get from memory under one condition. */
export interface Recall {
  search(question: string, limit: number): Promise<{ memories: Memory[]; insufficient: boolean }>;
  /** Answers without a language model. */
  answer(question: string): Promise<Reply>;
  brief(task: string): Promise<{ text: string; memoryIds: string[] }>;
}

export async function recallUnder(
  condition: EvalCondition,
  project: string,
  connect: () => Promise<Client>,
  onWarning: (message: string) => void,
): Promise<Recall> {
  if (condition === 'no-memory') return notesFile([]);
  const mode = SEARCH_MODE_OF[condition];
  const client = await connect();
  return mode ? product(client, project, mode, onWarning) : notesFile(await activeMemories(client, project));
}

/** The oldest memory comes first. */
export async function activeMemories(
  client: Client,
  project: string,
  onPage?: (count: number) => void,
): Promise<Memory[]> {
  const memories: Memory[] = [];
  for await (const page of pages((cursor) => client.listMemories({ project, cursor, limit: 500 }))) {
    memories.push(...page.memories);
    onPage?.(memories.length);
  }
  return memories.reverse();
}

/** This baseline is what a team has without the product: the same notes in a file, and grep. */
function notesFile(notes: Memory[]): Recall {
  return {
    search(question, limit) {
      const memories = grep(notes, question).slice(0, limit);
      return Promise.resolve({ memories, insufficient: memories.length === 0 });
    },
    answer(question) {
      const cited = grep(notes, question, { onlyBest: true }).slice(0, GREP_QUOTES);
      const text = cited.map((note) => note.text).join('\n\n');
      return Promise.resolve({ text: text || REFUSAL, cited, refused: cited.length === 0 });
    },
    brief(task) {
      let room = BRIEFING_CHARACTERS;
      const fitting = grep(notes, task).filter(({ text }) => text.length < room && (room -= text.length + 1) >= 0);
      return Promise.resolve({
        text: fitting.map(({ text }) => text).join('\n'),
        memoryIds: fitting.map(({ id }) => id),
      });
    },
  };
}

function product(client: Client, project: string, mode: SearchMode, onWarning: (message: string) => void): Recall {
  const reportingWarnings = <Given extends { warnings: { message: string }[] }>(reply: Given): Given => {
    for (const { message } of reply.warnings) onWarning(message);
    return reply;
  };
  return {
    async search(query, limit) {
      const { results, insufficientEvidence } = reportingWarnings(await client.search({ project, query, mode, limit }));
      return { memories: results, insufficient: insufficientEvidence };
    },
    async answer(query) {
      const { answer, citations, insufficientEvidence } = reportingWarnings(
        await client.answerQuestion({ project, query, mode }),
      );
      const cited = await Promise.all(citations.map(({ memoryId }) => client.getMemory({ project, id: memoryId })));
      return { text: answer, cited, refused: insufficientEvidence };
    },
    async brief(query) {
      return reportingWarnings(await client.packContext({ project, query, mode, budget: BRIEFING_CHARACTERS }));
    },
  };
}
