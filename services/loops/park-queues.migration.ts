import type { MigrationInterface, QueryRunner } from 'typeorm';

/** Lets a task or a mirror's fetch count its failures, and be parked without a due time. */
export class ParkLoopsQueues1799100021000 implements MigrationInterface {
  name = 'ParkLoopsQueues1799100021000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      ALTER TABLE loops.errands ALTER due_at DROP NOT NULL;
      ALTER TABLE loops.repositories ADD attempts integer NOT NULL DEFAULT 0, ALTER due_at DROP NOT NULL;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      UPDATE loops.errands SET due_at = now() WHERE due_at IS NULL;
      UPDATE loops.repositories SET due_at = now() WHERE due_at IS NULL;
      ALTER TABLE loops.errands ALTER due_at SET NOT NULL;
      ALTER TABLE loops.repositories DROP attempts, ALTER due_at SET NOT NULL;
    `);
  }
}
