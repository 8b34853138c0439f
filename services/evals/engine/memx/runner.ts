import { hasCode, messageOf, ProblemError } from '#contracts/errors';
import { ask, ModelFailure, type AskSettings } from './ask.ts';
import type { BenchmarkCase, Reporter } from './benchmark.ts';
import { caseResultOf, loadCase, type IngestSettings } from './ingest.ts';
import type { QuestionResult, Results } from './results.ts';

export interface RunSettings extends AskSettings, IngestSettings {
  concurrency: number;
}

/** Runs cases concurrently. Finished results can be read at any time, so that an interrupted run loses nothing. */
export class Runner {
  /** The results keep the data set's order, whichever case ends first. */
  private readonly byCase: Results[] = [];
  private asked = 0;
  private firstCaseError: unknown;
  private fatal?: { error: unknown };

  constructor(
    private readonly settings: RunSettings,
    private readonly reporter: Reporter,
  ) {}

  get results(): Results {
    return {
      cases: this.byCase.flatMap(({ cases }) => cases),
      questions: this.byCase.flatMap(({ questions }) => questions),
      skipped: this.byCase.flatMap(({ skipped }) => skipped),
    };
  }

  /** Reads a case only when there is room for it, so few are in memory at once. */
  async run(cases: AsyncIterable<BenchmarkCase>): Promise<void> {
    const running = new Set<Promise<unknown>>();
    try {
      for await (const history of cases) {
        const work: Promise<unknown> = this.runCase(history).then(() => running.delete(work));
        running.add(work);
        if (running.size >= this.settings.concurrency) await Promise.race(running);
        if (this.fatal) break;
      }
    } finally {
      await Promise.all(running);
    }
    if (this.fatal) throw this.fatal.error;
    if (this.asked === 0) throw this.firstCaseError;
  }

  private async runCase(history: BenchmarkCase): Promise<void> {
    const { case_id, entity_id } = history;
    const { settings, reporter } = this;
    const questions: QuestionResult[] = [];
    const own: Results = { cases: [], questions, skipped: [] };
    this.byCase.push(own);
    const onStatus = (text: string): void => reporter.progress(`${this.asked} scored. ${case_id}: ${text}`);
    try {
      const loaded = await loadCase(history, settings, onStatus);
      if ('failure' in loaded.state)
        reporter.warn(`The store could not be read, so failures go undiagnosed: ${loaded.state.failure}`);
      else if (settings.skipIngest && loaded.state.diff.length === 0)
        reporter.warn(`Nothing is stored for ${entity_id}. Run once without --skip-ingest.`);
      own.cases.push(caseResultOf(loaded, settings.skipIngest));
      for (const question of history.questions) {
        if (this.fatal) return;
        onStatus(`question ${questions.length + 1} of ${history.questions.length}`);
        questions.push(await ask(question, loaded, settings));
        this.asked++;
      }
    } catch (error) {
      if (error instanceof ModelFailure) this.fatal ??= { error: error.cause };
      else if (hasCode(error, 'unauthenticated') || hasCode(error, 'forbidden')) this.fatal ??= { error };
      else {
        const reason = messageOf(error);
        own.skipped.push({ case_id, questions: history.questions.length - questions.length, reason });
        reporter.warn(`Skipped ${case_id}: ${reason}`);
        const code = error instanceof ProblemError ? error.code : 'internal';
        this.firstCaseError ??= new ProblemError(code, `No question was scored. ${reason}`);
      }
    }
  }
}
