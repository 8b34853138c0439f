import { Controller } from '@nestjs/common';
import { messageOf, ProblemError, type EmbeddingStatus, type Input, type SpaceStatus } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Config } from '#platform/config';
import { Database } from '#platform/database/database';
import { configuredChoice, identify, type ModelChoice } from '../embedding/model-choice.ts';
import { PassageVector } from '../index/entities.ts';
import { Jobs } from '../index/jobs.ts';
import { QdrantCopy } from '../qdrant/copy.ts';
import { Qdrant } from '../qdrant/qdrant.ts';
import { queueMissingEmbeddings, moveTo } from './space-table.ts';
import { Spaces, type Space } from './spaces.ts';

@Controller()
export class EmbeddingsController {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly spaces: Spaces,
    private readonly jobs: Jobs,
    private readonly qdrant: Qdrant,
    private readonly copy: QdrantCopy,
  ) {}

  @Handles('embeddingStatus')
  async status(): Promise<EmbeddingStatus> {
    if (!this.spaces.isOff) await this.spaces.refresh();
    const { serving, filling } = this.spaces;
    const { collection } = serving;
    const held =
      this.qdrant.isUsed && collection
        ? await this.qdrant.count(collection).then(
            (points) => ({ collection, points }),
            (error: unknown) => ({ collection, reason: messageOf(error) }),
          )
        : {};
    return {
      index: { kind: this.qdrant.isUsed ? 'qdrant' : 'pgvector', available: !('reason' in held), ...held },
      serving: await this.describe(serving, 'embed'),
      next: filling ? await this.describe(filling, 'refill') : null,
    };
  }

  @Handles('reindexEmbeddings')
  async reindex({ model, ...given }: Input<'reindexEmbeddings'>): Promise<EmbeddingStatus> {
    if (this.spaces.isOff)
      throw new ProblemError('conflict', 'The server\'s MEMORY_EMBEDDING_MODEL is "off". Change that, and restart it.');
    if (model) {
      const chosen = identify({ ...this.defaultsOf(model), ...given }, this.config.settings);
      await this.spaces.change((sql) => moveTo(sql, chosen));
    } else {
      if (Object.keys(given).length > 0)
        throw new ProblemError('invalid_input', 'model: name the model that the other options are for');
      await queueMissingEmbeddings(this.database, this.spaces.serving.key);
      await this.copy.rebuild(this.spaces.serving.key);
    }
    this.jobs.added.next();
    return this.status();
  }

  /** The serving model keeps its current options, so that naming it is enough to cancel a move. */
  private defaultsOf(model: string): ModelChoice {
    const { choice, embedder } = this.spaces.serving;
    const { host, minSimilarity } = configuredChoice(this.config.settings);
    if (host === choice.host && [choice.model, embedder.status().name].includes(model)) return choice;
    return { model, host, pooling: 'mean', queryPrefix: '', documentPrefix: '', minSimilarity };
  }

  private async describe({ key, embedder }: Space, kind: 'embed' | 'refill'): Promise<SpaceStatus> {
    return {
      model: embedder.status(),
      passages: await this.database.repository(PassageVector).countBy({ space: key }),
      pending: this.spaces.isOff ? 0 : await this.jobs.pendingIn(key, kind),
    };
  }
}
