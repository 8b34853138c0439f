import { RUN_FILE, type SavedRun } from '#engine/memx/saved-run';
import type { Scores, Summary } from '#engine/memx/summary';
import { grid, paragraphs } from '../render/report.ts';
import { counted, oneLine } from '../render/terminal.ts';
import { heading, stageName } from './text.ts';

const figure = (value: number | null | undefined): string => value?.toFixed(3) ?? '-';

export function renderSummary(run: SavedRun): string {
  const { summary } = run;
  const { headline, passed, failed, unscored } = summary;
  const verdicts = `${passed} passed, ${failed} failed${unscored > 0 ? `, ${unscored} unscored` : ''}`;
  return paragraphs(
    heading(oneLine(`${run.dataset} on ${run.adapter}: ${counted(summary.questions, 'question')}, ${verdicts}`)),
    grid(
      ['Category', 'Questions', 'Pass rate', 'Token F1', `Recall@${run.top_k} any`, 'mean', 'all'],
      [...Object.entries(summary.categories), ['overall', summary] as const].map(([name, scores]) =>
        rowOf(name, scores),
      ),
    ),
    headline && `${headline.description}: ${figure(headline.value)} (${counted(headline.questions, 'question')})`,
    failed > 0 ? diagnosticSummary(summary) : passed > 0 && 'All scored questions passed.',
    notesOn(run).map(oneLine).join('\n'),
    `Saved in ${RUN_FILE}.${failed > 0 ? ' "memx debug" explains the failures.' : ''}`,
  );
}

function rowOf(name: string, { questions, accuracy, token_f1, recall }: Scores): string[] {
  return [name, String(questions), ...[accuracy, token_f1, recall?.any, recall?.mean, recall?.all].map(figure)];
}

/** The percentages count only the failures that the memory system caused. */
function diagnosticSummary({ stages, undiagnosed }: Summary): string {
  const memoryStages = [1, 2, 3, 4] as const;
  const total = memoryStages.reduce((sum, stage) => sum + stages[stage], 0);
  const rows = memoryStages.map((stage) => [
    stageName(stage),
    String(stages[stage]),
    total > 0 ? `${((100 * stages[stage]) / total).toFixed(1)}%` : '-',
  ]);
  if (stages[0] > 0) rows.push([stageName(0), String(stages[0]), '-']);
  if (undiagnosed > 0) rows.push([stageName(null), String(undiagnosed), '-']);
  return `${heading('Diagnostic Summary')}\n${grid(['Stage', 'Count', '% of Failures'], rows)}`;
}

/** Returns notes on how the figures came about, and what they leave out. */
function notesOn({ judge_model, answer_model, questions, skipped, seed, malformed_records }: SavedRun): string[] {
  const unscored = questions.filter(({ judge_verdict }) => judge_verdict === 'UNSCORED');
  const unasked = skipped.reduce((sum, { questions }) => sum + questions, 0);
  const warnings = questions.flatMap((question) => question.warnings);
  return [
    ...[...new Set(warnings)].map(
      (warning) => `For ${counted(warnings.filter((other) => other === warning).length, 'question')}: ${warning}`,
    ),
    judge_model
      ? `Judged by ${judge_model}.`
      : 'No judge model: scored from evidence ids and token F1. Set OPENAI_API_KEY or --judge-model to use one.',
    answer_model && `Answers written by ${answer_model}.`,
    questions.some(({ is_written_answer }) => !is_written_answer) &&
      'Token F1 is that of the joined facts, and so is low; --answer-model writes answers.',
    questions.some(({ matched_by_words }) => matched_by_words) &&
      'Some facts name no source turn, so their recall is estimated from shared words.',
    ...[...new Set(unscored.map(({ judge_reasoning }) => judge_reasoning))].map((reason) => `Unscored: ${reason}`),
    seed !== null && `Drawn with --seed ${seed}.`,
    skipped.length > 0 && `Skipped ${counted(skipped.length, 'case')}, with ${counted(unasked, 'question')} unasked.`,
    malformed_records > 0 && `Passed over ${counted(malformed_records, 'malformed record')}.`,
  ].filter((note): note is string => !!note);
}
