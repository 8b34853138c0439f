import { whyNoCode } from '../unavailable.ts';
import { section } from '../section.ts';
import type { Assessment } from './assess.ts';
import { listOf } from './task-pack.ts';

type Reported = Omit<Assessment, 'taskPack'>;

export function summaryOf({
  suggestedLabels,
  ambiguity,
  risk,
}: Pick<Reported, 'suggestedLabels' | 'ambiguity' | 'risk'>): string {
  const outcome = suggestedLabels.length > 0 ? `Suggests ${suggestedLabels.join(' and ')}` : 'Leave it to a person';
  return `${outcome}: ambiguity is ${ambiguity}, risk is ${risk}.`;
}

/** The report may be posted in public, so it holds no text of a memory. */
export function reportOf(assessment: Reported, missing: Iterable<string> = []): string {
  const { lacks, riskReasons, designReasons, likelyFiles, likelyTests, searched, usedModel } = assessment;
  const orUnknown = (lines: string[]): string[] => (lines.length > 0 ? lines : ['Unknown: nothing matches the issue.']);
  const method = [
    searched && `Searched at ${searched.commit.slice(0, 8)}.`,
    searched?.unread && `Files left unread for their size or number: ${searched.unread}.`,
    usedModel
      ? 'Judged by rules and a language model.'
      : 'Judged by rules, which see whether the parts of an issue are there and not whether they make sense.',
  ];
  return [
    '### Issue triage',
    summaryOf(assessment),
    ...section('What it lacks', lacks),
    ...section('Risk', riskReasons),
    ...section('Why it needs design', designReasons),
    ...(searched
      ? [
          ...section('Likely files', orUnknown(listOf(likelyFiles))),
          ...section('Likely tests', orUnknown(listOf(likelyTests))),
        ]
      : [`Likely files and tests are unknown, and the risk rests on the text alone. ${whyNoCode(missing)}`]),
    method.filter(Boolean).join(' '),
  ].join('\n\n');
}
