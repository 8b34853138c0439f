import { Injectable, type OnApplicationShutdown, type OnModuleInit } from '@nestjs/common';
import { Subject } from 'rxjs';
import { Config } from '#platform/config';
import { Database, type Transaction } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { Readiness } from '#platform/health';
import { Embedder } from '../embedding/embedder.ts';
import { configuredChoice, identify, isModelOff, modelFor, type ModelChoice } from '../embedding/model-choice.ts';
import { adoptSettings, lockSpaces, nameCollections, queueUnembedded, spacesInUse } from './space-table.ts';
import type { StoredSpace } from './space.entity.ts';

/** A space is a running model together with its vectors. Vectors of two spaces are never compared. */
export interface Space extends Pick<StoredSpace, 'key' | 'collection'> {
  choice: ModelChoice;
  embedder: Embedder;
}

/** Runs the models that Postgres names, so that all replicas use the same. */
@Injectable()
export class Spaces implements OnModuleInit, OnApplicationShutdown {
  /** This emits when a model becomes ready, or begins to serve searches. */
  readonly changed = new Subject<void>();
  serving: Space;
  filling?: Space;
  readonly isOff: boolean;
  private refreshing = Promise.resolve();

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly failures: Failures,
    readiness: Readiness,
  ) {
    this.isOff = isModelOff(config.settings);
    this.serving = {
      key: 0,
      collection: null,
      choice: configuredChoice(config.settings),
      embedder: new Embedder(null, failures),
    };
    readiness.observe('embedding model', () => {
      const unavailableReason = this.serving.embedder.unavailableReason();
      if (unavailableReason && !this.isOff) throw new Error(unavailableReason);
    });
  }

  async onModuleInit(): Promise<void> {
    if (this.isOff) return;
    const chosen = identify(this.serving.choice, this.config.settings);
    await this.change((sql) => adoptSettings(sql, chosen));
    await queueUnembedded(this.database, this.serving.key, 'embed');
  }

  onApplicationShutdown(): void {
    for (const { embedder } of this.inUse()) embedder.close();
  }

  inUse(): Space[] {
    return this.filling ? [this.serving, this.filling] : [this.serving];
  }

  async change(work: (sql: Transaction) => Promise<void>): Promise<void> {
    await this.database.transaction(async (sql) => {
      await lockSpaces(sql);
      await work(sql);
      if (this.config.qdrant) await nameCollections(sql);
    });
    await this.refresh();
  }

  /** Rereads the spaces. Calls take turns, or a slow earlier read could overwrite a later one. */
  refresh(): Promise<void> {
    const read = async (): Promise<void> => this.follow(await spacesInUse(this.database));
    return (this.refreshing = this.refreshing.then(read, read));
  }

  private follow(rows: StoredSpace[]): void {
    const before = this.inUse();
    const spaceOf = (row: StoredSpace | undefined): Space | undefined =>
      row && { ...row, embedder: before.find(({ key }) => key === row.key)?.embedder ?? this.start(row) };
    this.serving = spaceOf(rows.find(({ state }) => state === 'serving'))!;
    this.filling = spaceOf(rows.find(({ state }) => state === 'filling'));
    for (const { key, embedder } of before) if (!rows.some((row) => row.key === key)) embedder.closeWhenIdle();
    if (before[0]!.key !== this.serving.key) this.changed.next();
  }

  private start(row: StoredSpace): Embedder {
    const embedder = new Embedder(modelFor(row, this.config.settings), this.failures);
    embedder.becameReady.subscribe(() => this.changed.next());
    return embedder;
  }
}
