import type { ResultExplanation } from '#contracts';
import type { StoredFact } from '#engine/memx/adapter';
import type { EvidenceResult, QuestionResult } from '#engine/memx/results';
import type { SavedRun } from '#engine/memx/saved-run';
import { grid, paragraphs } from '../render/report.ts';
import { fields, oneLine, styled } from '../render/terminal.ts';
import { shortLine, heading, stageName } from './text.ts';

const LINE = 300;
const CELL = 70;

export function renderQuestion(question: QuestionResult, run: SavedRun): string {
  return paragraphs(
    fields({
      id: question.question_id,
      category: question.category,
      asked: question.question_text,
      'expected (gold)': question.gold_answer,
      'provider answer': shortLine(question.candidate_answer, LINE) || '(empty)',
      judge: `${question.judge_verdict} (${run.judge_model ?? 'no model'})`,
      'judge reasoning': question.judge_reasoning,
      warning: question.warnings.join(' '),
    }),
    retrievedFacts(question, run.top_k),
    outcomeOf(question),
    evidenceOf(question, run.top_k),
    searchStages(question, run.top_k),
    stateDiff(question, run),
  );
}

function retrievedFacts({ retrieved_facts, evidence }: QuestionResult, topK: number): string {
  const lines = retrieved_facts.map((fact, index) => {
    const mark = evidence.some(({ rank }) => rank === index + 1) ? styled('green', '(evidence) ') : '';
    return `${String(index + 1).padStart(3)}. ${mark}${shortLine(fact, LINE)}`;
  });
  return [heading(`Retrieved facts (top ${topK})`), ...(lines.length > 0 ? lines : ['None.'])].join('\n');
}

function outcomeOf({ diagnosis, judge_verdict }: QuestionResult): string {
  if (!diagnosis) return styled(judge_verdict === 'PASS' ? 'green' : 'yellow', judge_verdict);
  const basis = diagnosis.basis ? ` (by ${diagnosis.basis})` : '';
  return `${styled('red', stageName(diagnosis.stage))}${basis}\n${oneLine(diagnosis.rationale)}`;
}

function evidenceOf({ evidence }: QuestionResult, topK: number): string | false {
  const lines = evidence.map(({ turn_id, content, rank }) => {
    const fate = rank && rank <= topK ? `retrieved at ${rank}` : 'not retrieved';
    return `${oneLine(turn_id)}, ${fate}: ${shortLine(content, 2 * LINE)}`;
  });
  return lines.length > 0 && [heading('Evidence'), ...lines].join('\n');
}

function searchStages({ search, evidence }: QuestionResult, topK: number): string | false {
  if (!search || evidence.length === 0) return false;
  const at = (stage: { rank: number; score: number } | null | undefined): string =>
    stage ? `#${stage.rank} (${stage.score.toFixed(2)})` : '-';
  const rowOf = ({ turn_id, stages }: EvidenceResult): string[] => [
    turn_id,
    ...[stages?.lexical, stages?.semantic, stages?.fused, stages?.context, stages?.truth].map(at),
    stages ? whereLost(stages, topK) : `not among the first ${search.depth} results`,
  ];
  return [
    heading('Rank (and score) of the evidence at each search stage'),
    `Terms: ${oneLine(search.terms.join(' '))}`,
    grid(['Turn', 'Keywords', 'Meaning', 'Fused', 'Context', 'Truth', ''], evidence.map(rowOf)),
  ].join('\n');
}

function whereLost({ lexical, semantic, fused, context, truth }: ResultExplanation, topK: number): string {
  const isIn = (stage: { rank: number } | null): boolean => !!stage && stage.rank <= topK;
  if (isIn(truth)) return 'found';
  if (isIn(context)) return `lost at the truth stage${truth.notes.length > 0 ? `: ${truth.notes.join('; ')}` : ''}`;
  if (isIn(fused)) return 'lost to results with more context';
  if (isIn(lexical) || isIn(semantic)) return 'lost in fusing';
  return `in the top ${topK} neither by keywords nor by meaning`;
}

/** Shows the facts behind the diagnosis or, if there are none, the case's first changes. */
function stateDiff({ case_id, diagnosis }: QuestionResult, { cases }: SavedRun): string | false {
  const diff = cases.find((history) => history.case_id === case_id)?.diff;
  if (!diff) return false;
  const counts = Object.entries(diff.counts)
    .filter(([, count]) => count > 0)
    .map(([change, count]) => `${count} ${change.replace('_', ' ')}`);
  const supporting = diagnosis?.supporting_diff_entries ?? [];
  const entries = supporting.length > 0 ? supporting : diff.entries;
  const cell = (fact?: StoredFact): string => (fact ? `[${fact.status}] ${shortLine(fact.content, CELL)}` : '-');
  const title = `State diff, ${diff.pre_snapshot_label} to ${diff.post_snapshot_label}: ${counts.join(', ') || 'empty'}`;
  if (entries.length === 0) return heading(title);
  return [
    heading(title),
    supporting.length > 0 ? 'The facts behind the diagnosis:' : 'The first changes:',
    grid(
      ['Fact ID', 'Change', 'Before', 'After'],
      entries.map(({ fact_id, change_type, before, after }) => [fact_id, change_type, cell(before), cell(after)]),
    ),
  ].join('\n');
}
