import type { StoredFact } from './adapter.ts';
import type { Findings, RequiredFact } from './findings.ts';

export const STAGE_LABELS = {
  1: 'Extraction Failure',
  2: 'Conflict Resolution Failure',
  3: 'Mutation Failure',
  4: 'Retrieval Failure',
  0: 'No Memory Failure',
} as const;
export type Stage = keyof typeof STAGE_LABELS;

export interface Classification {
  stage: Stage | null;
  rationale: string;
  /** The stored facts that support the diagnosis. */
  factIds: string[];
}

const isActive = ({ status }: StoredFact): boolean => status === 'active';
const labelsOf = (needs: RequiredFact[]): string => needs.map(({ label }) => label).join(', ');
const holderIds = (needs: RequiredFact[]): string[] =>
  needs.flatMap(({ holders }) => holders.map(({ fact_id }) => fact_id));

/** Returns the first stage at which the store lost what the answer needed. */
export function classify({ needs, conflicts }: Findings, stored: StoredFact[]): Classification {
  if (needs.length === 0)
    return {
      stage: null,
      rationale: 'No turn is labelled as evidence, and none was found that gives the answer.',
      factIds: [],
    };
  const missed = needs.filter(({ isRetrieved }) => !isRetrieved);
  const lost = missed.filter(({ holders }) => holders.length === 0);
  if (lost.length > 0) return { stage: 1, rationale: `No stored fact holds ${labelsOf(lost)}.`, factIds: [] };

  const open = conflicts.find(
    ({ outdated, current }) =>
      isActive(outdated) &&
      isActive(current) &&
      current.supersedes !== outdated.fact_id &&
      outdated.supersedes !== current.fact_id,
  );
  if (open) {
    const factIds = [open.outdated.fact_id, open.current.fact_id];
    const rationale = `${factIds[1]} changes what ${factIds[0]} says, but both are active and unlinked, and the search preferred the outdated one.`;
    return { stage: 2, rationale, factIds };
  }

  const activeIds = new Set(stored.filter(isActive).map(({ fact_id }) => fact_id));
  const unapplied = needs
    .flatMap(({ holders }) => holders.filter(isActive))
    .find(({ supersedes }) => supersedes && activeIds.has(supersedes));
  if (unapplied) {
    const rationale = `${unapplied.fact_id} supersedes ${unapplied.supersedes}, which is still active.`;
    return { stage: 3, rationale, factIds: [unapplied.fact_id, unapplied.supersedes!] };
  }

  if (missed.length > 0) {
    const retired = missed.filter(({ holders }) => !holders.some(isActive));
    const why = retired.length > 0 ? ` No longer active: ${labelsOf(retired)}.` : '';
    return { stage: 4, rationale: `Stored but not retrieved: ${labelsOf(missed)}.${why}`, factIds: holderIds(missed) };
  }
  const rationale = 'All that the answer needs was retrieved, so the fault lies in the answer or its grading.';
  return { stage: 0, rationale, factIds: holderIds(needs) };
}
