import { toUnitLength } from '../../embedding/embedder.ts';
import type { Scope } from '../scope.ts';
import { closestFirst, type PassageIndex, type VectorHit } from '../search-index.ts';
import type { ResidentProject } from './resident-project.ts';

/** Several projects' vectors in memory, searched as one. */
export class ResidentPassages implements PassageIndex {
  constructor(private readonly projects: ResidentProject[]) {}

  nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]> {
    const hits = this.projects.flatMap(({ passages }) => passages.nearest(vector, scope, limit));
    return Promise.resolve(hits.sort(closestFirst).slice(0, limit));
  }

  likenessTo(examples: number[], docs: number[]): Promise<Map<number, number>> {
    const [sum, ...others] = this.openingsOf(examples);
    if (!sum) return Promise.resolve(new Map<number, number>());
    for (const other of others) for (let index = 0; index < sum.length; index++) sum[index]! += other[index]!;
    const mean = toUnitLength(sum);
    const cosines = this.projects.flatMap(({ documents, passages }) =>
      passages.cosinesToOpenings(mean, documents.rowsOf(docs)),
    );
    return Promise.resolve(new Map(cosines));
  }

  openingOf(doc: number): Promise<Float32Array | undefined> {
    return Promise.resolve(this.openingsOf([doc])[0]);
  }

  private openingsOf(docs: number[]): Float32Array[] {
    return this.projects.flatMap(({ documents, passages }) =>
      documents.rowsOf(docs).flatMap((row) => passages.openingOf(row) ?? []),
    );
  }
}
