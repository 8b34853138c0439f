import type { MigrationInterface, QueryRunner } from 'typeorm';

export class CreateRevisions1799000001000 implements MigrationInterface {
  name = 'CreateRevisions1799000001000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE TABLE platform.revisions (name text PRIMARY KEY, revision uuid NOT NULL);

      -- For deferred triggers. The row is then the last that a transaction locks, so it causes no deadlock.
      -- A revision is random, since a counter would repeat itself after a restore or a failover.
      CREATE FUNCTION platform.renew_revision() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO platform.revisions VALUES (TG_ARGV[0], gen_random_uuid())
        ON CONFLICT (name) DO UPDATE SET revision = excluded.revision;
        RETURN NULL;
      END $$;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query(`DROP FUNCTION platform.renew_revision; DROP TABLE platform.revisions`);
  }
}
