import { Injectable } from '@nestjs/common';
import { LessThan } from 'typeorm';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { StoredTelling, UnansweredPrompt } from './entities.ts';

const HOUR_MS = 3_600_000;

const olderThan = (days: number) => ({ at: LessThan(new Date(Date.now() - days * 24 * HOUR_MS)) });

/** A prompt is kept as long as a transcript, and the record of what was told as long as the activity log. */
@Injectable()
export class UsageRetention extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Usage retention', HOUR_MS, () => this.eraseOld());

  constructor(
    private readonly config: Config,
    private readonly database: Database,
  ) {
    super();
  }

  async eraseOld(): Promise<void> {
    const { MEMORY_SESSION_DAYS, MEMORY_ACTIVITY_DAYS } = this.config.settings;
    await this.database.repository(UnansweredPrompt).delete(olderThan(MEMORY_SESSION_DAYS));
    await this.database.repository(StoredTelling).delete(olderThan(MEMORY_ACTIVITY_DAYS));
  }
}
