import { setImmediate as breathe } from 'node:timers/promises';
import { architectureDrift, type Drift } from './architecture.ts';
import { changedBehaviour } from './behaviour.ts';
import { breaches } from './breaches.ts';
import type { Finding, Review } from './finding.ts';
import { missingTests, sensitiveChanges, unrelatedChanges } from './scope.ts';

const SEVERITIES = ['high', 'medium', 'low'];

export const bySeverity = (a: Finding, b: Finding): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);

/** Runs every check that needs no model, and returns the most severe findings first. */
export async function examine(review: Review): Promise<{ findings: Finding[]; drifts: Drift[] }> {
  const findings: Finding[] = [];
  for (const check of [breaches, changedBehaviour, sensitiveChanges, missingTests, unrelatedChanges]) {
    findings.push(...(await check(review)));
    await breathe();
  }
  // An import that a rule forbids is to be taken out, and not remembered.
  const drifts = architectureDrift(review).filter(
    ({ finding }) =>
      !findings.some(
        ({ kind, file, line }) => kind === 'import_boundary' && file === finding.file && line === finding.line,
      ),
  );
  return { findings: [...findings, ...drifts.map(({ finding }) => finding)].sort(bySeverity), drifts };
}
