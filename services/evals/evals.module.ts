import { Module } from '@nestjs/common';
import type { ServiceDefinition } from '#platform/platform.module';
import { evalsMigrations } from './migrations.ts';
import { StoredEvalComparison, StoredEvalRun } from './records/entities.ts';
import { ProjectErasure } from './records/project-erasure.ts';
import { RecordsController } from './records/records.controller.ts';

@Module({ controllers: [RecordsController], providers: [ProjectErasure] })
class EvalsModule {}

export const evalsService: ServiceDefinition = {
  module: EvalsModule,
  schema: 'evals',
  migrations: evalsMigrations,
  entities: [StoredEvalRun, StoredEvalComparison],
};
