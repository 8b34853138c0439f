import { z } from 'zod';
import { Memory } from '../schemas/memory.ts';
import { Slug } from '../schemas/project.ts';
import {
  Answer,
  ContextPack,
  Query,
  RecallInput,
  resultLimit,
  SearchInput,
  SearchReply,
  SearchResult,
} from '../schemas/search.ts';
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
  suggestMemories: {
    service,
    summary: 'Give only what is strongly relevant, to be told unasked. The query is not logged',
    route: `POST ${P}/suggestions`,
    permission: { role: 'reader' },
    input: z.object({ query: Query, limit: resultLimit(3) }),
    output: z.object({ results: z.array(SearchResult) }),
  },
  briefProject: {
    service,
    summary: 'Give the few memories with which to start a session',
    route: `GET ${P}/briefing`,
    permission: { role: 'reader' },
    input: z.object({}),
    output: z.object({
      project: z.string(),
      activeMemories: z.int(),
      pendingProposals: z.int(),
      important: z.array(Memory),
      personal: z.array(Memory).describe("From the caller's user model"),
      recent: z.array(Memory),
    }),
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
