import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CountDeliveryAttempts1799100031000 implements MigrationInterface {
  name = 'CountDeliveryAttempts1799100031000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(
      'ALTER TABLE gateway.held_deliveries ADD attempts integer NOT NULL DEFAULT 0, ALTER due_at DROP NOT NULL',
    );
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`
      UPDATE gateway.held_deliveries SET due_at = now() WHERE due_at IS NULL;
      ALTER TABLE gateway.held_deliveries DROP attempts, ALTER due_at SET NOT NULL;
    `);
  }
}
