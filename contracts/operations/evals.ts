import { z } from 'zod';
import { Actor } from '../schemas/access.ts';
import { Id, Label, NextCursor, pageInput } from '../schemas/common.ts';
import { EvalComparison, EvalRun, EvalRunHead } from '../schemas/evals.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

const service = 'evals';
const writer = { role: 'writer', createsProject: true } as const;
const reader = { role: 'reader' } as const;
const Listing = z.object({ ...pageInput(50), suite: Label(200).optional().describe("Only this suite's") });
const Saved = z.object({ id: z.string(), duplicate: z.boolean().describe('True if that id was already kept') });
const savedBy = { saved_by: Actor };

export const evalOperations = {
  saveEvalRun: {
    service,
    summary: "Keep an evaluation run's ids, scores and figures",
    route: `POST ${P}/evals/runs`,
    permission: writer,
    input: z.object({ run: EvalRun }),
    output: Saved,
  },
  listEvalRuns: {
    service,
    summary: 'List evaluation runs, newest first',
    route: `GET ${P}/evals/runs`,
    permission: reader,
    input: Listing,
    output: z.object({ runs: z.array(EvalRunHead.extend(savedBy)), nextCursor: NextCursor }),
  },
  getEvalRun: {
    service,
    summary: "Read an evaluation run, with each item's scores",
    route: `GET ${P}/evals/runs/{id}`,
    permission: reader,
    input: z.object({ id: Id }),
    output: EvalRun.extend(savedBy),
  },
  saveEvalComparison: {
    service,
    summary: 'Keep a comparison of evaluation runs',
    route: `POST ${P}/evals/comparisons`,
    permission: writer,
    input: z.object({ comparison: EvalComparison }),
    output: Saved,
  },
  listEvalComparisons: {
    service,
    summary: 'List comparisons of evaluation runs, newest first',
    route: `GET ${P}/evals/comparisons`,
    permission: reader,
    input: Listing,
    output: z.object({ comparisons: z.array(EvalComparison.extend(savedBy)), nextCursor: NextCursor }),
  },
} as const satisfies OperationTable;
