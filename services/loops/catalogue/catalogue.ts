import { ProblemError } from '#contracts';
import type { LoopDefinition } from './definition.ts';
import { ciFailureTriage } from './ci-failure-triage/definition.ts';
import { contextPackRefresh } from './context-pack-refresh/definition.ts';
import { draftPr } from './draft-pr/definition.ts';
import { issueTriage } from './issue-triage/definition.ts';
import { memoryEval } from './memory-eval/definition.ts';
import { memoryHygiene } from './memory-hygiene/definition.ts';
import { reviewerDrift } from './reviewer-drift/definition.ts';
import { skillMining } from './skill-mining/definition.ts';

export const CATALOGUE: LoopDefinition[] = [
  contextPackRefresh,
  memoryHygiene,
  ciFailureTriage,
  issueTriage,
  draftPr,
  reviewerDrift,
  skillMining,
  memoryEval,
];

export function loopNamed(name: string): LoopDefinition {
  const loop = CATALOGUE.find(({ id }) => id === name.trim().toLowerCase().replaceAll('-', '_'));
  if (loop) return loop;
  throw new ProblemError(
    'not_found',
    `There is no loop "${name.slice(0, 100)}". Choose from: ${CATALOGUE.map(({ id }) => id).join(', ')}.`,
  );
}
