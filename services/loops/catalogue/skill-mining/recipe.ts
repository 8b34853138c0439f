import type { Source } from '#contracts';
import type { Skill } from '#contracts/skill';

export interface Recipe extends Skill {
  /** What makes two findings the same recipe. */
  key: string;
  kind: 'routine' | 'recovery' | 'change';
  /** How it was found, with its counts. They stay out of the skill's text, which they would soon outdate. */
  support: string;
  sources: Source[];
}

export const MAX_SOURCES = 5;
