import type { TokenUsage } from '#contracts';
import type { Reply } from './conditions.ts';
import type { Scores } from './scoring.ts';

/** What came of one try at an item. */
export interface Outcome {
  /** Why it failed. None means that it passed. */
  failures: string[];
  scores: Scores;
  memoryIds: string[];
  usage?: TokenUsage;
  /** What a judge may grade. */
  answered?: { question: string; reply: Reply };
  steps?: { id: string; success: boolean }[];
}
