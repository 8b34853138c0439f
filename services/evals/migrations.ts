import type { MigrationInterface, QueryRunner } from 'typeorm';

class CreateEvalsSchema1798200003000 implements MigrationInterface {
  name = 'CreateEvalsSchema1798200003000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE SCHEMA evals;

      CREATE TABLE evals.runs (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        project_id integer NOT NULL,
        id text NOT NULL,
        suite text NOT NULL,
        figures jsonb NOT NULL,
        -- Apart from the figures, so that a list does not read them.
        results jsonb NOT NULL,
        UNIQUE (project_id, id)
      );

      CREATE TABLE evals.comparisons (
        key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
        project_id integer NOT NULL,
        id text NOT NULL,
        suite text NOT NULL,
        figures jsonb NOT NULL,
        UNIQUE (project_id, id)
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP SCHEMA evals CASCADE');
  }
}

export const evalsMigrations = [CreateEvalsSchema1798200003000];
