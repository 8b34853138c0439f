import type { MigrationInterface, QueryRunner } from 'typeorm';

/** TypeORM tells rows apart by their primary key, and a setting's scope cannot be one because it may be null. */
export class AddLoopSettingsKey1799100022000 implements MigrationInterface {
  name = 'AddLoopSettingsKey1799100022000';

  async up(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE loops.settings ADD key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY');
  }

  async down(runner: QueryRunner): Promise<void> {
    await runner.query('ALTER TABLE loops.settings DROP key');
  }
}
