import { Controller } from '@nestjs/common';
import { ProblemError, type Input, type Output, type RunnerJob } from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { OpenRuns } from '../runs/open-runs.ts';
import { StoredJob } from './entities.ts';
import { findJobPart, finishJob } from './job-table.ts';

const noSuchJob = (): ProblemError =>
  new ProblemError(
    'unauthenticated',
    'No job has this ticket. Its run may have ended or been stopped, so check the status of the run.',
  );

@Controller()
export class JobsController {
  constructor(
    private readonly database: Database,
    private readonly openRuns: OpenRuns,
  ) {}

  @Handles('runnerJob')
  async job({ ticket }: Input<'runnerJob'>): Promise<RunnerJob> {
    const found = await this.database.repository(StoredJob).findOneBy({ ticketHash: sha256(ticket) });
    // The kill switch may have been turned on while the job waited for the runner.
    if (!found || !(await this.openRuns.unlessStopped(found.runId))) throw noSuchJob();
    return found.job;
  }

  @Handles('runnerJobPart')
  async part({ ticket, part }: Input<'runnerJobPart'>): Promise<Output<'runnerJobPart'>> {
    const found = await findJobPart(this.database, sha256(ticket), part);
    if (!found) throw noSuchJob();
    return found;
  }

  @Handles('finishRunnerJob')
  async finish({ ticket, result }: Input<'finishRunnerJob'>): Promise<Output<'finishRunnerJob'>> {
    if (!(await finishJob(this.database, sha256(ticket), result))) throw noSuchJob();
    return {};
  }
}
