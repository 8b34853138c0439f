import { Module } from '@nestjs/common';
import type { ServiceDefinition } from '#platform/platform.module';
import { agentsMigrations } from './migrations.ts';

@Module({ controllers: [], providers: [] })
class AgentsModule {}

export const agentsService: ServiceDefinition = { module: AgentsModule, migrations: agentsMigrations };
