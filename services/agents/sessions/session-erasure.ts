import { Injectable, type OnModuleInit } from '@nestjs/common';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { eraseOldSessions, eraseProjectSessions } from './erasure.ts';

const HOUR_MS = 3_600_000;

/** Erases sessions when they grow old or their project is deleted. */
@Injectable()
export class SessionErasure extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Session retention', HOUR_MS, () =>
    eraseOldSessions(this.database, this.config.settings.MEMORY_SESSION_DAYS),
  );

  constructor(
    private readonly database: Database,
    private readonly consumers: Consumers,
    private readonly config: Config,
  ) {
    super();
  }

  onModuleInit(): Promise<void> {
    return this.consumers.consume('agents-sessions', async ({ type, projectId }) => {
      if (type === 'project.deleted') await this.database.transaction((sql) => eraseProjectSessions(sql, projectId));
    });
  }
}
