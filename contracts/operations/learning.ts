import { z } from 'zod';
import {
  ABSTENTIONS,
  LEARNING_MODES,
  LEARNING_SENSITIVITIES,
  REFUSALS,
  type Abstention,
  type Refusal,
} from '../learning.ts';
import { Id, Instant, NextCursor, Nothing, pageInput } from '../schemas/common.ts';
import { Proposal } from '../schemas/proposal.ts';
import { TranscriptEntry } from '../schemas/session.ts';
import { PROPOSAL_STATUSES } from '../vocabulary.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'memory';

const LearntProposal = Proposal.extend({
  project: z.string().describe('Whose queue holds it: the project, or @me'),
  text: z.string(),
}).meta({ id: 'LearntProposal' });

const Chosen = z.object({ mode: z.enum(LEARNING_MODES), sensitivity: z.enum(LEARNING_SENSITIVITIES) });
const LearningSettings = Chosen.extend({
  pending: z.object({ mode: z.string(), sensitivity: z.string() }).partial().describe('What the next start will take'),
  isEditable: z.boolean().describe("False on a team's server, whose operator sets them"),
});

export const learningOperations = {
  changeLearning: {
    service,
    summary: 'Save how the embedded server learns from its next start on, as an admin of all projects',
    route: 'PATCH /v1/learning',
    permission: { personOnly: true },
    input: Chosen.partial().strict(),
    output: LearningSettings,
  },
  learningStatus: {
    service,
    summary: 'How this server learns from finished sessions, and what became of your latest ones',
    route: `GET ${P}/learning`,
    permission: { role: 'reader' },
    input: Nothing,
    output: LearningSettings.extend({
      sessions: z.array(
        z.object({
          id: z.string(),
          at: Instant,
          outcome: z.string().describe("`learnt`, the reason for a skip or an abstention, or a failure's code"),
          signals: z.array(z.string()),
          score: z.int(),
          staged: z.int(),
          promoted: z.int().describe('Of those staged'),
        }),
      ),
    }),
  },
  reflect: {
    service,
    summary: 'Stage what a session teaches, also while learning is off. Default: your latest session',
    route: `POST ${P}/reflections`,
    permission: { role: 'writer', createsProject: true },
    isSlow: true,
    input: z.object({
      sessionId: Id.optional().describe('A recorded session of your own; with `entries`, the name to cite them by'),
      entries: z.array(TranscriptEntry).optional().describe('A transcript. Only what is cited is stored'),
      llm: z.boolean().default(true).describe('Whether to ask the language model, if there is one'),
    }),
    output: z.object({
      proposals: z.array(LearntProposal).describe('Those that wait for review, also from an earlier reflection'),
      abstained: z.enum(Object.keys(ABSTENTIONS) as Abstention[]).nullable(),
      known: z.int().describe('How many more are in memory already, or were decided'),
      refused: z.array(z.object({ line: z.int(), reason: z.enum(Object.keys(REFUSALS) as Refusal[]) })),
      model: z.string().nullable().describe('Null if none was asked'),
      tokens: z.int(),
    }),
  },
  listReflections: {
    service,
    summary: 'List the proposals that came from sessions, newest first. They are decided like any other',
    route: `GET ${P}/reflections`,
    permission: { role: 'reader' },
    input: z.object({ ...pageInput(50), status: z.enum([...PROPOSAL_STATUSES, 'all']).default('all') }),
    output: z.object({ proposals: z.array(LearntProposal), nextCursor: NextCursor }),
  },
} as const satisfies OperationTable;
