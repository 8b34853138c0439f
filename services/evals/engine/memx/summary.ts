import { mean } from '../compare/statistics.ts';
import { CATEGORIES, type Category } from './benchmark.ts';
import type { Stage } from './diagnosis.ts';
import { HEADLINES } from './recall.ts';
import type { QuestionResult, Results } from './results.ts';

/** A figure is null if no question has it. */
export interface Scores {
  questions: number;
  passed: number;
  failed: number;
  unscored: number;
  accuracy: number | null;
  token_f1: number | null;
  recall: { questions: number; any: number; mean: number; all: number } | null;
}

export interface Summary extends Scores {
  categories: Partial<Record<Category, Scores>>;
  headline: { description: string; value: number; questions: number } | null;
  stages: Record<Stage, number>;
  undiagnosed: number;
}

export function summaryOf({ questions, cases }: Results): Summary {
  const headlines = questions.flatMap(({ headline }) => headline ?? []);
  const atStage = (stage: Stage | null): number =>
    questions.filter(({ diagnosis }) => diagnosis?.stage === stage).length;
  const categories = CATEGORIES.map(
    (name) => [name, scoresOf(questions.filter(({ category }) => category === name))] as const,
  );
  return {
    ...scoresOf(questions),
    categories: Object.fromEntries(categories.filter(([, scores]) => scores.questions > 0)),
    headline:
      cases[0] && headlines.length > 0
        ? {
            description: HEADLINES[cases[0].dataset_source].description,
            value: mean(headlines),
            questions: headlines.length,
          }
        : null,
    stages: { 0: atStage(0), 1: atStage(1), 2: atStage(2), 3: atStage(3), 4: atStage(4) },
    undiagnosed: atStage(null),
  };
}

function scoresOf(questions: QuestionResult[]): Scores {
  const count = (verdict: string): number => questions.filter(({ judge_verdict }) => judge_verdict === verdict).length;
  const [passed, failed] = [count('PASS'), count('FAIL')];
  const f1s = questions.flatMap(({ token_f1 }) => token_f1 ?? []);
  const shares = questions.flatMap(({ recall }) => recall ?? []);
  return {
    questions: questions.length,
    passed,
    failed,
    unscored: count('UNSCORED'),
    accuracy: passed + failed > 0 ? passed / (passed + failed) : null,
    token_f1: f1s.length > 0 ? mean(f1s) : null,
    recall:
      shares.length > 0
        ? {
            questions: shares.length,
            any: mean(shares.map((share) => share > 0)),
            mean: mean(shares),
            all: mean(shares.map((share) => share === 1)),
          }
        : null,
  };
}
