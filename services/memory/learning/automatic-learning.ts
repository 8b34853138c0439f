import { Injectable, type OnModuleInit } from '@nestjs/common';
import { hasCode, ProblemError, unless, type Actor, type Output } from '#contracts';
import { callerWithoutRole, OWN_NAMES } from '#contracts/access';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Consumers } from '#platform/bus/consumers';
import { Rpc } from '#platform/bus/rpc';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { LanguageModel } from '#platform/language-model';
import { Retries } from '#platform/queues/retries';
import { MAX_ATTEMPTS } from '#platform/queues/retry-rule';
import { Projects } from '../projects/projects.ts';
import { admit } from './admission.ts';
import { LearningSession, type Outcome } from './entities.ts';
import { readRun } from './read-run.ts';
import { Reflector } from './reflector.ts';

const ACTOR: Actor = { kind: 'system', name: OWN_NAMES.learning };
const CALLER = callerWithoutRole(ACTOR.name);
const QUEUE = { name: 'learning', entity: LearningSession };
const POLL_MS = 15_000;
/** If the replica that took a session dies, another takes over after this long. */
const LEASE_SECONDS = 120;
const CALLS_AN_HOUR = { inAll: 8, ofPerson: 4 };
/** A session that keeps failing must not use up the calls that its owner's other sessions need. */
const CALLS_PER_SESSION = 2;

const EMPTY_OUTCOME = { signals: [], score: 0, staged: 0, promoted: 0 };

type LeasedSession = Pick<LearningSession, 'sessionId' | 'projectId' | 'learntEntries' | 'finishes' | 'attempts'> & {
  modelCalls: number;
};

/** Holds what an attempt has found out about its session, which is recorded even if the attempt then fails. */
interface AttemptState {
  owner: string | null;
  admission?: Partial<Outcome>;
  modelCalls: number;
}

/** Learns from each session that finishes. The event only queues it, so a slow model holds up no other event. */
@Injectable()
export class AutomaticLearning extends BackgroundService implements OnModuleInit {
  protected readonly loop = new BackgroundLoop('Learning', POLL_MS, () => this.round());

  constructor(
    private readonly consumers: Consumers,
    private readonly rpc: Rpc,
    private readonly config: Config,
    private readonly database: Database,
    private readonly failures: Failures,
    private readonly model: LanguageModel,
    private readonly projects: Projects,
    private readonly reflector: Reflector,
    private readonly retries: Retries,
  ) {
    super();
    retries.track(QUEUE);
  }

  private get isOn(): boolean {
    return this.config.settings.MEMORY_LEARNING !== 'off';
  }

  /**
   * Events are consumed even while learning is off, or turning it on would replay every session that finished
   * meanwhile.
   */
  async onModuleInit(): Promise<void> {
    await this.retries.unpark(QUEUE);
    await this.consumers.consume('memory-learning', async ({ type, projectId, sessionId }) => {
      if (type !== 'session.finished' || !this.isOn) return;
      await this.enqueue(projectId, sessionId);
      this.loop.wake();
    });
  }

  override onApplicationBootstrap(): void {
    if (this.isOn) super.onApplicationBootstrap();
  }

  /** A session that finishes again starts with no failed attempts, and keeps a lease that is running. */
  private async enqueue(projectId: number, sessionId?: string): Promise<void> {
    await this.database.query(
      `INSERT INTO memory.learning_sessions AS known (session_id, project_id, due_at)
       SELECT $1, id, now() FROM memory.projects WHERE id = $2
       ON CONFLICT (session_id) DO UPDATE SET finishes = known.finishes + 1, tries = 0, due_at = coalesce(known.due_at, now())`,
      [sessionId, projectId],
    );
  }

  private async leaseNext(): Promise<LeasedSession | undefined> {
    const [due] = await this.database.query<LeasedSession>(
      `UPDATE memory.learning_sessions SET due_at = now() + make_interval(secs => $1) WHERE session_id = (
         SELECT session_id FROM memory.learning_sessions WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
       RETURNING session_id AS "sessionId", project_id AS "projectId", learnt_entries AS "learntEntries", finishes, tries AS attempts,
         coalesce((outcome->>'modelCalls')::integer, 0) AS "modelCalls"`,
      [LEASE_SECONDS],
    );
    return due;
  }

  private async round(): Promise<boolean> {
    const due = await this.leaseNext();
    if (!due) return false;
    const state: AttemptState = { owner: null, modelCalls: due.modelCalls };
    await this.learn(due, state).catch((error: unknown) => this.fail(due, state, error));
    return true;
  }

