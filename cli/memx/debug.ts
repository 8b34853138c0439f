import { ProblemError } from '#contracts/errors';
import { loadRun, RUN_FILE, type SavedRun } from '#engine/memx/saved-run';
import { grid, paragraphs } from '../render/report.ts';
import { counted } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { renderQuestion } from './render-question.ts';
import { shortLine, heading, stageName } from './text.ts';

const IDS_SHOWN = 20;

/** This reads only the saved run, so it needs no adapter and no model. */
export function debug(session: Session, id: string | undefined): void {
  const run = loadRun();
  if (id === undefined) return listFailures(session, run);
  const question = run.questions.find(({ question_id }) => question_id === id.trim());
  if (!question) {
    const ids = run.questions.map(({ question_id }) => question_id);
    const more = ids.length > IDS_SHOWN ? `, and ${ids.length - IDS_SHOWN} more in ${RUN_FILE}` : '';
    throw new ProblemError(
      'not_found',
      `The last run has no question "${id}". It has: ${ids.slice(0, IDS_SHOWN).join(', ')}${more}.`,
    );
  }
  const history = run.cases.find(({ case_id }) => case_id === question.case_id);
  session.print({ ...question, diff: history?.diff ?? null }, () => renderQuestion(question, run));
}

function listFailures(session: Session, run: SavedRun): void {
  const failed = run.questions.filter(({ judge_verdict }) => judge_verdict === 'FAIL');
  const failures = failed.map(({ question_id, category, question_text, diagnosis }) => ({
    question_id,
    category,
    question_text,
    stage: diagnosis?.stage ?? null,
  }));
  const [first = null] = failed;
  const total = `${counted(run.questions.length, 'question')}${run.complete ? '' : ' of a run that broke off'}`;
  session.print({ failures, first }, () =>
    first
      ? paragraphs(
          heading(`${counted(failed.length, 'failure')} in ${total}`),
          grid(
            ['Question', 'Diagnosis', 'Category', 'Asked'],
            failures.map((row) => [
              row.question_id,
              stageName(row.stage),
              row.category,
              shortLine(row.question_text, 60),
            ]),
          ),
          heading('The first failure ("memx debug QUESTION" shows another)'),
          renderQuestion(first, run),
        )
      : `No failure in ${total}. Show one by its id, as in "memx debug ${shortLine(run.questions[0]?.question_id ?? '', 100)}".`,
  );
}
