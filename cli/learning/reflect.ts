import type { Output, ProposalStatus, TranscriptEntry } from '#contracts';
import { pages, type Client } from '#contracts/client';
import { hasCode } from '#contracts/errors';
import { ABSTENTIONS, REFLECTION_LIMITS, REFUSALS } from '#contracts/learning';
import { orInUserModel, USER_MODEL } from '#contracts/project-reference';
import { usageError } from '../exit-codes.ts';
import { renderProposal } from '../render/proposal.ts';
import { counted, oneLine, styled } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { readTranscript } from '../transcripts/read.ts';

/** A reply or an edit is cut to this length, since a proposal never quotes more. */
const LONGEST_SENT = 1000;

type Learnt = Output<'reflect'>['proposals'][number];
export type Decision = 'approve' | 'reject' | 'undo';

export interface ReflectOptions {
  sessionId?: string;
  transcript?: string;
  llm?: boolean;
}

export async function reflect(
  session: Session,
  { sessionId, transcript, llm = true }: ReflectOptions,
  progress: (message: string) => void,
): Promise<Output<'reflect'>> {
  if (sessionId !== undefined && transcript !== undefined)
    throw usageError('Give a session or --transcript, not both.');
  const source = transcript === undefined ? { sessionId } : fromFile(transcript);
  const { client, project } = await session.open();
  const { available, model = '' } = (await client.capabilities({})).features.languageModel;
  progress(`Reflecting${llm && available ? `; excerpts of the session go to ${oneLine(model)}` : ''}…`);
  return client.reflect({ project, llm, ...source });
}

function fromFile(file: string): { sessionId?: string; entries: TranscriptEntry[] } {
  const { sessionId, subagent, folder, entries } = readTranscript(file);
  const relative = (path: string): string =>
    folder && path.startsWith(folder) && /[\\/]/.test(path.charAt(folder.length))
      ? path.slice(folder.length + 1)
      : path;
  const own = entries.filter((entry) => !subagent && !entry.subagent).slice(0, REFLECTION_LIMITS.entries + 1);
  return {
    sessionId,
    entries: own.map((entry) => ({
      ...entry,
      text:
        entry.kind === 'message' || entry.kind === 'edit'
          ? entry.text.slice(0, LONGEST_SENT).toWellFormed()
          : entry.text,
      output: entry.kind === 'command' && entry.outcome === 'failed' ? entry.output : undefined,
      files: entry.files?.map(relative),
    })),
  };
}

export function describeReflection(
  { proposals, abstained, known, refused, model, tokens }: Output<'reflect'>,
  review: string,
): string {
  const notes = [
    ...(known > 0
      ? [`Left out ${counted(known, 'lesson')} that the memory already holds or a person has already decided on.`]
      : []),
    ...new Set(refused.map(({ line, reason }) => `Refused a lesson from line ${line}: ${REFUSALS[reason]}.`)),
    model ? `Asked ${oneLine(model)}, for ${tokens} tokens.` : 'No language model was asked.',
  ];
  const result = abstained
    ? styled('dim', `Nothing was staged (${abstained}): ${ABSTENTIONS[abstained]}.`)
    : `${counted(proposals.length, 'proposal waits', 'proposals wait')} for review: see ${review}.`;
  return [result, ...notes.map((line) => styled('dim', line))].join('\n');
}

export const renderLearnt = (proposal: Learnt): string =>
  `${renderProposal(proposal)}\n  ${styled('dim', proposal.project === USER_MODEL ? 'For your user model; only you see it.' : `For project ${proposal.project}.`)}`;

/** Lists the reflections of the project and of the user model: pending ones first, then the newest. */
export async function listReflections(
  client: Client,
  project: string,
  status: ProposalStatus | 'all',
): Promise<Learnt[]> {
  const all: Learnt[] = [];
  for (const store of new Set([project, USER_MODEL])) {
    try {
      for await (const page of pages((cursor) =>
        client.listReflections({ project: store, status, cursor, limit: 200 }),
      ))
        all.push(...page.proposals);
    } catch (error) {
      if (store === project || !hasCode(error, 'forbidden')) throw error;
    }
  }
  const waits = (proposal: Learnt): number => Number(proposal.status === 'pending');
  return all.sort((a, b) => waits(b) - waits(a) || b.createdAt.localeCompare(a.createdAt));
}

export function decide(
  client: Client,
  project: string,
  decision: Decision,
  shown: { id: string; version?: number },
): Promise<Output<'approveProposal'>> {
  const { id, version: expectedVersion } = shown;
  const decideIn = (store: string) =>
    decision === 'undo'
      ? client.undoProposal({ project: store, id })
      : client[`${decision}Proposal`]({ project: store, id, expectedVersion });
  return orInUserModel(decideIn(project), decideIn);
}
