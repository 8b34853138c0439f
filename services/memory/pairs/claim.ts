import { anyOf } from '#contracts/patterns';
import { isQuestion } from '../text/passages.ts';
import { STOP_WORDS } from '../text/stop-words.ts';
import { isValue, quantityOf } from './quantities.ts';
import { COMMON_VERBS, familyOf, termOf } from './vocabulary.ts';

/** A part is a word that carries meaning, together with its role in the sentence. */
export interface Part {
  term: string;
  /** This is the word as it was written, but in lower case. */
  written: string;
  /** This is the sort of value that the word is, or the family of things that it belongs to. */
  kind?: string;
  /** This is true if the word has a capital, or the shape of an identifier or a path. */
  isName: boolean;
  /** This is true if the word says which thing is meant: the B of "Queue B", the 17 of "ticket 17". */
  isLabel: boolean;
  /** These are the small words and marks between this part and the one before. */
  lead: string[];
  sentence: number;
  /** Clauses are numbered through the whole text. */
  clause: number;
  /** This is true if the word follows "if" or the like in its clause. */
  isCondition: boolean;
  /** This is the number of the negation that governs the word, counted from 1. */
  denial?: number;
}

/** A claim is what a short text asserts, reduced to what tells it from similar texts. */
export interface Claim {
  /** There are no parts if the text is too long to be one claim. */
  parts: Part[];
  /** These are the terms of the parts. */
  words: string[];
  terms: Set<string>;
  /** These are the parts before the first verb. There are none in a command, or if no verb is recognised. */
  subject: Part[];
  /** This is true if the text reports an event ("the worker is polling"), and not a lasting fact. */
  isEvent: boolean;
  /**
   * This is true for an event of "a" or "some" thing. A text that differs in a detail may then be about another thing.
   */
  isIndefiniteEvent: boolean;
  asks: boolean;
  negations: number;
  /** This is set if the text says that something has changed. */
  change?: {
    /** The words before the cue say what has changed. */
    subject: string[];
    /** The cue names what was replaced, as "instead of" does. */
    replaces: boolean;
  };
}

export const MAX_CLAIM_LENGTH = 800;

const IDEOGRAPH = '[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]';
const LETTER = `(?:(?!${IDEOGRAPH})[\\p{L}\\p{M}])`;

