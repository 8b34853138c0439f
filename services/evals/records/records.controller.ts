import { Controller } from '@nestjs/common';
import { actorOf, ProblemError, type Caller, type Input, type Output, type ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { newestFirst } from '#platform/database/pages';

type ListedRun = Output<'listEvalRuns'>['runs'][number];
type ListedComparison = Output<'listEvalComparisons'>['comparisons'][number];

@Controller()
export class RecordsController {
  constructor(private readonly database: Database) {}

  @Handles('saveEvalRun')
  async saveRun({ run }: Input<'saveEvalRun'>, { project, caller }: ProjectContext): Promise<Output<'saveEvalRun'>> {
    const { results, ...head } = run;
    const inserted = await this.database.query(
      `INSERT INTO evals.runs (project_id, id, suite, figures, results) VALUES ($1, $2, $3, $4, $5)
       ON CONFLICT DO NOTHING RETURNING 1`,
      [project.id, run.id, run.suite, signed(head, caller), JSON.stringify(results)],
    );
    return { id: run.id, duplicate: inserted.length === 0 };
  }

  @Handles('listEvalRuns')
  async listRuns(input: Input<'listEvalRuns'>, { project }: ProjectContext): Promise<Output<'listEvalRuns'>> {
    const { records, nextCursor } = await this.page<ListedRun>('runs', project.id, input);
    return { runs: records, nextCursor };
  }

  @Handles('getEvalRun')
  async getRun({ id }: Input<'getEvalRun'>, { project }: ProjectContext): Promise<Output<'getEvalRun'>> {
    const [row] = await this.database.query<{ figures: ListedRun; results: Output<'getEvalRun'>['results'] }>(
      'SELECT figures, results FROM evals.runs WHERE project_id = $1 AND id = $2',
      [project.id, id],
    );
    if (!row)
      throw new ProblemError('not_found', `Project ${project.slug} has no such run. List its runs to see their ids.`);
    return { ...row.figures, results: row.results };
  }

  @Handles('saveEvalComparison')
  async saveComparison(
    { comparison }: Input<'saveEvalComparison'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'saveEvalComparison'>> {
    const inserted = await this.database.query(
      `INSERT INTO evals.comparisons (project_id, id, suite, figures) VALUES ($1, $2, $3, $4)
       ON CONFLICT DO NOTHING RETURNING 1`,
      [project.id, comparison.id, comparison.suite, signed(comparison, caller)],
    );
    return { id: comparison.id, duplicate: inserted.length === 0 };
  }

  @Handles('listEvalComparisons')
  async listComparisons(
    input: Input<'listEvalComparisons'>,
    { project }: ProjectContext,
  ): Promise<Output<'listEvalComparisons'>> {
    const { records, nextCursor } = await this.page<ListedComparison>('comparisons', project.id, input);
    return { comparisons: records, nextCursor };
  }

  private async page<Figures>(
    table: 'runs' | 'comparisons',
    projectId: number,
    { suite, cursor, limit }: Input<'listEvalRuns'>,
  ): Promise<{ records: Figures[]; nextCursor: string | null }> {
    const page = await newestFirst<{ key: number; figures: Figures }>(
      (clauses, values) => this.database.query(`SELECT key, figures FROM evals.${table} WHERE ${clauses}`, values),
      { 'project_id = ?': projectId, 'suite = ?': suite },
      { cursor, limit },
    );
    return { records: page.rows.map(({ figures }) => figures), nextCursor: page.nextCursor };
  }
}

function signed(figures: object, caller: Caller): string {
  return JSON.stringify({ ...figures, saved_by: actorOf(caller) });
}
