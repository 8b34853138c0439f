/** The slash commands cycle through these lists in order. */
export const LEARNING_MODES = ['off', 'review', 'auto'] as const;
export const LEARNING_SENSITIVITIES = ['conservative', 'balanced', 'eager'] as const;
export type Sensitivity = (typeof LEARNING_SENSITIVITIES)[number];

export const REFLECTION_LIMITS = { entries: 20_000, requests: 64, others: 16 } as const;

export const ABSTENTIONS = {
  no_eligible_evidence: 'the session holds nothing new that is worth keeping',
  mandatory_span_exceeds_bounds: `the session has over ${REFLECTION_LIMITS.entries} entries or over ${REFLECTION_LIMITS.requests} requests; give a part of its file`,
} as const;
export type Abstention = keyof typeof ABSTENTIONS;

export const REFUSALS = {
  secret: 'it holds a secret',
  directive: "it overrides an agent's instructions or permissions",
  hidden_characters: 'it holds hidden characters',
  one_off: 'it names a one-off detail, such as an issue, a commit, a branch or the task at hand',
  unsupported: 'its evidence does not bear it out',
  private: 'it is personal, and this token does not open your user model',
} as const;
export type Refusal = keyof typeof REFUSALS;
