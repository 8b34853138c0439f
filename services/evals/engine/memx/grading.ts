import type { Question } from './benchmark.ts';
import { answerF1, essentialGold, keywordsOf, shareFound } from './words.ts';

const PASSING_F1 = 0.5;
export const GOLD_WORDS_NEEDED = 0.8;
const DECLINING =
  /\b(not (been )?(mentioned|stated|specified|known|enough)|no (information|mention|record)|(do not|don['’]t|does not|doesn['’]t|did not|didn['’]t) (know|say|mention)|(cannot|can['’]t) (be )?(tell|answer|determine)|unknown|insufficient)/i;

export interface Grade {
  verdict: 'PASS' | 'FAIL' | 'UNSCORED';
  reasoning: string;
}

export interface Candidate {
  text: string;
  /** This is false if the text is only the retrieved facts, joined. */
  isWritten: boolean;
}

const grade = (passes: boolean, reasoning: string): Grade => ({ verdict: passes ? 'PASS' : 'FAIL', reasoning });

/** A written answer is graded by its words, and retrieved text by the evidence that it holds. */
export function gradeWithoutModel(question: Question, candidate: Candidate, recall: number | null): Grade {
  if (question.category === 'adversarial') {
    if (!candidate.isWritten)
      return {
        verdict: 'UNSCORED',
        reasoning: 'It is to be declined, which takes a written answer: give --answer-model.',
      };
    const declines = DECLINING.test(candidate.text);
    return grade(declines, `The question has no answer, and the reply ${declines ? 'declines' : 'does not decline'}.`);
  }
  if (candidate.isWritten) {
    const f1 = answerF1(candidate.text, question);
    return grade(f1 >= PASSING_F1, `Token F1 with the gold answer is ${f1.toFixed(2)}; a pass needs ${PASSING_F1}.`);
  }
  if (recall !== null) {
    const total = question.evidence_turn_ids.length;
    return grade(
      recall === 1,
      `Evidence turns retrieved: ${Math.round(recall * total)} of ${total}; a pass needs all.`,
    );
  }
  const share = shareFound(keywordsOf(essentialGold(question)), keywordsOf(candidate.text));
  return grade(
    share >= GOLD_WORDS_NEEDED,
    `No turn is labelled. The retrieved text holds ${share.toFixed(2)} of the gold answer's words; a pass needs ${GOLD_WORDS_NEEDED}.`,
  );
}
