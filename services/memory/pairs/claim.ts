import { stem } from 'porter2';
import { isQuestion } from '../text/passages.ts';
import { STOP_WORDS } from '../text/stop-words.ts';

/** What a short text asserts, reduced to what tells it from its neighbours. */
export interface Claim {
  /** Stems and values, in order. Empty for a text that is too long to be one claim, or that asks. */
  words: string[];
  /** Those of the words that name which thing is meant: the B of "Queue B", the 17 of "ticket 17". */
  labels: string[];
  negated: boolean;
  /** The word right after its last negation: what "tabs, not spaces" denies. */
  denied?: string;
  /** Set if it says that something has changed. */
  change?: {
    /** The words before the cue: what has changed. */
    subject: string[];
    /** The cue names what was replaced, as "instead of" does. */
    replaces: boolean;
  };
}

const LONGEST_CLAIM = 800;
const IDEOGRAPH = '[\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}]';
const LETTER = `(?:(?!${IDEOGRAPH})[\\p{L}\\p{M}])`;
/** An ideograph, an operator, a flag, a value such as `1.2` or `30s`, or a word such as `don't`, `c++` or `worker-3`. */
const WORD = new RegExp(
  `${IDEOGRAPH}|[<>!=]=|[<>]|(?<!\\S)--?[a-zA-Z][\\w-]*|[#v-]?\\d+(?:[.:]\\d+)*${LETTER}*|${LETTER}(?:${LETTER}|[-_]?\\d)*(?:['’]${LETTER}+|\\+\\+|#)?`,
  'gu',
);
const NEGATION = /^(?:not|no|never|cannot|nobody|none|nothing|neither|without|avoid|dont|doesnt|\w+n't|不|没|禁)$/;
const CHANGE_CUE =
  /^(?:now|currently|nowadays|anymore|updated?|correction|actually|changed|upgraded|downgraded|bumped|raised|lowered|increased|decreased|reduced)$/;
const REPLACING_CUE = /^(?:instead|switched|moved|migrated|replaced|renamed)$/;
const FILLER = /^(?:always|must|please|longer|still|really|shall|need|needs)$/;
const NUMBERED_THING =
  /^(?:note|number|item|step|issue|ticket|pr|task|case|rule|fact|entry|memory|record|row|line|page|phase|part|chapter|day|week|sprint|build|run|worker|shard|service|queue|team|region|user|test|id)$/;
/** Stop words to a search, but they turn a claim around. */
const KEPT_STOP_WORDS = new Set(['before', 'after', 'more', 'or', 'from', 'only', 'until']);

export const isValue = (word: string): boolean => /^[#v-]?\d/.test(word);

export function claimOf(text: string): Claim {
  const claim: Claim = { words: [], labels: [], negated: false };
  if (text.length > LONGEST_CLAIM || isQuestion(text)) return claim;
  let previous = '';
  let isDenying = false;
  for (const { 0: written, index, input } of text.normalize('NFKC').matchAll(WORD)) {
    const word = written.toLowerCase().replace('’', "'").replace(/'s$/, '');
    const isLetterName = /^[A-HJ-Z]$/.test(written) && previous !== '';
    // At a clause's end, "on" is the opposite of "off".
    const isSwitch = word === 'on' && /^(?:[.,;!]|\s*$| (?:by default|in|for)\b)/.test(input.slice(index + 2));
    const replaces = REPLACING_CUE.test(word);
    // "Update" is a cue as a note's first word; elsewhere it is a verb like any other.
    const isCue =
      replaces ||
      (CHANGE_CUE.test(word) && (word !== 'update' || /^\s*update:/i.test(text))) ||
      (previous === 'no' && word === 'longer');
    if (NEGATION.test(word)) [claim.negated, isDenying] = [!claim.negated, true];
    else if (isCue)
      claim.change = {
        subject: claim.change?.subject ?? (word === 'instead' ? [] : [...claim.words]),
        replaces: replaces || !!claim.change?.replaces,
      };
    else if (
      isLetterName ||
      isSwitch ||
      KEPT_STOP_WORDS.has(word) ||
      !(STOP_WORDS.has(word.replace("'", '')) || FILLER.test(word))
    ) {
      const term = /^[a-z]+$/.test(word) ? stem(word) : word;
      const isNumberName =
        isValue(word) &&
        ((claim.words.length < 2 && !word.includes('.')) || NUMBERED_THING.test(previous) || word.startsWith('#'));
      if (isLetterName || isNumberName || (/\d/.test(word) && !isValue(word))) claim.labels.push(term);
      claim.words.push(term);
      if (isDenying) [claim.denied, isDenying] = [term, false];
    }
    previous = word;
  }
  return claim;
}

/** Of a claim's pairs of neighbouring words, the share that must survive a rewording. */
const SAME_ORDER = 0.5;

/** Whether the words that two claims share stand in much the same order: "web calls billing" is not its reverse. */
export function keepsOrder(a: Claim, b: Claim): boolean {
  const pairsOf = ({ words }: Claim, other: Claim): string[] => {
    const shared = words.filter((word) => other.words.includes(word));
    return shared.slice(1).map((word, place) => `${shared[place]} ${word}`);
  };
  return a.denied === b.denied && shareIn(pairsOf(a, b), pairsOf(b, a)) >= SAME_ORDER;
}

/** Small words that change what is said however alike the rest is. */
export const isDecisive = (word: string): boolean =>
  isValue(word) || KEPT_STOP_WORDS.has(word) || /^[<>!=-]/.test(word);

export function shareIn(items: string[], others: string[]): number {
  return items.filter((item) => others.includes(item)).length / (items.length || 1);
}
