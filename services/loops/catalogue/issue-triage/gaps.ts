import { anyOf } from '#contracts/patterns';
import { namesIn } from './clues.ts';
import type { IssueText } from './issue-text.ts';
import { wordsIn } from './terms.ts';

const FEW_WORDS = 12;

export const DESCRIBES_A_FAULT = anyOf(
  [
    ['an error', 'Saving raises a KeyError', /\b(?:bugs?|\w*errors?|\w*exceptions?|raises|throws|regression)\b/],
    ['a failure', 'The export crashes', /\b(?:crash\w*|fail\w*|broken?|breaks|hangs?|panics?|leaks?|slow)\b/],
    [
      'a wrong result',
      'The total is incorrect',
      /\b(?:wrong\w*|bad|inconsistent\w*|invalid|incorrect\w*|unexpected\w*)\b/,
    ],
    ['a negation', "The button doesn't work", /\b(?:does|do|did|is|are|ca|wo) ?n[o'’]t\b/],
  ],
  'i',
);

/** A title that asks for a change has one of these among its first two words: "Add refunds". */
const ASKS_FOR_A_CHANGE =
  /\b(?:add|allow|support|feature|feat|propos\w+|enhancement|implement|provide|expose|rename|remove|deprecate|document|make|improve|update|rfc)\b/i;
/** A title such as "How do I round totals?" */
const ASKS_A_QUESTION = /^\W*(?:how (?:do|to|can)|question|is there a way)\b/i;

export const SAYS_WHAT_IS_WANTED = anyOf(
  [
    [
      'an expectation',
      'It should return 3',
      /\b(?:should(?:n.t)?|expect\w*|ought|must|supposed to|correct(?:ly)?|needs? to|acceptance)\b/,
    ],
    ['a contrast', 'It used to return 3', /\b(?:instead|rather than|used to|no longer)\b/],
    ['a wish', 'I would like a flag', /\b(?:would (?:be|like|prefer|make)|want\w*|desired|so that)\b/],
    ['a proposal', 'I suggest rounding up', /\b(?:solution|propos\w+|suggest\w*|could|fix)\b/],
  ],
  'i',
);

export const ERROR_OUTPUT = anyOf(
  [
    ['an error or a warning', 'TypeError: no rate', /\b\w*(?:error|exception|warning)\b:/],
    ['a crash', 'Traceback (most recent call last)', /\btraceback\b|\bpanic:|\bsegmentation fault\b/],
  ],
  'i',
);

export const GIVES_STEPS = anyOf(
  [
    ['a numbered list', '1. Open the cart', /^\s*1[.)] /],
    ['a word for steps', 'To reproduce, open the cart', /\b(?:reproduc\w+|repro|steps)\b/],
    ['a call or a command in a code span', 'Run `shop serve`', /`[^`\n]*[ (=][^`\n]*`/],
  ],
  'im',
);

/** The author says what happens at present: "it returns 2". */
const SAYS_WHAT_HAPPENS =
  /\b(?:actual\w*|raises|throws|succeeds|accepts|ignores|responds|nothing|returns?|gives?|gets?|got|shows?|prints?|outputs?|results?|produces?|becomes?|says)\b/i;
const PICTURE_OR_LINK = /!\[|<img\b|https?:\/\//;
/** A path or a flag says where the fault is: `src/cart` or `--port`. */
const PATH_OR_FLAG = /\w\/\w|\s--\w/;

export const OPEN_QUESTION = anyOf(
  [
    [
      'a word for design',
      'This needs a design decision',
      /\b(?:rfc|redesign|re-?architect\w*|design (?:decision|discussion|question)s?)(?!\w)/,
    ],
    [
      'a request for opinions',
      'Should we use decimals?',
      /\b(?:what do you think|thoughts\?|open questions?|should we)(?!\w)/,
    ],
    ['a comparison of options', 'Option A is simpler', /\b(?:trade-?offs?|pros and cons|option [ab12])(?!\w)/],
    ['a doubt', 'I am not sure what the best way is', /\bnot sure (?:what|which|how) (?:the )?(?:best|right)(?!\w)/],
  ],
  'i',
);

export type Kind = 'bug' | 'change' | 'question';
export type Level = 'low' | 'medium' | 'high';

/** What an author may be asked for, and how much its absence adds to the ambiguity. */
const GAPS = {
  description: { weight: 0.5, ask: 'A description: there are only a few words to go on.' },
  reproduction: { weight: 0.3, ask: 'Steps or a small example that shows the fault.' },
  observed: { weight: 0.15, ask: 'What happens now: the message or the wrong result, as text.' },
  expected: { weight: 0.2, ask: 'What should happen instead.' },
  done: { weight: 0.3, ask: 'How to tell that it is done: the behaviour that is wanted, or an example of its use.' },
  place: { weight: 0.15, ask: 'Where: a command, page, function or file.' },
  match: { weight: 0.3, ask: 'Which part of this repository it is about: no file matches its words.' },
  elsewhere: { weight: 0.15, ask: 'What its links or pictures show, as text.' },
  request: { weight: 0.5, ask: 'What should change: it reads as a question.' },
};

export interface Gaps {
  kind: Kind;
  lacks: string[];
  /** The ambiguity, from 0 to 1. */
  score: number;
  /** There is nothing to work on: it has no description, only asks a question, or matches no file. */
  statesNoTask: boolean;
  /** The words that leave a decision open. */
  openQuestion?: string;
}

function kindOf({ title, prose, code }: IssueText, labels: string[]): Kind {
  const labelled = labels.join(' ');
  if (/\b(?:bug|defect|regression)\b/i.test(labelled)) return 'bug';
  if (/\b(?:enhancement|feature)\b/i.test(labelled)) return 'change';
  if (/\bquestion\b/i.test(labelled) || ASKS_A_QUESTION.test(title)) return 'question';
  if (ASKS_FOR_A_CHANGE.test(wordsIn(title).slice(0, 2).join(' '))) return 'change';
  return DESCRIBES_A_FAULT.test(`${title}\n${prose}`) || ERROR_OUTPUT.test(code) ? 'bug' : 'change';
}

/** Finds what an issue lacks, judging only by its form and its English wording. */
export function gapsIn(issue: IssueText, labels: string[] = [], matchesNoFile = false): Gaps {
  const { title, body, prose, code } = issue;
  const kind = kindOf(issue, labels);
  const all = `${title}\n${body}`;
  const words = wordsIn(`${prose}\n${code}`.replace(/https?:\/\/\S+/g, '')).length;
  const isTerse = words < FEW_WORDS;
  const saysWhere = !!code || namesIn(`${title}\n${prose}`).size > 0 || PATH_OR_FLAG.test(all);
  const saysWhatIsWanted = SAYS_WHAT_IS_WANTED.test(all);
  const missing: Record<keyof typeof GAPS, boolean> = {
    description: isTerse && !(saysWhere && words >= FEW_WORDS / 2),
    reproduction: kind === 'bug' && !code && !GIVES_STEPS.test(all),
    observed: kind === 'bug' && !code && !ERROR_OUTPUT.test(all) && !SAYS_WHAT_HAPPENS.test(all),
    // The author of a crash report need not say what was expected.
    expected: kind === 'bug' && !saysWhatIsWanted && !ERROR_OUTPUT.test(all),
    done: kind === 'change' && !saysWhatIsWanted && !code,
    place: !saysWhere && !matchesNoFile,
    match: matchesNoFile,
    elsewhere: !code && words < 4 * FEW_WORDS && PICTURE_OR_LINK.test(prose),
    request: kind === 'question',
  };
  const gaps = Object.entries(GAPS).flatMap(([name, gap]) => (missing[name as keyof typeof GAPS] ? gap : []));
  return {
    kind,
    lacks: gaps.map(({ ask }) => ask),
    score: Math.min(
      1,
      gaps.reduce((sum, { weight }) => sum + weight, 0),
    ),
    statesNoTask: missing.description || missing.request || missing.match,
    openQuestion: OPEN_QUESTION.exec(`${title}\n${prose}`)?.[0],
  };
}

export const ambiguityOf = (score: number): Level => (score >= 0.5 ? 'high' : score >= 0.25 ? 'medium' : 'low');
