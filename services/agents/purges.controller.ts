import { Controller } from '@nestjs/common';
import type { Input, Output, PurgeCounts } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { PurgeSweeper, type Sweep } from '#platform/purges/purge-sweeper';
import { sweepSessions } from './sessions/erasure.ts';
import { sweepWorkspaces } from './workspaces/erasure.ts';

@Controller()
export class PurgesController extends PurgeSweeper {
  constructor(database: Database) {
    super('agents', database);
  }

  @Handles('purgeInAgents')
  purge(input: Input<'purgeInAgents'>): Promise<Output<'purgeInAgents'>> {
    return this.answer(input);
  }

  /** Transcripts are private, so the reply does not count them and a dry run does not read them. */
  protected async sweep(sweep: Sweep): Promise<PurgeCounts> {
    if (!sweep.isDryRun) await sweepSessions(this.database, sweep);
    return { workspaces: await sweepWorkspaces(this.database, sweep) };
  }
}
