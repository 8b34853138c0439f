import type { MigrationInterface, QueryRunner } from 'typeorm';

export class ReviseTokens1799000004000 implements MigrationInterface {
  name = 'ReviseTokens1799000004000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- Gateways cache tokens. Noting a token's last use changes nothing that it may do.
      CREATE CONSTRAINT TRIGGER revise
        AFTER UPDATE OF secret_hash, name, person, kind, global_role, user_model, ancestors, expires_at, revoked_at OR DELETE ON gateway.tokens
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION platform.renew_revision('tokens');
      CREATE CONSTRAINT TRIGGER revise AFTER INSERT OR UPDATE OR DELETE ON gateway.grants
        DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION platform.renew_revision('tokens');
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`DROP TRIGGER revise ON gateway.tokens; DROP TRIGGER revise ON gateway.grants`);
  }
}
