import { Injectable, Logger } from '@nestjs/common';
import { JsonContains, LessThan } from 'typeorm';
import { messageOf, ProblemError, type Caller, type Input, type Output } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { currentIds } from '#platform/tracing';
import { AuditEntry } from './entities.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** These fields name what was acted on. No other field is stored, since it may hold a memory's text. */
const SUBJECTS = ['id', 'person', 'loop', 'model'];
const MAX_LENGTH = 200;

interface AuditedCall {
  caller: Pick<Caller, 'person' | 'kind' | 'tokenId'>;
  operation: string;
  project?: string;
  input?: unknown;
  /** If false, only forbidden calls are audited. */
  isAlwaysAudited: boolean;
}

/** Records who signed in, decided, configured or was refused. Ordinary writes are in each project's activity log. */
@Injectable()
export class Audit extends BackgroundService {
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

  async around<Result>(audited: AuditedCall, work: () => Promise<Result>): Promise<Result> {
    try {
      const output = await work();
      if (audited.isAlwaysAudited) await this.record(audited, 'ok', output);
      return output;
    } catch (error) {
      const outcome = error instanceof ProblemError ? error.code : 'internal';
      if (audited.isAlwaysAudited || outcome === 'forbidden') await this.record(audited, outcome);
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

  /** The call cannot be undone, so a record that Postgres refuses is written to the log instead. */
  private async record(
    { caller: { person, kind, tokenId }, operation, project, input }: AuditedCall,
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
      .catch((error: unknown) =>
        Logger.warn(`An audit record could not be stored (${messageOf(error)}): ${JSON.stringify(record)}`, 'Audit'),
      );
  }
}

const storable = (text = ''): string | null => text.slice(0, MAX_LENGTH).replace(/\p{C}/gu, '\ufffd') || null;
