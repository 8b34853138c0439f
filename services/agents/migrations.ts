import type { MigrationInterface, QueryRunner } from 'typeorm';

class CreateAgentsSchema1798200004000 implements MigrationInterface {
  name = 'CreateAgentsSchema1798200004000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE SCHEMA agents;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP SCHEMA agents CASCADE');
  }
}

export const agentsMigrations = [CreateAgentsSchema1798200004000];
