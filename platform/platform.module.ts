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
import { Cipher } from './cipher.ts';
import { TemporalServer } from './temporal-server.ts';

/** Removes restored state that belonged to the old deployment, and returns notes for the operator. */
export type AfterRestore = (restored: Sql) => Promise<string[]>;

/** Each service describes itself to the server with this. */
export interface ServiceDefinition {
  module: Type;
  schema: string;
  migrations: Migration[];
  entities: EntityClass[];
  /** Reads what it needs from the store before a restore replaces it, and returns a step to run afterwards. */
  beforeRestore?: (replaced: Sql) => AfterRestore | Promise<AfterRestore>;
}

/** These dependencies differ between embedded mode and a cluster. */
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
      Cipher,
    ];
    return { module: PlatformModule, global: true, controllers: [HealthController], providers, exports: providers };
  }
}
