import { In } from 'typeorm';
import { ProblemError, type Evidence, type Pair, type Proposal, type ProposalAction } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { canonicalJson } from '#platform/canonical-json';
import { newId } from '#platform/ids';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { contentOf, eraseInSource } from '../purge/keep-out.ts';
import { memoryIdsOf } from './actions.ts';
import { countPending, proposalById, toProposal, visibleTo } from './proposal-table.ts';
import { StoredProposal } from './proposal.entity.ts';

const MOST_PENDING = 500;

export interface Filing {
  action: ProposalAction;
  reason: string;
  evidence: Evidence[];
  /** Search warns of this finding while the proposal waits, and takes a rejection as a ruling on it. */
  pair?: Pair;
  /** What an agent says of a pair. It only finds the proposal that is already there about the two. */
  claimedPair?: Pair;
  /** What makes two proposals the same, where the action and the texts are not the measure. */
  fingerprint?: string;
  /** The owner of the transcript that it quotes. Nobody else sees it until they approve it. */
  privateTo?: string;
}

/** Puts a proposal in the queue, unless the same one waits there or was turned down: then that one is given back. */
export async function fileProposal(
  writer: ProjectWriter,
  filing: Filing,
  mostPending = MOST_PENDING,
): Promise<Proposal> {
  const { sql, project } = writer;
  const { privateTo } = filing;
  const { action, reason, evidence, pair, claimedPair, fingerprint: given } = await withoutPurged(writer, filing);
  const { boundVersions, texts } = await bind(writer, action);
  const fingerprint = given ?? fingerprintOf(action, texts, pair);
  const fingerprints = claimedPair ? [fingerprint, fingerprintOf(action, texts, claimedPair)] : [fingerprint];
  const earlier = await standingWith(writer, fingerprints, privateTo);
  if (earlier) return earlier;
  if ((await countPending(sql, project.id, privateTo)) >= mostPending) {
    throw new ProblemError(
      'conflict',
      `${MOST_PENDING} proposals already wait in project ${project.slug}. A person must review some first.`,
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

/** The proposal that filing this one would give back. */
export async function earlierThan(
  writer: ProjectWriter,
  { action, pair }: Pick<Filing, 'action' | 'pair'>,
): Promise<Proposal | undefined> {
  return standingWith(writer, [fingerprintOf(action, (await bind(writer, action)).texts, pair)]);
}

async function standingWith(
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

/** An action with purged text is refused. Its reason and evidence only lose that text. */
async function withoutPurged(writer: ProjectWriter, filing: Filing): Promise<Filing> {
  await writer.refusePurged(contentOf(filing.action));
  const purged = await writer.purged();
  const evidence = filing.evidence.map((item) => ({
    ...purged.eraseFields(item, ['quote', 'diff']),
    ...(item.source && { source: eraseInSource(purged, item.source) }),
  }));
  return { ...filing, evidence, reason: purged.eraseText(filing.reason) };
}

/** Reads the memories that an action concerns, as they are now. */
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

/** By texts and not by versions, so that a new tag does not bring a rejected proposal back. */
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
