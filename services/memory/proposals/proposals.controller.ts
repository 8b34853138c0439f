import { Controller } from '@nestjs/common';
import { asItemError, type Input, type Output, type Pair, type ProjectContext, type Proposal } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { redact } from '../memories/redact.ts';
import { currentVersions, noSuchMemory } from '../memories/version-table.ts';
import { Writes } from '../memories/writes.ts';
import { PairFinder } from '../pairs/pair-finder.ts';
import { DECISIONS, editProposal, type Decision } from './decisions.ts';
import { fileProposal } from './filing.ts';
import { proposalById, selectProposals } from './proposal-table.ts';

@Controller()
export class ProposalsController {
  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
    private readonly finder: PairFinder,
  ) {}

  @Handles('listProposals')
  async list(
    { status, limit, cursor }: Input<'listProposals'>,
    { project }: ProjectContext,
  ): Promise<Output<'listProposals'>> {
    const rows = await selectProposals(
      this.database,
      `project_id = $1 AND ($2 = 'all' OR status = $2) AND ($3::bigint IS NULL OR key < $3) ORDER BY key DESC LIMIT $4`,
      [project.id, status, cursor, limit + 1],
    );
    return {
      proposals: rows.slice(0, limit).map((row) => row.proposal),
      nextCursor: rows[limit] ? String(rows[limit - 1]?.key) : null,
    };
  }

  @Handles('getProposal')
  async get({ id }: Input<'getProposal'>, { project }: ProjectContext): Promise<Proposal> {
    return (await proposalById(this.database, project, id)).proposal;
  }

  @Handles('fileProposal')
  file(input: Input<'fileProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.writes.run(context, (writer) => fileProposal(writer, redact(input).value));
  }

  @Handles('editProposal')
  edit({ id, action }: Input<'editProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.writes.run(context, (writer) => editProposal(writer, id, redact(action).value));
  }

  @Handles('approveProposal')
  approve({ id, note }: Input<'approveProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('approve', id, note, context);
  }

  @Handles('rejectProposal')
  reject({ id, note }: Input<'rejectProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('reject', id, note, context);
  }

  @Handles('undoProposal')
  undo({ id, note }: Input<'undoProposal'>, context: ProjectContext): Promise<Proposal> {
    return this.decide('undo', id, note, context);
  }

  @Handles('decideProposals')
  async decideMany(
    { ids, decision, note }: Input<'decideProposals'>,
    context: ProjectContext,
  ): Promise<Output<'decideProposals'>> {
    const results = [];
    for (const id of ids) results.push(await this.decide(decision, id, note, context).catch(asItemError));
    return { results };
  }

  @Handles('findPairs')
  async findPairs({ memoryIds }: Input<'findPairs'>, { project }: ProjectContext): Promise<Output<'findPairs'>> {
    const memories = await currentVersions(this.database, project.id, memoryIds);
    const unknown = memoryIds.find((id) => !memories.some((memory) => memory.id === id));
    if (unknown) throw noSuchMemory(unknown, project.slug);
    const pairs = new Map<string, Pair>();
    for (const memory of memories) {
      for (const { kind, olderId, newerId, reason, older, newer } of await this.finder.pairsOf(memory)) {
        pairs.set(`${older.doc} ${newer.doc}`, { kind, olderId, newerId, reason });
      }
    }
    return { pairs: [...pairs.values()] };
  }

  private decide(decision: Decision, id: string, note: string | undefined, context: ProjectContext): Promise<Proposal> {
    return this.writes.run(context, (writer) => DECISIONS[decision](writer, id, redact(note).value));
  }
}
