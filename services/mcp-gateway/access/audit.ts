import { Injectable, Logger } from '@nestjs/common';
import { messageOf, ProblemError, type AuditRecord, type Caller, type Input, type Output } from '#contracts';
import { BackgroundLoop, Looping } from '#platform/background-loop';
import { Config } from '#platform/config';
import { Database, isoTime } from '#platform/database/database';
import { newestFirst } from '#platform/database/pages';
import { currentIds } from '#platform/tracing';

const HOUR_MS = 3_600_000;
/** The fields that name what was acted on. No other is kept, since it may be a memory's text. */
const SUBJECTS = ['id', 'person', 'loop', 'model'];
const LONGEST = 200;

interface Act {
  caller: Pick<Caller, 'person' | 'kind' | 'tokenId'>;
  operation: string;
  project?: string;
  input?: unknown;
  /** Otherwise only a refusal is. */
  isAlwaysKept: boolean;
}

/** Who signed in, decided, configured or was refused. Ordinary writes are in each project's activity log. */
@Injectable()
export class Audit extends Looping {
  protected readonly loop = new BackgroundLoop('Audit', HOUR_MS, async () => {
    await this.database.query('DELETE FROM gateway.audit WHERE at < now() - make_interval(days => $1)', [
      this.config.settings.MEMORY_AUDIT_DAYS,
    ]);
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
    const { rows, nextCursor } = await newestFirst<{ key: number; at: string; record: Omit<AuditRecord, 'at'> }>(
      (clauses, values) =>
        this.database.query(`SELECT key, ${isoTime('at')} AS at, record FROM gateway.audit WHERE ${clauses}`, values),
      { "record->>'person' = ?": person },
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
    const record: Omit<AuditRecord, 'at'> = {
      person,
      kind,
      tokenId,
      operation,
      outcome,
      requestId: currentIds().requestId ?? null,
      project: storable(project),
      subject: storable(subject),
    };
    const json = JSON.stringify(record);
    await this.database
      .query('INSERT INTO gateway.audit (record) VALUES ($1)', [json])
      .catch((error: unknown) => Logger.warn(`Not recorded (${messageOf(error)}): ${json}`, 'Audit'));
  }
}

const storable = (text = ''): string | null => text.slice(0, LONGEST).replace(/\p{C}/gu, '\ufffd') || null;
