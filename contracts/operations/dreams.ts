import { z } from 'zod';
import { Id, Nothing } from '../schemas/common.ts';
import { Dream, DreamEstimate, DreamReceipt } from '../schemas/dream.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'memory';
const reviewer = { role: 'writer', personOnly: true } as const;
const ById = z.object({ id: Id });

export const dreamOperations = {
  estimateDream: {
    service,
    summary: 'What the next dream would send to the language model, and what that may cost; nothing is sent',
    route: `GET ${P}/dream-estimate`,
    permission: { role: 'reader' },
    input: Nothing,
    output: DreamEstimate,
  },
  planDream: {
    service,
    summary: 'Make a maintenance plan for the next memories in turn; no memory changes',
    route: `POST ${P}/dreams`,
    permission: reviewer,
    isSlow: true,
    input: z.object({
      llm: z.boolean().default(false).describe('Send the memories to the language model, if there is one'),
      mostTokens: z.int().min(0).optional().describe('The estimate that was agreed to: a dearer call is not made'),
    }),
    output: Dream,
  },
  listDreams: {
    service,
    summary: 'List the plans that wait, and those decided in the last day, newest first',
    route: `GET ${P}/dreams`,
    permission: { role: 'reader' },
    input: Nothing,
    output: z.object({ dreams: z.array(Dream) }),
  },
  getDream: {
    service,
    summary: 'Read a plan',
    route: `GET ${P}/dreams/{id}`,
    permission: { role: 'reader' },
    input: ById,
    output: Dream,
  },
  confirmDream: {
    service,
    summary: 'Apply a plan, whole or not at all; repeating it gives the same receipt',
    route: `POST ${P}/dreams/{id}/confirm`,
    permission: reviewer,
    input: ById,
    output: DreamReceipt,
  },
  dismissDream: {
    service,
    summary: 'Drop a plan; repeating it gives the same receipt',
    route: `POST ${P}/dreams/{id}/dismiss`,
    permission: reviewer,
    input: ById,
    output: DreamReceipt,
  },
} as const satisfies OperationTable;
