import { ProposalAction, type DreamStep } from '#contracts';
import { canonicalJson } from '#platform/canonical-json';
import type { Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import type { VersionRow } from '../memories/version-table.ts';
import { areLinked } from '../pairs/pair-actions.ts';
import type { Unparsed } from '../unparsed.ts';
import { allPairsOf, type Candidate } from './steps.ts';

interface PriorDecision {
  isPending: boolean;
  action: ProposalAction;
  /**
   * These are the proposal's memories whose text is unchanged since, and the members of its pair that an edit removed
   * from the action.
   */
  ids: string[];
}

/** Knows which pairs of memories people have already ruled on, so that a dream does not overrule them. */
export class PriorDecisions {
  private constructor(private readonly proposals: PriorDecision[]) {}

  static async about(sql: Sql, projectId: number, memories: { id: string }[]): Promise<PriorDecisions> {
    const rows = await sql.query<Unparsed<PriorDecision, 'action'>>(
      `SELECT p.status = 'pending' AS "isPending", action, ARRAY(
         SELECT seen.id FROM memory.versions seen JOIN memory.versions latest USING (project_id, id)
         WHERE seen.project_id = $1 AND seen.id = ANY (memory_ids) AND seen.version = (bound_versions->>seen.id)::integer
           AND latest.replaced_at IS NULL AND latest.text = seen.text
         UNION SELECT named FROM unnest(ARRAY[pair->>'olderId', pair->>'newerId']) AS named WHERE named <> ALL (memory_ids)) AS ids
       FROM memory.proposals p WHERE project_id = $1 AND memory_ids && $2 AND (cardinality(memory_ids) > 1 OR pair IS NOT NULL)
         AND (status IN ('rejected', 'undone') OR (status = 'pending' AND pair IS NOT NULL))`,
      [projectId, [...new Set(memories.map(({ id }) => id))]],
    );
    return new PriorDecisions(
      rows.map((row) => ({ ...row, action: parseStored(ProposalAction, row.action, 'StoredProposal.action') })),
    );
  }

  /** Returns true if the two are already linked, or a proposal about them was rejected or undone. */
  keepApart(a: VersionRow, b: VersionRow): boolean {
    return areLinked(a, b.id) || this.aboutBoth(a, b).some(({ isPending }) => !isPending);
  }

  /**
   * Refuses a step that overrules a decision. It also refuses a finding whose pending proposal has a different action,
   * as after an edit.
   */
  allow({ memories, pair, action }: Pick<DreamStep, 'pair' | 'action'> & Pick<Candidate, 'memories'>): boolean {
    const isOtherAction = (waiting: PriorDecision): boolean => canonicalJson(waiting.action) !== canonicalJson(action);
    return allPairsOf(memories).every(
      ([a, b]) => !this.keepApart(a, b) && !(pair && this.aboutBoth(a, b).some(isOtherAction)),
    );
  }

  private aboutBoth(a: VersionRow, b: VersionRow): PriorDecision[] {
    return this.proposals.filter(({ ids }) => ids.includes(a.id) && ids.includes(b.id));
  }
}
