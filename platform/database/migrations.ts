import type { MigrationInterface, QueryRunner } from 'typeorm';
import { CreateFailedEvents1798900002000 } from '../bus/create-failed-events.migration.ts';
import { CreatePurges1798300001000 } from '../purges/create-purges.migration.ts';
import { CreateRevisions1799000001000 } from '../revisions/create-revisions.migration.ts';

class CreatePlatformSchema1798200000000 implements MigrationInterface {
  name = 'CreatePlatformSchema1798200000000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query(`
      CREATE SCHEMA platform;

      CREATE UNLOGGED TABLE platform.blobs (
        id text PRIMARY KEY,
        body text NOT NULL,
        created_at timestamptz NOT NULL DEFAULT now()
      );

      CREATE TABLE platform.model_spend (
        day date NOT NULL,
        project_id integer NOT NULL,
        feature text NOT NULL,
        model text NOT NULL,
        tokens bigint NOT NULL,
        PRIMARY KEY (day, project_id, feature, model)
      );
    `);
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('DROP SCHEMA platform CASCADE');
  }
}

export const platformMigrations = [
  CreatePlatformSchema1798200000000,
  CreatePurges1798300001000,
  CreateFailedEvents1798900002000,
  CreateRevisions1799000001000,
];
