import type { MigrationInterface, QueryRunner } from 'typeorm';

export class AddKnownSince1799100012000 implements MigrationInterface {
  name = 'AddKnownSince1799100012000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      -- From when a version counts in a read of the past. Lists, both search indexes and Qdrant must agree on this.
      -- An import may bring only the last state of an old memory, which is then the best that is known since its creation.
      CREATE FUNCTION memory.known_since(version integer, created_at timestamptz, updated_at timestamptz) RETURNS timestamptz
      LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT CASE WHEN version = 1 THEN least(created_at, updated_at) ELSE updated_at END $$;
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP FUNCTION memory.known_since');
  }
}