export const TOKEN = anyOf(
  [
    ['an ideograph', '缓', new RegExp(IDEOGRAPH, 'u')],
    ['a comparison or a percent sign', '>=', /[<>!=]=|[<>%]/],
    ['the end of a clause or sentence', ';', /[),;]|(?<!\S)\(|[.!?:](?!\S)|\n/],
    ['a flag', '--force', /(?<![^\s`])--?[a-zA-Z][\w-]*/],
    ['a date', '2031-03-01', /\d{4}-\d\d-\d\d/],
    ['a value, perhaps with its unit', '10,000ms', new RegExp(`[#v-]?\\d+(?:[.:]\\d+|,\\d{3}(?!\\d))*${LETTER}*`, 'u')],
    [
      'a word, an identifier or a path',
      'src/max_age.ts',
      new RegExp(`(?:[nN]on-)?${LETTER}(?:[_./]?${LETTER}|[-_./]?\\d)*(?:['’]${LETTER}+|\\+\\+|#)?`, 'u'),
    ],
  ],
  'gu',
);

// Each pattern from here on is tested against one whole token in lower case.

/** Negates the rest of its clause: "never", "without", "doesn't". */
const NEGATION =
  /^(?:not|no|never|cannot|nobody|none|nothing|neither|without|avoid|unable|refuse[sd]|lacks|dont|doesnt|\w+n't|不|没|禁)$/;
/** "Not only", "not just" and "no matter" negate nothing. */
const UNDOES_NEGATION = /^(?:only|just|matter)$/;
const SENTENCE_END = /^[.!?\n]$/;
const CLAUSE_END = /^(?:[,;:()]|but|because|since|so|although|though|which|whereas|instead)$/;
/** Before one of these words, "and" joins two clauses and not two items: "it retries and does not log". */
const CLAUSE_START = /^(?:is|are|was|were|do|does|must|there|it|we|no|not|never|\w+n't)$/;
/** A word before one of these may be a verb, since its object follows: "signs the link", "keeps 3 copies". */
const OBJECT_START = /^(?:the$|an?$|its$|\d)/;
/** Opens a clause that supposes something and does not assert it. */
const CONDITION = /^(?:if|when|whenever|unless|while|where)$/;
/** The subject of a sentence ends before the first of these. */
const AUXILIARY = /^(?:is|are|was|were|has|have|had|do|does|did|must|should|shall|can|will|may|needs?|cannot|\w+n't)$/;
/** Says that something has changed: "CI now uses Node 24". */
const CHANGE_CUE =
  /^(?:now|currently|nowadays|anymore|updated?|correction|actually|changed|upgraded|downgraded|bumped|raised|lowered|increased|decreased|reduced)$/;
/** Says that one thing took another's place: "we switched to pnpm". */
const REPLACING_CUE = /^(?:instead|switched|moved|migrated|replaced|renamed)$/;
/** Adds nothing to a claim, so "we always use pnpm" says the same as "use pnpm". */
const FILLER =
  /^(?:always|must|please|longer|still|really|shall|need|needs|every|ever|mostly|entirely|simply|basically|definitely|someone|somebody|anyone|something|anything|[%(),;.!?:\n])$/;
/** A number after one of these says which thing is meant, and is no value: "ticket 17". */
const NUMBERED_THING =
  /^(?:note|number|item|step|issue|ticket|pr|task|case|rule|fact|entry|memory|record|row|line|page|phase|part|chapter|day|week|sprint|build|run|worker|shard|service|queue|team|region|user|test|id|option|example|method|tier|cluster|host|server|job)$/;
/** A text that opens with one of these is about no particular thing: "a job is running". */
const INDEFINITE = /^(?:an?|some|several|many|there|no|nobody|someone|somebody|one|two|three|four|five)$/;
/** Matches a form such as "polling", but not "thing" or "string". */
const PRESENT_PARTICIPLE = /^.{2,}(?<!th|str)ing$/;
/** In a question these words carry meaning: asking why is not asking when. */
const QUESTION_WORD = /^(?:why|when|where|who)$/;
/** Search ignores these stop words, but they can turn a claim around. */
const KEPT_STOP_WORDS = new Set(['before', 'after', 'more', 'most', 'or', 'from', 'only', 'until', 'same']);

export function claimOf(text: string): Claim {
  const tokens = text.length > MAX_CLAIM_LENGTH ? [] : (text.normalize('NFKC').trim().match(TOKEN) ?? []);
  const words = tokens.map((token) => token.toLowerCase().replace('’', "'").replace(/'s$/, ''));
  const asks = isQuestion(text);
  const parts: Part[] = [];
  let place: Pick<Part, 'sentence' | 'clause' | 'isCondition' | 'denial'> = {
    sentence: 0,
    clause: 0,
    isCondition: false,
  };
  let lead: string[] = [];
  let denials = 0;
  let subject: Part[] | undefined;
  let change: Claim['change'];

  for (let index = 0; index < words.length; index++) {
    const [word, token, previous, next] = [words[index]!, tokens[index]!, words[index - 1] ?? '', words[index + 1]];
    const opens = previous === '' || previous === ':' || SENTENCE_END.test(previous);
    const joinsClauses = word === 'and' && CLAUSE_START.test(next ?? '');
    if (SENTENCE_END.test(word) || CLAUSE_END.test(word) || joinsClauses)
      place = {
        sentence: place.sentence + Number(SENTENCE_END.test(word)),
        clause: place.clause + 1,
        isCondition: false,
      };
    if (CONDITION.test(word)) place.isCondition = true;
    if (AUXILIARY.test(word) && !(word === 'may' && token !== word)) subject ??= [...parts];

    const isLetterName = /^[A-HJ-Z]$/.test(token) && !opens;
    if (NEGATION.test(word) && !UNDOES_NEGATION.test(next ?? '')) {
      place.denial = ++denials;
      lead.push(word);
      if (word === 'no' && next === 'one') index++;
    } else if (isCue(words, index, token !== word && !opens)) {
      change = {
        subject: change?.subject ?? (word === 'instead' ? [] : parts.map(({ term }) => term)),
        replaces: REPLACING_CUE.test(word) || !!change?.replaces,
      };
    } else if (isLetterName || isSwitch(words, index) || (asks && QUESTION_WORD.test(word)) || carriesMeaning(word)) {
      const quantity = quantityOf(token, next);
      const term = quantity?.term ?? termOf(word.replace(/^non-/, 'non'));
      const isNumberName =
        /^#?\d+$/.test(word) &&
        !quantity?.takesNext &&
        ((parts.length < 2 && !subject && lead.length === 0) || NUMBERED_THING.test(previous) || word.startsWith('#'));
      const isName = !quantity && (/^\p{L}.*[\p{Lu}\d_./]/u.test(token) || (/^\p{Lu}/u.test(token) && !opens));
      if (!isName && isVerb(words, index, lead)) subject ??= [...parts];
      const isLabel = isLetterName || isNumberName || (/\d/.test(word) && !quantity);
      const kind = quantity?.kind ?? familyOf(term);
      parts.push({ term, written: word.replace(/^non-/, 'non'), kind, isName, isLabel, lead, ...place });
      lead = [];
      if (quantity?.takesNext || (next === 'from' && word === 'different')) index++;
    } else lead.push(word);
  }
  const terms = parts.map(({ term }) => term);
  const isEvent = tellsEvent(words);
  const isIndefinite = INDEFINITE.test(words[0] ?? '');
  return {
    parts,
    words: terms,
    terms: new Set(terms),
    subject: subject ?? [],
    isEvent,
    isIndefiniteEvent: isEvent && isIndefinite,
    asks,
    negations: denials,
    change,
  };
}

const carriesMeaning = (word: string): boolean =>
  KEPT_STOP_WORDS.has(word) || !(STOP_WORDS.has(word.replace("'", '')) || FILLER.test(word));

/** Recognises "is polling", "is not polling" or "there is no worker polling", in a text of one sentence. */
function tellsEvent(words: string[]): boolean {
  if (words.slice(0, -1).some((word) => SENTENCE_END.test(word))) return false;
  const reach = words[0] === 'there' ? words.length : 3;
  const verb = words.findIndex((word) => /^(?:is|are)(?:n't)?$/.test(word));
  return (
    verb >= 0 &&
    words.some(
      (word, index) =>
        index > verb &&
        index < verb + reach &&
        PRESENT_PARTICIPLE.test(word) &&
        !/^(?:the|an?)$/.test(words[index - 1]!),
    )
  );
}

function isVerb(words: string[], index: number, lead: string[]): boolean {
  const [word, next = ''] = [words[index]!, words[index + 1]];
  // A text opens with a verb only as a command: "run", but not "runs" or "enabled".
  if (index === 0) return COMMON_VERBS.has(termOf(word)) && !/(?:s|ed|ing)$/.test(word);
  if (COMMON_VERBS.has(termOf(word))) return !/^(?:the|an?)$/.test(lead.at(-1) ?? '');
  if (lead.length > 0) return false;
  return word.endsWith('ed')
    ? /^(?:in|on|at|as|for|to)$/.test(next) || OBJECT_START.test(next)
    : /[^s]s$/.test(word) && OBJECT_START.test(next);
}

function isCue(words: string[], index: number, isInName: boolean): boolean {
  const word = words[index]!;
  // "Update" is a cue as a note's heading; elsewhere it is a verb like any other.
  if (word === 'update') return index === 0 && words[1] === ':';
  return (
    !isInName && (REPLACING_CUE.test(word) || CHANGE_CUE.test(word) || (word === 'longer' && words[index - 1] === 'no'))
  );
}

/** At a clause's end, or after "turn", "on" is the opposite of "off". */
function isSwitch(words: string[], index: number): boolean {
  return (
    words[index] === 'on' &&
    (/^(?:[.,;!]|by|in|for)$/.test(words[index + 1] ?? '.') || /^(?:turn|switch)/.test(words[index - 1] ?? ''))
  );
}

/** This share of a claim's pairs of neighbouring words must survive a rewording. */
const SAME_ORDER = 0.5;

/**
 * Returns whether the words that two claims share stand in much the same order: "web calls billing" is not its reverse.
 */
export function keepsOrder(a: Claim, b: Claim): boolean {
  const pairsOf = ({ words }: Claim, other: Claim): string[] => {
    const shared = words.filter((word) => other.terms.has(word));
    return shared.slice(1).map((word, place) => `${shared[place]} ${word}`);
  };
  const firstDenied = ({ parts }: Claim): string | undefined => parts.find(({ denial }) => denial)?.term;
  return firstDenied(a) === firstDenied(b) && shareIn(pairsOf(a, b), pairsOf(b, a)) >= SAME_ORDER;
}

/** These small words change what is said, however alike the rest is. */
export const isDecisive = (word: string): boolean =>
  isValue(word) || KEPT_STOP_WORDS.has(word) || /^[<>!=-]/.test(word);

export function shareIn(items: string[], others: string[]): number {
  return items.filter((item) => others.includes(item)).length / (items.length || 1);
}
