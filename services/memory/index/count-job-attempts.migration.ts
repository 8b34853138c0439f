import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CountJobAttempts1799100011000 implements MigrationInterface {
  name = 'CountJobAttempts1799100011000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE memory.jobs ADD attempts integer NOT NULL DEFAULT 0, ALTER leased_until DROP NOT NULL',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE memory.jobs DROP attempts');
  }
}
