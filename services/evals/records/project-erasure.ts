import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Consumers } from '#platform/bus/consumers';
import { Database } from '#platform/database/database';
import { StoredEvalComparison, StoredEvalRun } from './entities.ts';

/** Drops a deleted project's records. A purge needs nothing here, since they hold no memory's text. */
@Injectable()
export class ProjectErasure implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly consumers: Consumers,
  ) {}

  onModuleInit(): Promise<void> {
    return this.consumers.consume('evals-records', async ({ type, projectId }) => {
      if (type !== 'project.deleted') return;
      await this.database.repository(StoredEvalRun).delete({ projectId });
      await this.database.repository(StoredEvalComparison).delete({ projectId });
    });
  }
}
