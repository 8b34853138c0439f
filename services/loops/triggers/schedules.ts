import { Injectable } from '@nestjs/common';
import type { Client, ScheduleOptions } from '@temporalio/client';
import { messageOf, ProblemError } from '#contracts';
import { BackgroundLoop, BackgroundService } from '#platform/background-loop';
import { Database, type Sql } from '#platform/database/database';
import { newId } from '#platform/ids';
import type { LoopDefinition } from '../catalogue/definition.ts';
import { EnabledLoops } from '../settings/enabled-loops.ts';
import { Settings } from '../settings/settings.ts';
import { Temporal, unlessNamed } from '../temporal/temporal.ts';
import { AppliedSchedule } from './entities.ts';

/** A trial Schedule starts this late, so that it is deleted before it can fire. */
const TRIAL_MS = 30_000;
const CHECK_MS = 30_000;
const RECONFIRM_MS = 10 * 60_000;

/** Keeps Temporal running while a loop is enabled, with a Schedule for each project's scheduled loops. */
@Injectable()
export class Schedules extends BackgroundService {
  protected readonly loop = new BackgroundLoop('Schedules', CHECK_MS, () => this.reconcile());
  /** This records when each Schedule was last seen in Temporal, which may lose its state. */
  private readonly confirmedAt = new Map<string, number>();
  private readonly nextTimes = new Map<string, Date>();

  constructor(
    private readonly database: Database,
    private readonly enabledLoops: EnabledLoops,
    private readonly settings: Settings,
    private readonly temporal: Temporal,
  ) {
    super();
  }

  override onApplicationBootstrap(): void {
    this.settings.changed.subscribe(() => this.loop.wake());
    super.onApplicationBootstrap();
  }

  async check(loop: LoopDefinition, cron: string | undefined): Promise<void> {
    if (cron === undefined) return;
    if (!loop.triggers.includes('schedule'))
      throw new ProblemError(
        'invalid_input',
        `cron: ${loop.id} does not run on a schedule. Leave out the cron expression.`,
      );
    if (!(await this.nextTime(cron)))
      throw new ProblemError('invalid_input', 'cron: names a day that never comes. Check the day and the month.');
  }

  /**
   * Only Temporal knows which expressions it accepts and when they fire, so this creates, reads and deletes a trial
   * Schedule.
   */
  async nextTime(cron: string): Promise<Date | undefined> {
    const known = this.nextTimes.get(cron);
    if (known && known > new Date()) return known;
    const next = await this.temporal.call(async (client) => {
      const options = this.optionsOf(`${this.temporal.taskQueue}.${newId('trial')}`, cron, []);
      const trial = {
        ...options,
        spec: { ...options.spec, startAt: new Date(Date.now() + TRIAL_MS) },
        state: { remainingActions: 1 },
      };
      const handle = await client.schedule.create(trial).catch((error: unknown) => {
        // The SDK throws a TypeError when the server refuses the expression.
        throw error instanceof TypeError
          ? new ProblemError('invalid_input', `cron: ${error.message}. Give five fields, such as "0 3 * * *".`)
          : new ProblemError('unavailable', `Temporal cannot be reached: ${messageOf(error)}`);
      });
      return (await handle.describe().finally(() => handle.delete())).info.nextActionTimes[0];
    });
    if (next) this.nextTimes.set(cron, next);
    return next;
  }

  private async reconcile(): Promise<void> {
    const isEnabled = await this.settings.isAnyEnabled();
    if (isEnabled) await this.temporal.start();
    const table = this.database.repository(AppliedSchedule);
    const applied = new Map((await table.find()).map(({ id, cron }) => [id, cron]));
    for (const { project, loopId, cron } of isEnabled ? await this.enabledLoops.triggeredBy('schedule') : []) {
      const id = `${this.temporal.taskQueue}.${project.id}.${loopId}`;
      const hasChanged = applied.get(id) !== cron;
      const isCurrent = !hasChanged && Date.now() - (this.confirmedAt.get(id) ?? 0) < RECONFIRM_MS;
      applied.delete(id);
      if (isCurrent || !cron) continue;
      await this.temporal.call((client) => put(client, this.optionsOf(id, cron, [project.id, loopId]), hasChanged));
      await table.upsert({ id, cron }, ['id']);
      this.confirmedAt.set(id, Date.now());
    }
    for (const id of applied.keys()) {
      await this.temporal
        .call((client) => client.schedule.getHandle(id).delete())
        .catch(unlessNamed('ScheduleNotFoundError'));
      await table.delete({ id });
    }
  }

  private optionsOf(scheduleId: string, cron: string, args: unknown[]): ScheduleOptions {
    return {
      scheduleId,
      spec: { cronExpressions: [cron] },
      action: { type: 'startWorkflow', workflowType: 'scheduledTrigger', taskQueue: this.temporal.taskQueue, args },
      // A laptop that slept through a scheduled time should run the loop once when it wakes.
      policies: { overlap: 'SKIP', catchupWindow: '1 day' },
    };
  }
}

/** After a restore Temporal may hold a later expression than the backup does, so each must be written to it again. */
export async function forgetAppliedCrons(sql: Sql): Promise<void> {
  await sql.query(`UPDATE loops.schedules SET cron = ''`);
}

/** An update makes Temporal drop the firings that it has missed, so an unchanged Schedule is left alone. */
async function put(client: Client, options: ScheduleOptions, hasChanged: boolean): Promise<void> {
  await client.schedule.create(options).catch(async (error: unknown) => {
    unlessNamed('ScheduleAlreadyRunning')(error);
    if (hasChanged)
      await client.schedule.getHandle(options.scheduleId).update((previous) => ({ ...previous, spec: options.spec }));
  });
}
