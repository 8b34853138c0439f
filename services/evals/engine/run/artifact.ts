import { git, headOf } from '#checkout/git';
import { VERSION, type EvalRunHead } from '#contracts';
import { newId } from '#platform/ids';
import { summarise } from '../compare/by-item.ts';
import { BRIEFING_CHARACTERS, SEARCH_MODE_OF } from './conditions.ts';
import type { ItemResult, RunPlan } from './run-items.ts';

export interface Artifact extends EvalRunHead {
  results: ItemResult[];
}

export interface RunEnvironment {
  corpus: EvalRunHead['settings']['corpus'];
  maxCost: number | null;
  serviceVersion: string | null;
  embeddingModel: string | null;
  checkout: { head: string | null; dirty: boolean | null };
}

/** Untracked files do not count, since the artifacts themselves may be such files. */
export async function checkoutState(folder: string): Promise<RunEnvironment['checkout']> {
  const head = await headOf(folder);
  return { head, dirty: head === null ? null : !!(await git(folder, 'status', '--porcelain', '--untracked-files=no')) };
}

/** Returns the results with the conditions under which they were measured. */
export function artifactOf(plan: RunPlan, results: ItemResult[], environment: RunEnvironment): Artifact {
  const { suite, condition, model, judge, repeats } = plan;
  const { corpus, maxCost, serviceVersion, embeddingModel, checkout } = environment;
  return {
    id: newId('er'),
    suite: suite.manifest.name,
    suite_checksum: suite.checksum,
    label_status: suite.manifest.label_status ?? null,
    condition,
    profile: model ? 'llm' : 'offline',
    created_at: new Date().toISOString(),
    git_head: checkout.head,
    git_dirty: checkout.dirty,
    cli_version: VERSION,
    service_version: serviceVersion,
    models: { embedding: embeddingModel, answer: model?.name ?? null, judge: judge?.name ?? null },
    settings: {
      corpus,
      search_mode: SEARCH_MODE_OF[condition] ?? null,
      repeats,
      briefing_characters: BRIEFING_CHARACTERS,
      max_cost: maxCost,
    },
    summary: summarise(results),
    results,
  };
}
