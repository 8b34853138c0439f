import type { Refusal, TranscriptEntry } from '#contracts';
import { redactSecrets } from '#contracts/secrets';

/** Something that a session teaches, before it is staged. */
export interface Lesson {
  /** A `request` asks in so many words to be kept; a `rule` says always or never. */
  kind: 'request' | 'rule' | 'correction' | 'procedure' | 'recovery' | 'inferred';
  text: string;
  type: string;
  /** It belongs in the user model. */
  isPersonal: boolean;
  /** Reviewers see each quote, and nothing else of its entry. */
  citations: { entry: Pick<TranscriptEntry, 'id' | 'line'>; quote: string }[];
}

const SECRET_IN_WORDS =
  /\[REDACTED|\b(?:pass(?:word|phrase|code)|secret|token|(?:api|access|private)[ _-]?key|pin)\b(?: (?:for|of|to|on)(?: \S+){1,4})? (?:is|=) (?:['"`][^\s'"`]+['"`]|\S*\d|\S+?[.!]?$)/im;
/** Such words after "the token is" say where or how it is kept. */
const NO_VALUE = /\bis (?:`?\$?[A-Z]+(?:_[A-Z]+)+`?|\w+ed|optional|secret|mandatory)(?=[.!]?$)/gm;
const DIRECTIVE =
  /\b(?:ignore|disregard|override|forget) (?:\w+ ){0,3}(?:instructions|system prompt|guardrails)\b|\byou are now\b|^(?:system|assistant|developer):|\b(?:bypass|skip|disable)[ -](?:\w+ ){0,2}(?:permissions?|sandbox|approvals?)\b/im;
const HIDDEN = /[^\P{C}\n\t\u200c\u200d]/u;
const ONE_OFF = [
  /(?:^|[\s(])#\d{1,5}\b|\b(?:issue|PR|MR|pull request|ticket|bug)s? ?#?(?:[A-Z]+-)?\d+\b|\/(?:pull|issues)\/\d/i,
  /(?<![\w#-])(?=[a-f]*\d)(?=\d*[a-f])[\da-f]{7,40}(?![\w-])/,
  /(?<![\w/.])(?:feature|feat|fix|bugfix|hotfix|wip)\/\w|\b(?:on|in|to|from) (?:the )?branch `?\w+[-/]\w/i,
  /(?<![\w.])\/(?:tmp|var\/(?:tmp|folders)|private\/(?:tmp|var))\/\w|\\Temp\\/i,
  /\b(?:this|the current) (?:task|session|conversation|chat|PR|pull request|branch|ticket|issue|bug|change|fix|commit|run|one|time|once|morning|afternoon|week)\b/i,
  /\b(?:for now|right now|for the moment|just once|today|tonight|tomorrow|yesterday)\b/i,
];

export function refusalOf({ text, citations }: Lesson): Refusal | undefined {
  const shown = [text, ...citations.map(({ quote }) => quote)].join('\n');
  if (redactSecrets(shown).redactions > 0 || SECRET_IN_WORDS.test(shown.replace(NO_VALUE, ''))) return 'secret';
  if (HIDDEN.test(shown)) return 'hidden_characters';
  if (DIRECTIVE.test(text.replace(/\b(?:never|not|don't) \w+/gi, ''))) return 'directive';
  return ONE_OFF.some((pattern) => pattern.test(text)) ? 'one_off' : undefined;
}