  /** Only the first failure and the last are reported, so that retries do not fill the error log. */
  private async fail(due: LeasedSession, state: AttemptState, error: unknown): Promise<void> {
    const { sessionId, projectId, finishes } = due;
    const code = error instanceof ProblemError ? error.problem.code : 'internal';
    await this.record(due, state, { outcome: code }, { hasFailed: true });
    const [attempts, work] = [due.attempts + 1, `Learning from session ${sessionId}`];
    const seconds = await this.retries.recordFailure(QUEUE, {
      where: { sessionId, finishes },
      attempts,
      work,
      projectId,
      error,
    });
    if (attempts > 1 && seconds !== null) return;
    const nextStep =
      seconds === null
        ? `The server's log has the cause. The session's owner can run "memory reflect ${sessionId}".`
        : 'It will be tried again.';
    this.failures.report({ kind: 'learning.failed', message: `${work} failed (${code}). ${nextStep}`, projectId });
  }

  private async learn(due: LeasedSession, state: AttemptState): Promise<void> {
    const { sessionId: id, projectId } = due;
    const project = await this.projects.byId(projectId);
    const run = await readRun(due.learntEntries, (page) =>
      this.rpc.call('transcriptForService', { id, projectId, ...page }, { caller: CALLER }),
    ).catch(unless('not_found'));
    if (!project || !run) {
      await this.database.repository(LearningSession).delete({ sessionId: id });
      return;
    }

    const { entries, session, opensUserModel } = run;
    const { MEMORY_LEARNING: mode, MEMORY_LEARNING_SENSITIVITY: sensitivity } = this.config.settings;
    const { skipped, ...admission } = admit(entries, session.tokens.total, sensitivity);
    Object.assign(state, { owner: session.owner, admission });
    // A skipped run's entries stay unlearnt, so they are scored again together with what follows them.
    if (skipped) return this.record(due, state, { outcome: skipped });

    const reflect = (usesModel: boolean): Promise<Output<'reflect'>> =>
      this.reflector.reflect({
        project,
        actor: ACTOR,
        session: id,
        entries,
        usesModel,
        promotes: mode === 'auto',
        owner: { ...CALLER, person: session.owner, userModel: opensUserModel },
      });
    const usesModel = state.modelCalls < CALLS_PER_SESSION && (await this.reserveModelCall(session.owner));
    if (usesModel) state.modelCalls++;
    const isLastAttempt = due.attempts + 1 >= MAX_ATTEMPTS;
    const { proposals, abstained } = await reflect(usesModel).catch((error: unknown) => {
      // A model's fault must not park the session, or what the user explicitly asked to remember would be lost.
      if (hasCode(error, 'model_over_budget') || (usesModel && isLastAttempt)) return reflect(false);
      throw error;
    });
    const promoted = proposals.filter(({ status }) => status === 'approved').length;
    const outcome = { outcome: abstained ?? 'learnt', staged: proposals.length, promoted };
    await this.record(due, state, outcome, { learnt: entries.length });
  }

  /** A session that has finished again meanwhile is due at once. Otherwise a failure keeps its lease for `Retries` to replace. */
  private async record(
    due: LeasedSession,
    { owner, admission, modelCalls }: AttemptState,
    outcome: Pick<Outcome, 'outcome'> & Partial<Outcome>,
    { learnt = 0, hasFailed = false } = {},
  ): Promise<void> {
    const whole: Outcome = { ...EMPTY_OUTCOME, ...admission, ...outcome, ...(hasFailed && { modelCalls }) };
    await this.database.query(
      `UPDATE memory.learning_sessions SET owner = coalesce($2, owner), outcome = $3, learnt_entries = greatest(learnt_entries, $4), updated_at = now(),
         tries = CASE WHEN $6 THEN tries ELSE 0 END, due_at = CASE WHEN finishes > $5 THEN now() WHEN $6 THEN due_at END
       WHERE session_id = $1`,
      [due.sessionId, owner, JSON.stringify(whole), due.learntEntries + learnt, due.finishes, hasFailed],
    );
  }

  /**
   * Counts a model call against the hourly limits. It returns false if there is no model, or a limit has been reached.
   */
  private async reserveModelCall(owner: string): Promise<boolean> {
    if (!this.model.feature().available) return false;
    return this.database.transaction(async (sql) => {
      await sql.query('LOCK TABLE memory.learning_calls IN EXCLUSIVE MODE');
      await sql.query(`DELETE FROM memory.learning_calls WHERE at < now() - interval '1 hour'`);
      const booked = await sql.query(
        `INSERT INTO memory.learning_calls (owner) SELECT $1 FROM memory.learning_calls
         HAVING count(*) < $2 AND count(*) FILTER (WHERE owner = $1) < $3 RETURNING 1`,
        [owner, CALLS_AN_HOUR.inAll, CALLS_AN_HOUR.ofPerson],
      );
      return booked.length > 0;
    });
  }
}
