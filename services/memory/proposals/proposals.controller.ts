import { Controller } from '@nestjs/common';
import { Any, ArrayContains } from 'typeorm';
import { asItemError, ProblemError, type Input, type Output, type ProjectContext, type Proposal } from '#contracts';
import { isLoop } from '#contracts/access';
import { withRedactions } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { summariesOf } from '../memories/summaries.ts';
import { redact } from '../memories/redact.ts';
import type { ProjectWriter } from '../memories/project-writer.ts';
import { currentVersions, noSuchMemory } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { PairFinder } from '../pairs/pair-finder.ts';
import { areLinked, actionFor } from '../pairs/pair-actions.ts';
import { memoryIdsOf } from './actions.ts';
import { DECISIONS, editProposal, type Decision, type Verdict } from './decisions.ts';
import { earlierThan, fileProposal } from './filing.ts';
import { privateAdditions, proposalById, toProposal, viewerOf, visibleTo } from './proposal-table.ts';
import { StoredProposal } from './proposal.entity.ts';

@Controller()
export class ProposalsController {
  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
    private readonly finder: PairFinder,
  ) {}

  @Handles('listProposals')
  async list(
    { status, memoryId, limit, cursor }: Input<'listProposals'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'listProposals'>> {
    const page = await findPage(
      this.database.repository(StoredProposal),
      {
        projectId: project.id,
        status: status === 'all' ? null : status,
        memoryIds: memoryId ? ArrayContains([memoryId]) : null,
        privateTo: visibleTo(viewerOf(caller)),
      },
      { cursor, limit },
    );
    const proposals = page.rows.map(toProposal);
    const summaries = await summariesOf(
      this.database,
      project.id,
      proposals.flatMap(({ memoryIds }) => memoryIds.slice(0, 2)),
    );
    return { proposals, summaries, nextCursor: page.nextCursor };
  }

  @Handles('earlierProposal')
  earlier(input: Input<'earlierProposal'>, context: ProjectContext): Promise<Output<'earlierProposal'>> {
    return this.writes.run(context, async (writer) => ({ status: (await earlierThan(writer, input))?.status ?? null }));
  }

  @Handles('getProposal')
  async get({ id }: Input<'getProposal'>, { project, caller }: ProjectContext): Promise<Proposal> {
    return (await proposalById(this.database, project, id, viewerOf(caller))).proposal;
  }

  @Handles('proposalStatuses')
  async statuses({ ids }: Input<'proposalStatuses'>, { project }: ProjectContext): Promise<Output<'proposalStatuses'>> {
    const rows = await this.database
      .repository(StoredProposal)
      .find({ select: { id: true, status: true }, where: { projectId: project.id, id: Any(ids) } });
    return { statuses: Object.fromEntries(rows.map(({ id, status }) => [id, status])) };
  }

  @Handles('fileProposal')
  file(input: Input<'fileProposal'>, context: ProjectContext): Promise<Proposal> {
    const { pair, ...filing } = input;
    if (pair && [pair.olderId, pair.newerId].sort().join() !== memoryIdsOf(filing.action).sort().join())
      throw new ProblemError('invalid_input', 'pair: it must name the two memories of the action.');
    const isTrusted = context.caller.kind === 'person' || isLoop(context.caller);
    return this.writeRedacted(context, isTrusted ? input : { ...filing, claimedPair: pair }, fileProposal);
  }

  @Handles('proposePrivately')
  proposePrivately(input: Input<'proposePrivately'>, context: ProjectContext): Promise<Proposal> {
    return this.writeRedacted(context, input, fileProposal);
  }

  @Handles('privatelyProposed')
  async privatelyProposed(
    _input: Input<'privatelyProposed'>,
    { project }: ProjectContext,
  ): Promise<Output<'privatelyProposed'>> {
    return { additions: await privateAdditions(this.database, project.id) };
  }

  @Handles('editProposal')
  edit({ id, ...changes }: Input<'editProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.change(context, id, changes, editProposal);
  }

  @Handles('approveProposal')
  approve({ id, ...verdict }: Input<'approveProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('approve', id, verdict, context);
  }

  @Handles('rejectProposal')
  reject({ id, ...verdict }: Input<'rejectProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('reject', id, verdict, context);
  }

  @Handles('undoProposal')
  undo({ id, note }: Input<'undoProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('undo', id, { note }, context);
  }

  @Handles('decideProposals')
  async decideMany(
    { ids, decision, note, expectedVersions }: Input<'decideProposals'>,
    context: ProjectContext,
  ): Promise<Output<'decideProposals'>> {
    const results = [];
    for (const id of ids) {
      const verdict = { note, expectedVersion: expectedVersions?.[id] };
      results.push(await this.decide(decision, id, verdict, context).catch(asItemError));
    }
    return { results };
  }

  @Handles('findPairs')
  async findPairs({ memoryIds }: Input<'findPairs'>, { project }: ProjectContext): Promise<Output<'findPairs'>> {
    const memories = await currentVersions(this.database, project.id, memoryIds);
    const unknown = memoryIds.find((id) => !memories.some((memory) => memory.id === id));
    if (unknown) throw noSuchMemory(unknown, project.slug);
    const pairs = new Map<string, Output<'findPairs'>['pairs'][number]>();
    for (const found of await this.finder.pairsOf(memories)) {
      const { kind, olderId, newerId, reason, older, newer } = found;
      const action = areLinked(older, newerId) ? null : actionFor(found);
      pairs.set(`${older.doc} ${newer.doc}`, { kind, olderId, newerId, reason, action });
    }
    return { pairs: [...pairs.values()] };
  }

  private decide(decision: Decision, id: string, verdict: Verdict, context: ProjectContext): Promise<Proposal> {
    return this.change(context, id, verdict, DECISIONS[decision]);
  }

  private change<Given>(
    context: ProjectContext,
    id: string,
    given: Given,
    write: (writer: ProjectWriter, id: string, value: Given) => Promise<Proposal>,
  ): Promise<Proposal> {
    return this.writeRedacted(context, given, async (writer, value) => {
      await proposalById(writer.sql, writer.project, id, viewerOf(context.caller));
      return write(writer, id, value);
    });
  }

  private async writeRedacted<Given>(
    context: ProjectContext,
    given: Given,
    write: (writer: ProjectWriter, value: Given) => Promise<Proposal>,
  ): Promise<Proposal> {
    const { value, redactions } = redact(given);
    return withRedactions(await this.writes.run(context, (writer) => write(writer, value)), redactions);
  }
}
