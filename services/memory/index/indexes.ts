import { Injectable } from '@nestjs/common';
import { Database } from '#platform/database/database';
import { Qdrant } from '../qdrant/qdrant.ts';
import { Spaces, type Space } from '../spaces/spaces.ts';
import { ResidentCache } from './resident/cache.ts';
import { ResidentPassages } from './resident/resident-passages.ts';
import { ResidentTexts } from './resident/resident-texts.ts';
import type { PassageIndex, TextIndex } from './search-index.ts';
import { CommonTerms } from './stored/common-terms.ts';
import { StoredPassages } from './stored/stored-passages.ts';
import { StoredTexts } from './stored/stored-texts.ts';

/** Holds the indexes of some projects for one request. */
export interface OpenIndexes {
  texts: TextIndex;
  passages: PassageIndex;
  /** If true, it is known without asking Postgres that no memory is waiting for its vectors. */
  isAllEmbedded: boolean;
}

/** Opens the indexes in this process's memory where it can, and otherwise the stored ones. */
@Injectable()
export class Indexes {
  constructor(
    private readonly cache: ResidentCache,
    private readonly common: CommonTerms,
    private readonly database: Database,
    private readonly qdrant: Qdrant,
    private readonly spaces: Spaces,
  ) {}

  /** The returned indexes hold every write that had committed before this call. */
  async open(projectIds: number[], space = this.spaces.serving): Promise<OpenIndexes> {
    const projects = await this.cache.upToDate(projectIds);
    const stored = this.stored(projectIds, space);
    if (!projects) return stored;
    const texts = new ResidentTexts(projects.map(({ documents }) => documents));
    if (this.qdrant.isUsed || projects.some((project) => project.space !== space.key)) return { ...stored, texts };
    const isAllEmbedded = projects.every((project) => project.isAllEmbedded);
    return { texts, passages: new ResidentPassages(projects), isAllEmbedded };
  }

  stored(projectIds: number[], space: Space): OpenIndexes {
    return {
      texts: new StoredTexts(this.database, this.common, projectIds),
      passages: new StoredPassages(this.database, this.qdrant, space),
      isAllEmbedded: false,
    };
  }
}
