import { Module, type DynamicModule, type Type } from '@nestjs/common';
import { Bus } from './bus/bus.ts';
import { Consumers } from './bus/consumers.ts';
import { LargePayloads } from './bus/large-payloads.ts';
import { Rpc } from './bus/rpc.ts';
import { Config } from './config.ts';
import { Database, type EntityClass, type Migration, type Sql } from './database/database.ts';
import { Failures } from './failures.ts';
import { HealthController, Readiness } from './health.ts';
import { LanguageModel } from './language-model.ts';
import { Metrics } from './metrics.ts';
import { ModelSpend } from './model-spend.ts';
import { StoreFiles } from './purges/store-files.ts';
import { Retries } from './queues/retries.ts';
import { RunnerHost } from './runner-host.ts';
import { SavedSettings } from './saved-settings.ts';
import { Sealer } from './sealer.ts';
import { TemporalServer } from './temporal-server.ts';

/** Drops what a backup knew of its old surroundings, and gives what the operator should be told. */
export type AfterRestore = (restored: Sql) => Promise<string[]>;

/** What a service gives the server. */
export interface ServiceDefinition {
  module: Type;
  schema: string;
  migrations: Migration[];
  entities: EntityClass[];
  /** Reads what it needs of the store that a restore is about to replace, and gives the step that ends the restore. */
  beforeRestore?: (replaced: Sql) => AfterRestore | Promise<AfterRestore>;
}

/** What differs between the two modes. */
export interface Adapters {
  config: Config;
  database: Database;
  bus: Bus;
  temporal: TemporalServer;
  runner: RunnerHost;
  saved: SavedSettings;
  files: StoreFiles;
}

@Module({})
export class PlatformModule {
  static with({ config, database, bus, temporal, runner, saved, files }: Adapters): DynamicModule {
    const providers = [
      { provide: Config, useValue: config },
      { provide: Database, useValue: database },
      { provide: Bus, useValue: bus },
      { provide: TemporalServer, useValue: temporal },
      { provide: RunnerHost, useValue: runner },
      { provide: SavedSettings, useValue: saved },
      { provide: StoreFiles, useValue: files },
      Consumers,
      LargePayloads,
      Rpc,
      Failures,
      LanguageModel,
      Metrics,
      ModelSpend,
      Readiness,
      Retries,
      Sealer,
    ];
    return { module: PlatformModule, global: true, controllers: [HealthController], providers, exports: providers };
  }
}
