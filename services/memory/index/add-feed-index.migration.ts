import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddFeedIndex1799000002000 implements MigrationInterface {
  name = 'AddFeedIndex1799000002000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- A process follows a project's versions in the order of their docs.
      CREATE INDEX versions_feed_idx ON memory.versions (project_id, doc);
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP INDEX memory.versions_feed_idx');
  }
}
