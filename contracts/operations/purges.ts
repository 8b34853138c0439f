import { z } from 'zod';
import { Id, Label } from '../schemas/common.ts';
import { PurgeCounts, PurgeStep, PurgeTarget } from '../schemas/purge.ts';
import { PROJECT_PATH as P, type OperationTable } from './operation.ts';

export const PurgeSelector = z.object({
  id: Id.optional().describe('One memory'),
  tag: Label(200).toLowerCase().optional().describe('Every memory that has or had this tag'),
  match: Label(2000).optional().describe('Every memory that holds or held this text, in any letter case'),
});

const inService = {
  summary: "Carry out a project's waiting purges, or count what one would erase",
  permission: {},
  isSlow: true,
  input: z.object({ projectId: z.int(), preview: PurgeTarget.optional() }),
  output: z.object({ preview: PurgeCounts.optional() }),
} as const;

export const purgeOperations = {
  purgeMemories: {
    service: 'memory',
    summary: 'Erase memories for good, with every trace of their text',
    route: `POST ${P}/purge`,
    permission: { role: 'operator', personOnly: true, dryRunRole: 'reader' },
    isSlow: true,
    maxValues: 200_000,
    input: PurgeSelector.extend({
      dryRun: z.boolean().default(false),
      expectedIds: z
        .array(Id)
        .optional()
        .describe("A dry run's memoryIds; the purge is refused if it would erase others"),
    })
      // A misspelt dryRun must not erase anything.
      .strict()
      .refine(
        ({ id, tag, match }) => [id, tag, match].filter(Boolean).length === 1,
        'give exactly one of id, tag and match',
      ),
    output: z.object({
      dryRun: z.boolean(),
      purgeId: z.string().nullable().describe('Null in a dry run, and if there was nothing to erase or remember'),
      memoryIds: z.array(z.string()),
      proposalIds: z.array(z.string()),
      sample: z.array(z.object({ id: z.string(), summary: z.string() })).describe('The first few, in a dry run'),
      copies: PurgeCounts.describe('What else held the text. A dry run counts these only for someone who may purge'),
      rewritesFiles: z.boolean().describe("Whether a purge also rewrites the store's files and replaces its snapshots"),
      pending: z.array(PurgeStep).describe('What has not been done yet. The server goes on trying'),
      outOfReach: z.array(z.string()).describe('Where copies may remain'),
    }),
  },
  liftPurge: {
    service: 'memory',
    summary: 'Accept again the text that a purge keeps out. Nothing is restored',
    route: `POST ${P}/purges/{id}/lift`,
    permission: { role: 'operator', personOnly: true },
    input: z.object({ id: Id.describe("The purge's id") }),
    output: z.object({ id: z.string() }),
  },
  purgeInAgents: { service: 'agents', ...inService },
  purgeInLoops: { service: 'loops', ...inService },
} as const satisfies OperationTable;
