import { ownSentences } from './own-words.ts';
import {
  ABOUT_THE_SPEAKER,
  ALWAYS_OR_NEVER,
  ASKS_TO_REMEMBER,
  CHOOSES_A_TOOL,
  CLOSING_COURTESY,
  CONTINUES_A_STATEMENT,
  ENDS_WITH_REMEMBER,
  FILLER,
  FROM_NOW_ON,
  LASTING_CORRECTION,
  LASTING_REMINDER,
  NEEDS_CONTEXT,
  OBJECTION,
  OPENS_WITH_A_NAME,
  PREFERENCE,
  QUOTED_OR_REPORTED,
  RECOLLECTION,
  RULE_SCOPE,
  THINKS_ALOUD,
} from './phrases.ts';

export interface Statement {
  kind: 'request' | 'rule' | 'correction';
  /** This is the statement without the words that only asked for it to be kept. */
  text: string;
  quote: string;
}

const MAX_SENTENCE_LENGTH = 1000;

/**
 * Finds a prompt's requests to remember, rules and corrections. `isReply` says that the agent has already spoken or
 * acted.
 */
export function statementsIn(prompt: string, isReply: boolean): Statement[] {
  const statements: Statement[] = [];
  let objects = false;
  for (const sentences of ownSentences(prompt)) {
    let last: Statement | undefined;
    for (const [index, quote] of sentences.entries()) {
      if (quote.length > MAX_SENTENCE_LENGTH) continue;
      const { rest, hasObjection } = withoutOpening(quote.replace(/, ok(?:ay)?\?$/i, ''));
      const earlier = ENDS_WITH_REMEMBER.exec(rest)?.index === 0 && sentences[index - 1];
      const found = earlier
        ? { kind: 'request' as const, text: withoutOpening(earlier).rest }
        : read(rest, objects || hasObjection, isReply);
      objects = hasObjection && !rest;
      if (earlier && last) last.kind = 'request';
      else if (last && found?.kind !== 'request' && CONTINUES_A_STATEMENT.test(quote) && !quote.endsWith('?')) {
        last.text += ` ${asSentence(quote)}`;
        last.quote += ` ${quote}`;
      } else if (found && isSelfContained(found.text)) {
        last = { kind: found.kind, text: asSentence(found.text), quote: earlier ? `${earlier} ${quote}` : quote };
        statements.push(last);
      } else last = undefined;
    }
  }
  return statements.filter(({ quote }) => quote.length <= 2 * MAX_SENTENCE_LENGTH);
}

export const isObjection = (prompt: string): boolean => withoutOpening(prompt.trim().replaceAll('’', "'")).hasObjection;

export const isAboutSpeaker = (text: string): boolean => ABOUT_THE_SPEAKER.test(text.replace(/`[^`]*`/g, ''));

function withoutOpening(sentence: string): { rest: string; hasObjection: boolean } {
  let [rest, hasObjection] = [sentence.replace(FILLER, ''), false];
  for (; OBJECTION.test(rest); hasObjection = true) rest = rest.replace(OBJECTION, '').replace(FILLER, '');
  return { rest, hasObjection };
}

function read(sentence: string, objects: boolean, isReply: boolean): Omit<Statement, 'quote'> | undefined {
  if (sentence.endsWith('?') && !(/^\w+ you /.test(sentence) && ASKS_TO_REMEMBER.test(sentence))) return undefined;
  const ending = ENDS_WITH_REMEMBER.exec(sentence);
  // "I don't remember that" has the same ending, and asks for nothing.
  if (ending && !/\b(?:I|you|we|n't|not) *$/.test(sentence.slice(0, ending.index)))
    return { kind: 'request', text: sentence.slice(0, ending.index) };
  const withoutTime = sentence.replace(FROM_NOW_ON, '').replace(FILLER, '');
  if (ASKS_TO_REMEMBER.test(withoutTime)) {
    const text = withoutTime.replace(ASKS_TO_REMEMBER, '').replace(FILLER, '').replace(/\?$/, '');
    if (!/^to /i.test(text))
      return RECOLLECTION.test(text) && !/\bthat\b|:/.test(ASKS_TO_REMEMBER.exec(withoutTime)![0])
        ? undefined
        : { kind: 'request', text };
    // "Remember to push" is about the task at hand.
    return LASTING_REMINDER.test(text.slice(3)) || withoutTime !== sentence
      ? { kind: 'request', text: text.slice(3) }
      : undefined;
  }
  const unquoted = sentence.replace(QUOTED_OR_REPORTED, '');
  if (THINKS_ALOUD.test(withoutTime.replace(/^let's /i, withoutTime === sentence ? '$&' : ''))) return undefined;
  if (FROM_NOW_ON.test(unquoted)) return { kind: 'request', text: withoutTime.replace(/^let's /i, '') };
  const scope = RULE_SCOPE.exec(sentence)?.[0] ?? '';
  const rule = ALWAYS_OR_NEVER.exec(sentence.slice(scope.length).replace(FILLER, ''))?.[1];
  if (rule || PREFERENCE.test(sentence)) return { kind: 'rule', text: rule ? scope + rule : sentence };
  const corrects = objects
    ? LASTING_CORRECTION.test(sentence)
    : (isReply || /^we /i.test(sentence)) && CHOOSES_A_TOOL.test(sentence);
  return corrects ? { kind: 'correction', text: sentence.replace(/^you should /i, '') } : undefined;
}

const isSelfContained = (text: string): boolean =>
  /\S\s+\S/.test(text) && !NEEDS_CONTEXT.test(text) && !text.endsWith(':');

/** Adds a capital and a full stop. A first word that may be a name in code keeps its case. */
function asSentence(text: string): string {
  const trimmed = text.replace(CLOSING_COURTESY, '');
  const isName = OPENS_WITH_A_NAME.test(trimmed);
  return `${isName ? trimmed : trimmed.charAt(0).toUpperCase() + trimmed.slice(1)}.`;
}
