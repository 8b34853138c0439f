import { toUnitLength } from '../../embedding/embedder.ts';
import { isFiltered, type Scope } from '../scope.ts';
import { closestFirst, type PassageIndex, type VectorHit } from '../search-index.ts';
import type { ResidentProject } from './resident-project.ts';
import type { RowSet } from './row-set.ts';

/**
 * From this many passages on, scanning them all for each of a query's results would cost several times the query
 * itself.
 */
const LARGE = 50_000;
/** In a large project, lookups near a query's results search only its shortlist for this many memories. */
const NEARBY_MEMORIES = 100;

/**
 * Caches a request's work for one project and scope, since the request searches again for each of its leading results.
 */
interface Selection {
  among: RowSet;
  shortlists: Map<Float32Array, Int32Array>;
}

/** Searches several projects' vectors in memory as one index. An instance serves one request. */
export class ResidentPassages implements PassageIndex {
  constructor(
    private readonly projects: ResidentProject[],
    private readonly centre?: Float32Array,
    private readonly selections = new Map<string, Selection>(),
  ) {}

  nearest(vector: Float32Array, scope: Scope, limit: number): Promise<VectorHit[]> {
    const hits = this.projects.map((project) =>
      project.passages.nearest(vector, this.shortlist(project, vector, scope, limit), limit),
    );
    return Promise.resolve(hits.length === 1 ? hits[0]! : hits.flat().sort(closestFirst).slice(0, limit));
  }

  around(query: Float32Array): PassageIndex {
    return new ResidentPassages(this.projects, query, this.selections);
  }

  similarityTo(examples: number[], docs: number[]): Promise<Map<number, number>> {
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

  private shortlist(
    { projectId, passages }: ResidentProject,
    vector: Float32Array,
    scope: Scope,
    limit: number,
  ): Int32Array {
    const key = `${projectId} ${isFiltered(scope) && filtersOf(scope)}`;
    const { among, shortlists } = this.selections.get(key) ?? {
      among: passages.select(scope),
      shortlists: new Map<Float32Array, Int32Array>(),
    };
    this.selections.set(key, { among, shortlists });
    const centre = among.size >= LARGE && this.centre;
    const shortlist = centre
      ? (shortlists.get(centre) ?? passages.shortlist(centre, among, NEARBY_MEMORIES))
      : passages.shortlist(vector, among, limit);
    if (centre || limit >= NEARBY_MEMORIES) shortlists.set(centre || vector, shortlist);
    return shortlist;
  }

  private openingsOf(docs: number[]): Float32Array[] {
    return this.projects.flatMap(({ documents, passages }) =>
      documents.rowsOf(docs).flatMap((row) => passages.openingOf(row) ?? []),
    );
  }
}

const filtersOf = ({ tags, type, since, until, asOf, withRetired = false }: Scope): string =>
  JSON.stringify([tags, type, since, until, asOf, withRetired]);
