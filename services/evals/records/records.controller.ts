import { Controller } from '@nestjs/common';
import { actorOf, ProblemError, type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { insertIfNew } from '#platform/database/inserts';
import { findPage } from '#platform/database/pages';
import { StoredEvalComparison, StoredEvalRun } from './entities.ts';

const WITHOUT_RESULTS = { key: true, figures: true };

@Controller()
export class RecordsController {
  constructor(private readonly database: Database) {}

  @Handles('saveEvalRun')
  async saveRun({ run }: Input<'saveEvalRun'>, { project, caller }: ProjectContext): Promise<Output<'saveEvalRun'>> {
    const { results, ...figures } = run;
    const isNew = await insertIfNew(this.database.repository(StoredEvalRun), {
      projectId: project.id,
      id: run.id,
      suite: run.suite,
      figures: { ...figures, saved_by: actorOf(caller) },
      results,
    });
    return { id: run.id, duplicate: !isNew };
  }

  @Handles('listEvalRuns')
  async listRuns(
    { suite, cursor, limit }: Input<'listEvalRuns'>,
    { project }: ProjectContext,
  ): Promise<Output<'listEvalRuns'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(StoredEvalRun),
      { projectId: project.id, suite },
      { cursor, limit, select: WITHOUT_RESULTS },
    );
    return { runs: rows.map(({ figures }) => figures), nextCursor };
  }

  @Handles('getEvalRun')
  async getRun({ id }: Input<'getEvalRun'>, { project }: ProjectContext): Promise<Output<'getEvalRun'>> {
    const run = await this.database.repository(StoredEvalRun).findOneBy({ projectId: project.id, id });
    if (!run)
      throw new ProblemError('not_found', `Project ${project.slug} has no such run. List its runs to see their ids.`);
    return { ...run.figures, results: run.results };
  }

  @Handles('saveEvalComparison')
  async saveComparison(
    { comparison }: Input<'saveEvalComparison'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'saveEvalComparison'>> {
    const isNew = await insertIfNew(this.database.repository(StoredEvalComparison), {
      projectId: project.id,
      id: comparison.id,
      suite: comparison.suite,
      figures: { ...comparison, saved_by: actorOf(caller) },
    });
    return { id: comparison.id, duplicate: !isNew };
  }

  @Handles('listEvalComparisons')
  async listComparisons(
    { suite, cursor, limit }: Input<'listEvalComparisons'>,
    { project }: ProjectContext,
  ): Promise<Output<'listEvalComparisons'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(StoredEvalComparison),
      { projectId: project.id, suite },
      { cursor, limit },
    );
    return { comparisons: rows.map(({ figures }) => figures), nextCursor };
  }
}
