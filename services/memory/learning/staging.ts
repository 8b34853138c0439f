import type { Output, Proposal, ProposalStatus } from '#contracts';
import { sha256 } from '#contracts/sha256';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { firstVersion } from '../memories/version.ts';
import { DECISIONS } from '../proposals/decisions.ts';
import { fileProposal } from '../proposals/filing.ts';
import { proposalById } from '../proposals/proposal-table.ts';
import type { Lesson } from './lesson.ts';

/** The fingerprint of each proposal from a session starts with this. Digests of its text and its evidence follow. */
export const LEARNT = 'learnt:';

const REASONS: Record<Lesson['kind'], string> = {
  request: 'The user asked for this to be kept.',
  rule: 'The user stated this as a rule.',
  correction: 'The user corrected the agent.',
  procedure: 'The user asked for these steps to be kept.',
  recovery: 'A command failed, and this made it work.',
  inferred: 'A language model inferred this. Check it against the evidence.',
};

export type LearntProposal = Output<'reflect'>['proposals'][number];

export function asLearnt(proposal: Proposal, project: string): LearntProposal {
  return { ...proposal, project, text: proposal.action.type === 'add' ? proposal.action.memory.text : proposal.reason };
}

export const wordingOf = ({ text }: Lesson): string =>
  sha256(
    text
      .toLowerCase()
      .replace(/[`\s]+/g, ' ')
      .trim(),
  ).slice(0, 24);

/** A model words the same lesson differently each time, so an inferred lesson is recognised by its evidence alone. */
const originOf = (lesson: Lesson): string =>
  sha256(
    [lesson.kind === 'inferred' || wordingOf(lesson), ...lesson.citations.map(({ entry }) => entry.id)].join(),
  ).slice(0, 24);

/**
 * Files lessons as proposals, and returns those that are pending or were approved automatically. It skips what is
 * already stored or decided.
 */
export async function stage(
  writer: ProjectWriter,
  lessons: Lesson[],
  { session, owner, promotes }: { session: string; owner: string; promotes: boolean },
): Promise<LearntProposal[]> {
  const { sql, project } = writer;
  const earlier = await sql.query<{ id: string; status: ProposalStatus; wording: string; origin: string }>(
    `SELECT * FROM (SELECT id, status, split_part(fingerprint, ':', 2) AS wording, split_part(fingerprint, ':', 3) AS origin
       FROM memory.proposals WHERE project_id = $1 AND starts_with(fingerprint, $2) AND coalesce(private_to = $5, true)) AS learnt
     WHERE wording = ANY ($3) OR origin = ANY ($4)`,
    [project.id, LEARNT, lessons.map(wordingOf), lessons.map(originOf), owner],
  );
  const staged = new Map<string, LearntProposal>();
  for (const lesson of lessons) {
    const [wording, origin] = [wordingOf(lesson), originOf(lesson)];
    // What was approved and has since left memory may be learnt again, from new evidence.
    const same =
      earlier.find((row) => row.wording === wording && row.status !== 'approved') ??
      earlier.find((row) => row.origin === origin);
    if (same && same.status !== 'pending') continue;
    const sourceOf = (line: number) => ({ kind: 'note' as const, note: `Agent session ${session}, line ${line}` });
    const { kind, text, type, citations } = lesson;
    const memory = {
      text,
      type,
      confidence: kind === 'inferred' ? 0.6 : 1,
      sources: [sourceOf(citations[0]!.entry.line)],
    };
    if (await writer.refusalOf(memory)) continue;
    const alike = await writer.possibleDuplicates([firstVersion(memory, writer.authorship('created'))]);
    if (alike.some(({ status }) => status === 'active')) continue;
    let proposal = same
      ? (await proposalById(sql, project, same.id)).proposal
      : await fileProposal(writer, {
          action: { type: 'add', memory },
          reason: REASONS[kind],
          evidence: citations.map(({ entry, quote }) => ({ quote, source: sourceOf(entry.line) })),
          fingerprint: `${LEARNT}${wording}:${origin}`,
          privateTo: project.owner ? undefined : owner,
        });
    if (promotes && kind === 'request' && !same) proposal = await promote(writer, proposal.id);
    staged.set(proposal.id, asLearnt(proposal, project.slug));
  }
  return [...staged.values()];
}

/**
 * An approval records all of its writer's effects. The earlier ones are set aside, so that undoing this approval does
 * not undo them too.
 */
async function promote(writer: ProjectWriter, id: string): Promise<Proposal> {
  const others = writer.effects.versions.splice(0);
  const proposal = await DECISIONS.approve(writer, id, { note: 'Auto learning' });
  writer.effects.versions.unshift(...others);
  return proposal;
}
