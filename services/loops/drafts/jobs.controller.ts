import { Controller } from '@nestjs/common';
import { ProblemError, type Input, type Output, type RunnerJob } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { OpenRuns } from '../runs/open-runs.ts';

function opened<Row>([row]: Row[]): Row {
  if (!row) throw new ProblemError('unauthenticated', 'This ticket opens no job. Its run may have ended.');
  return row;
}

@Controller()
export class JobsController {
  constructor(
    private readonly database: Database,
    private readonly openRuns: OpenRuns,
  ) {}

  @Handles('runnerJob')
  async job({ ticket }: Input<'runnerJob'>): Promise<RunnerJob> {
    const query = 'SELECT job, run_id AS "runId" FROM loops.jobs WHERE ticket_hash = $1';
    const [row] = await this.database.query<{ job: RunnerJob; runId: string }>(query, [sha256(ticket)]);
    // The kill switch may have been thrown while the job waited for the runner.
    return opened(row && (await this.openRuns.unlessStopped(row.runId)) ? [row] : []).job;
  }

  @Handles('runnerJobPart')
  async part({ ticket, part }: Input<'runnerJobPart'>): Promise<Output<'runnerJobPart'>> {
    const query =
      'SELECT bytes FROM loops.job_parts JOIN loops.jobs USING (run_id) WHERE ticket_hash = $1 AND part = $2';
    return opened(await this.database.query<{ bytes: string }>(query, [sha256(ticket), part]));
  }

  @Handles('finishRunnerJob')
  async finish({ ticket, result }: Input<'finishRunnerJob'>): Promise<Output<'finishRunnerJob'>> {
    opened(
      await this.database.query(
        `WITH finished AS (UPDATE loops.jobs SET result = $2, ticket_hash = NULL WHERE ticket_hash = $1 RETURNING run_id),
           dropped AS (DELETE FROM loops.job_parts WHERE run_id IN (SELECT run_id FROM finished))
         SELECT run_id FROM finished`,
        [sha256(ticket), JSON.stringify(result)],
      ),
    );
    return {};
  }
}
