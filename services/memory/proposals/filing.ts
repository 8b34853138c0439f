import { In } from 'typeorm';
import { ProblemError, type Evidence, type Pair, type Proposal, type ProposalAction } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import { newId } from '#platform/ids';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { contentOf, eraseInSource } from '../purge/purged-content.ts';
import { memoryIdsOf } from './actions.ts';
import { countPending, proposalById, toProposal, visibleTo } from './proposal-table.ts';
import { StoredProposal } from './proposal.entity.ts';

const MAX_PENDING = 500;

export interface Filing {
  action: ProposalAction;
  reason: string;
  evidence: Evidence[];
  /** Search warns of this finding while the proposal is pending, and treats a rejection as proof that it is wrong. */
  pair?: Pair;
  /**
   * An agent's claim about a pair is not trusted as a finding. It only serves to find an existing proposal about the
   * two.
   */
  claimedPair?: Pair;
  /** This replaces the default fingerprint, which is a hash of the action and the texts. */
  fingerprint?: string;
  /** This is the owner of the transcript that the proposal quotes. Nobody else sees it until they approve it. */
  privateTo?: string;
}

/** Adds a proposal to the queue. If the same one is pending or was turned down, it returns that one instead. */
export async function fileProposal(writer: ProjectWriter, filing: Filing, maxPending = MAX_PENDING): Promise<Proposal> {
  const { sql, project } = writer;
  const { privateTo } = filing;
  const { action, reason, evidence, pair, claimedPair, fingerprint: given } = await withoutPurged(writer, filing);
  const { boundVersions, texts } = await bind(writer, action);
  const fingerprint = given ?? fingerprintOf(action, texts, pair);
  const fingerprints = claimedPair ? [fingerprint, fingerprintOf(action, texts, claimedPair)] : [fingerprint];
  const earlier = await existingProposal(writer, fingerprints, privateTo);
  if (earlier) return earlier;
  if ((await countPending(sql, project.id, privateTo)) >= maxPending) {
    throw new ProblemError(
      'conflict',
      `${MAX_PENDING} proposals already wait in project ${project.slug}. A person must review some first, with "memory review".`,
    );
  }
  const id = newId('p');
  const memoryIds = memoryIdsOf(action);
  await sql.repository(StoredProposal).insert({
    projectId: project.id,
    id,
    status: 'pending',
    action,
    memoryIds,
    boundVersions,
    pair,
    reason,
    evidence,
    fingerprint,
    author: writer.actor,
    privateTo,
    createdAt: writer.at,
  });
  writer.announce('proposal.filed', memoryIds, id);
  return (await proposalById(sql, project, id)).proposal;
}

/** Returns the existing proposal that filing this one would return. */
export async function earlierThan(
  writer: ProjectWriter,
  { action, pair }: Pick<Filing, 'action' | 'pair'>,
): Promise<Proposal | undefined> {
  return existingProposal(writer, [fingerprintOf(action, (await bind(writer, action)).texts, pair)]);
}

async function existingProposal(
  { sql, project }: ProjectWriter,
  fingerprints: string[],
  privateTo = '',
): Promise<Proposal | undefined> {
  const earlier = await sql.repository(StoredProposal).findOneBy({
    projectId: project.id,
    fingerprint: In(fingerprints),
    status: In(['pending', 'rejected', 'undone']),
    privateTo: visibleTo(privateTo),
  });
  return earlier ? toProposal(earlier) : undefined;
}

/** An action with purged text is refused. In the reason and the evidence, that text is only erased. */
async function withoutPurged(writer: ProjectWriter, filing: Filing): Promise<Filing> {
  await writer.refusePurged(contentOf(filing.action));
  const purged = await writer.purged();
  const evidence = filing.evidence.map((item) => ({
    ...purged.eraseFields(item, ['quote', 'diff']),
    ...(item.source && { source: eraseInSource(purged, item.source) }),
  }));
  return { ...filing, evidence, reason: purged.eraseText(filing.reason) };
}

/** Returns the current versions and texts of the memories that an action concerns. */
export async function bind(
  writer: ProjectWriter,
  action: ProposalAction,
): Promise<{ boundVersions: Record<string, number>; texts: string[] }> {
  const ids = memoryIdsOf(action);
  if (new Set(ids).size < ids.length)
    throw new ProblemError('invalid_input', 'The action names one memory twice. Name each once.');
  const memories = [];
  for (const id of ids) memories.push(await writer.current(id));
  return {
    boundVersions: Object.fromEntries(memories.map(({ id, version }) => [id, version])),
    texts: memories.map(({ text }) => text),
  };
}

/** The fingerprint covers texts and not versions, so that a new tag does not bring a rejected proposal back. */
function fingerprintOf(action: ProposalAction, texts: string[], pair?: Pair): string {
  if (action.type === 'add') {
    const { externalId, text, thread, speaker, occurredAt } = action.memory;
    return sha256(
      JSON.stringify([
        text.trim().toLowerCase(),
        externalId,
        thread,
        speaker,
        occurredAt,
        ...(action.supersedes ?? []),
      ]),
    );
  }
  return sha256(canonicalJson(pair ? [memoryIdsOf(action).sort(), texts.toSorted()] : [action, texts]));
}
