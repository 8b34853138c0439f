import { z } from 'zod';
import { Slug } from '../schemas/project.ts';
import { Answer, ContextPack, RecallInput, resultLimit, SearchInput, SearchReply } from '../schemas/search.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'memory';
const llm = z.boolean().default(false).describe('Let the configured language model write it');

export const recallOperations = {
  search: {
    service,
    summary: 'Search a project, best first',
    route: `POST ${P}/search`,
    permission: { role: 'reader' },
    input: SearchInput,
    output: SearchReply,
  },
  searchProjects: {
    service,
    summary: 'Search the named projects, or all that the caller may read',
    route: 'POST /v1/search',
    permission: {},
    input: SearchInput.extend({ projects: z.array(Slug).max(200).optional() }),
    output: SearchReply,
  },
  packContext: {
    service,
    summary: 'Pack the best evidence for a task into a budget of characters',
    route: `POST ${P}/context`,
    permission: { role: 'reader' },
    input: RecallInput.extend({
      budget: z.int().min(0).max(1_000_000).default(1200).describe('The most characters to return'),
      limit: resultLimit(25).describe('How many memories to consider'),
      llm,
    }),
    output: ContextPack,
  },
  answerQuestion: {
    service,
    summary: 'Answer a question with citations, or say that the evidence is insufficient',
    route: `POST ${P}/query`,
    permission: { role: 'reader' },
    input: RecallInput.extend({ llm }),
    output: Answer,
  },
} as const satisfies OperationTable;
