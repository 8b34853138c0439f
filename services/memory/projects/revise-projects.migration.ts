import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ReviseProjects1799000003000 implements MigrationInterface {
  name = 'ReviseProjects1799000003000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Gateways cache which project a name or a remote stands for.
      CREATE CONSTRAINT TRIGGER revise AFTER UPDATE OF slug, owner, review_agent_writes OR DELETE ON memory.projects
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION platform.renew_revision('projects');
      CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON memory.remotes
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION platform.renew_revision('projects');
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`DROP TRIGGER revise ON memory.projects; DROP TRIGGER revise ON memory.remotes`);
  }
}
