import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CountMemoryOutboxAttempts1799100001000 implements MigrationInterface {
  name = 'CountMemoryOutboxAttempts1799100001000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE memory.outbox ADD attempts integer NOT NULL DEFAULT 0, ALTER leased_until DROP NOT NULL',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE memory.outbox DROP attempts');
  }
}
