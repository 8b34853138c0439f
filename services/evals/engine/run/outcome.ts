import type { TokenUsage } from '#contracts';
import type { Reply } from './conditions.ts';
import type { Scores } from './scoring.ts';

/** The result of one attempt at an item. */
export interface Outcome {
  /** The reasons why it failed. An empty list means that it passed. */
  failures: string[];
  scores: Scores;
  memoryIds: string[];
  usage?: TokenUsage;
  /** The question and the reply, for a judge to grade. */
  answered?: { question: string; reply: Reply };
  steps?: { id: string; success: boolean }[];
}
