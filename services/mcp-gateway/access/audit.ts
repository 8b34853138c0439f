import { Injectable, Logger } from '@nestjs/common';
import { JsonContains, LessThan } from 'typeorm';
import { messageOf, ProblemError, type Caller, type Input, type Output } from '#contracts';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { currentIds } from '#platform/tracing';
import { AuditEntry } from './entities.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** The fields that name what was acted on. No other is kept, since it may be a memory's text. */
const SUBJECTS = ['id', 'person', 'loop', 'model'];
const LONGEST = 200;

interface Act {
  caller: Pick<Caller, 'person' | 'kind' | 'tokenId'>;
  operation: string;
  project?: string;
  input?: unknown;
  /** If false, only forbidden calls are audited. */
  isAlwaysKept: boolean;
}

/** Who signed in, decided, configured or was refused. Ordinary writes are in each project's activity log. */
@Injectable()
export class Audit extends Looping {
  protected readonly loop = new BackgroundLoop('Audit', HOUR_MS, async () => {
    const oldest = new Date(Date.now() - this.config.settings.MEMORY_AUDIT_DAYS * DAY_MS);
    await this.database.repository(AuditEntry).delete({ at: LessThan(oldest.toISOString()) });
  });

  constructor(
    private readonly config: Config,
    private readonly database: Database,
  ) {
    super();
  }

  async around<Result>(act: Act, work: () => Promise<Result>): Promise<Result> {
    try {
      const output = await work();
      if (act.isAlwaysKept) await this.record(act, 'ok', output);
      return output;
    } catch (error) {
      const outcome = error instanceof ProblemError ? error.code : 'internal';
      if (act.isAlwaysKept || outcome === 'forbidden') await this.record(act, outcome);
      throw error;
    }
  }

  async list({ person, cursor, limit }: Input<'listAudit'>): Promise<Output<'listAudit'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(AuditEntry),
      person === undefined ? {} : { record: JsonContains({ person }) },
      { cursor, limit },
    );
    return { records: rows.map(({ at, record }) => ({ at, ...record })), nextCursor };
  }

  /** What was done cannot be taken back, so a record that Postgres does not take goes to the log. */
  private async record(
    { caller: { person, kind, tokenId }, operation, project, input }: Act,
    outcome: string,
    output?: unknown,
  ): Promise<void> {
    const named = [input, output].flatMap((fields) =>
      SUBJECTS.map((name) => (fields as Record<string, unknown> | null | undefined)?.[name]),
    );
    const subject = [...new Set(named.filter((value) => typeof value === 'string'))].join(' ');
    const record: AuditEntry['record'] = {
      person,
      kind,
      tokenId,
      operation,
      outcome,
      requestId: currentIds().requestId ?? null,
      project: storable(project),
      subject: storable(subject),
    };
    await this.database
      .repository(AuditEntry)
      .insert({ record })
      .catch((error: unknown) => Logger.warn(`Not recorded (${messageOf(error)}): ${JSON.stringify(record)}`, 'Audit'));
  }
}

const storable = (text = ''): string | null => text.slice(0, LONGEST).replace(/\p{C}/gu, '\ufffd') || null;
