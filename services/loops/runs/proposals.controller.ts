import { Controller } from '@nestjs/common';
import { LessThan } from 'typeorm';
import { ProblemError, unless, type CallContext, type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { insertIfNew } from '#platform/database/inserts';
import { givenConditions, pageOf } from '#platform/database/pages';
import { refuseUserModel, requireFound } from '../access.ts';
import { loopNamed } from '../catalogue/catalogue.ts';
import { Projects } from '../projects.ts';
import { ProposalLink } from './entities.ts';
import { Runs } from './runs.ts';

type LoopProposal = Output<'getLoopProposal'>;

/** Shows the memory service's proposals by loop and run. */
@Controller()
export class LoopProposalsController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly runs: Runs,
  ) {}

  @Handles('listLoopProposals')
  async list(
    { loopId, runId, status, cursor, limit }: Input<'listLoopProposals'>,
    context: ProjectContext,
  ): Promise<Output<'listLoopProposals'>> {
    const links = await this.database.repository(ProposalLink).find({
      where: givenConditions<ProposalLink>({
        projectId: context.project.id,
        loopId: loopId && loopNamed(loopId).id,
        runId,
        key: cursor ? LessThan(Number(cursor)) : undefined,
      }),
      order: { key: 'DESC' },
    });
    const { statuses } = await this.projects.apiAs(context)('proposalStatuses', { ids: links.map(({ id }) => id) });
    const wanted = links.filter(({ id }) => statuses[id] && (!status || statuses[id] === status));
    const { rows, nextCursor } = pageOf(wanted, limit);
    const proposals = [];
    for (const link of rows) proposals.push(await this.read(link, context).catch(unless('not_found')));
    return { proposals: proposals.filter((proposal) => !!proposal), nextCursor };
  }

  @Handles('getLoopProposal')
  async get({ id }: Input<'getLoopProposal'>, { caller }: CallContext): Promise<LoopProposal> {
    const first = await this.database.repository(ProposalLink).findOne({ where: { id }, order: { key: 'ASC' } });
    const link = requireFound(first, "loop's proposal", caller, 'reader');
    return this.read(link, { caller, project: await this.projects.byId(link.projectId) });
  }

  @Handles('fileLoopProposal')
  async file(
    { loopId, runId, ...proposal }: Input<'fileLoopProposal'>,
    context: ProjectContext,
  ): Promise<LoopProposal> {
    const { project } = context;
    refuseUserModel(project);
    const link = { projectId: project.id, loopId: loopNamed(loopId).id, runId: runId ?? null };
    if (runId && (await this.runs.byId(runId))?.projectId !== project.id)
      throw new ProblemError('not_found', `Project ${project.slug} has no such run. Check its id.`);
    const { id } = await this.projects.apiAs(context)('fileProposal', proposal);
    await insertIfNew(this.database.repository(ProposalLink), { id, ...link });
    return this.read({ id, ...link }, context);
  }

  private async read({ id, loopId, runId }: Omit<ProposalLink, 'key'>, context: ProjectContext): Promise<LoopProposal> {
    return {
      ...(await this.projects.privateApiAs(context)('getProposal', { id })),
      project: context.project.slug,
      loopId,
      runId,
    };
  }
}
