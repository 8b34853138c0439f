import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CountLoopsOutboxAttempts1799100003000 implements MigrationInterface {
  name = 'CountLoopsOutboxAttempts1799100003000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE loops.outbox ADD attempts integer NOT NULL DEFAULT 0, ALTER leased_until DROP NOT NULL',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE loops.outbox DROP attempts');
  }
}
