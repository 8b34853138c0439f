import { z } from 'zod';
import { Nothing } from '../schemas/common.ts';
import { RunnerJob, RunnerResult } from '../schemas/runner.ts';
import type { OperationTable } from './operation.ts';

const service = 'loops';
const ByTicket = z.object({ ticket: z.string() });

export const runnerOperations = {
  runnerJob: {
    service,
    summary: 'The job that a ticket opens',
    permission: {},
    input: ByTicket,
    output: RunnerJob,
  },
  runnerJobPart: {
    service,
    summary: "A part of the pack with the job's files",
    permission: {},
    input: ByTicket.extend({ part: z.int32().min(0) }),
    output: z.object({ bytes: z.base64() }),
  },
  finishRunnerJob: {
    service,
    summary: "Take in a job's result, which spends the ticket",
    permission: {},
    input: ByTicket.extend({ result: RunnerResult }),
    output: Nothing,
  },
} as const satisfies OperationTable;
