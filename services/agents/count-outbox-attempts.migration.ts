import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CountAgentsOutboxAttempts1799100002000 implements MigrationInterface {
  name = 'CountAgentsOutboxAttempts1799100002000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE agents.outbox ADD attempts integer NOT NULL DEFAULT 0, ALTER leased_until DROP NOT NULL',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE agents.outbox DROP attempts');
  }
}
