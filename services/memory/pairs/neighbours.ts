import { setImmediate } from 'node:timers/promises';
import { Injectable } from '@nestjs/common';
import { z } from 'zod';
import { Database } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { bestOf } from '../index/best-scores.ts';
import { Indexes } from '../index/indexes.ts';
import type { VersionRow } from '../memories/version-table.ts';
import { termsOf } from '../text/analyse.ts';

const NEIGHBOURS = { byRareWords: 12, byCommonWords: 40, byMeaning: 8 };
/** A term in more memories than this is left out, so the cost for one memory does not grow with the project. */
const RARE = 100;
/** This higher limit applies to a memory that has too few rare terms to find its neighbours by. */
const COMMON = 1500;
/** A neighbour must hold this share of the weight of a memory's terms. */
const MIN_SHARE = 0.4;
/** Of two neighbours with the same terms, the shorter is nearer. */
const COST_PER_TERM = 0.03;

const Postings = z.object({ docs: z.array(z.number()), lengths: z.array(z.number()) });
type Postings = z.infer<typeof Postings>;

/**
 * Finds the memories that are worth comparing with a given one. It goes by rare words, and by meaning where those are
 * too few.
 */
@Injectable()
export class Neighbours {
  constructor(
    private readonly database: Database,
    private readonly indexes: Indexes,
  ) {}

  /** Returns the docs of each memory's neighbours, nearest first. The memories must be of one project. */
  async of(memories: VersionRow[]): Promise<number[][]> {
    if (memories.length === 0) return [];
    const { projectId } = memories[0]!;
    const asked = memories.map(({ doc, text }) => ({ doc, terms: [...new Set(termsOf(text))] }));
    const rare = await this.read(
      projectId,
      asked.flatMap(({ terms }) => terms),
      RARE,
    );
    const vague = asked.filter(({ terms }) => isVague(terms, rare));
    const common = await this.read(
      projectId,
      vague.flatMap(({ terms }) => terms.filter((term) => !rare.has(term))),
      COMMON,
    );
    const all = new Map([...rare, ...common]);
    const vaguest = vague.filter(({ terms }) => isVague(terms, all)).map(({ doc }) => doc);
    const near = await this.byMeaning(vaguest, projectId);

    return asked.map((memory) => {
      const [postings, count] = vague.includes(memory)
        ? [all, NEIGHBOURS.byCommonWords]
        : [rare, NEIGHBOURS.byRareWords];
      const lists = memory.terms.flatMap((term) => postings.get(term) ?? []);
      return [...new Set([...sharing(lists, memory.doc, count), ...(near.get(memory.doc) ?? [])])];
    });
  }

  /** Returns, for each doc that is embedded, the docs nearest to its first passage, best first. */
  private async byMeaning(docs: number[], projectId: number): Promise<Map<number, number[]>> {
    const nearest = new Map<number, number[]>();
    if (docs.length === 0) return nearest;
    const scope = { projectIds: [projectId] };
    const { passages } = await this.indexes.open(scope.projectIds);
    for (const doc of docs) {
      const vector = await passages.openingOf(doc);
      const hits = vector ? await passages.nearest(vector, scope, NEIGHBOURS.byMeaning + 1) : [];
      const others = hits.map((hit) => hit.doc).filter((other) => other !== doc);
      nearest.set(doc, others.slice(0, NEIGHBOURS.byMeaning));
      await setImmediate();
    }
    return nearest;
  }

  /** Returns the postings of those terms that have no more than `max`. */
  private async read(projectId: number, terms: string[], max: number): Promise<Map<string, Postings>> {
    if (terms.length === 0) return new Map();
    const rows = await this.database.query<{ term: string; list: unknown }>(
      `SELECT term, list FROM unnest($2::text[]) AS asked (term), LATERAL (
         SELECT json_build_object('docs', array_agg(doc), 'lengths', array_agg(length)) AS list
         FROM (SELECT doc, length FROM memory.postings WHERE project_id = $1 AND live AND term = asked.term LIMIT $3::integer + 1) AS first
         HAVING count(*) BETWEEN 1 AND $3) AS lists`,
      [projectId, [...new Set(terms)], max],
    );
    return new Map(rows.map(({ term, list }) => [term, parseStored(Postings, list, 'postings')]));
  }
}

/** Returns true if the memory's neighbours may share little with it except the common terms that were left out. */
function isVague(terms: string[], postings: Map<string, Postings>): boolean {
  const leftOut = terms.filter((term) => !postings.has(term)).length;
  const informative = terms.filter((term) => (postings.get(term)?.docs.length ?? 0) > 1).length;
  return leftOut > 0 && informative < Math.max(3, leftOut);
}

function sharing(lists: Postings[], own: number, count: number): number[] {
  const shared = lists.filter(({ docs }) => docs.length > 1);
  const weightOf = ({ docs }: Postings): number => Math.log((2 * COMMON) / docs.length);
  const least = MIN_SHARE * shared.reduce((sum, list) => sum + weightOf(list), 0);
  const sums = new Map<number, number>();
  const scores = new Map<number, number>();
  for (const list of shared) {
    const weight = weightOf(list);
    list.docs.forEach((doc, index) => {
      const isEnough = sums.has(doc) || shared.length <= 2;
      const sum = (sums.get(doc) ?? 0) + weight;
      sums.set(doc, sum);
      if (isEnough && sum >= least && doc !== own) scores.set(doc, sum / (1 + COST_PER_TERM * list.lengths[index]!));
    });
  }
  return bestOf(scores, count).map(([doc]) => doc);
}
