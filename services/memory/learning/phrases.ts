// These are the English phrases by which a prompt asks to remember something, states a rule or corrects the agent.
import { anyOf } from '#contracts/patterns';

/** Joins the consecutive parts of one long phrase. */
const sequence = (...parts: RegExp[]): RegExp => new RegExp(parts.map(({ source }) => source).join(''), 'i');

/** Matches words that open a sentence and add nothing to it: "OK, also, please…" */
export const FILLER =
  /^(?:(?:ok(?:ay)?|oh|also|and|but|so|btw|by the way|please|thanks|thank you|great|good|hey|yes|just|fyi|important|note(?: that)?(?! for)|one more thing|again|I(?: want|'d like| need) you to)\b[\s,:!–—-]+)+/i;
/** Matches the end of "Use tabs, please!" */
export const CLOSING_COURTESY = /(?:,? (?:please|thanks|ok(?:ay)?))?[\s,;!]*\.?$/i;

/** Matches the opening of a sentence that objects to what the agent did. */
export const OBJECTION = anyOf(
  [
    ['a refusal', 'No, use pnpm', /^(?:no+|nope|wrong|stop|wait)(?: *[,.!:;–—-]+|$| (?=use|don't|we )) */],
    ['"actually"', 'Actually, it is trunk', /^actually\b,? */],
    [
      'a verdict',
      "That's not right. Use pnpm",
      /^(?:that|this|it|the \w+ \w+)(?:'s| is) (?:incorrect|wrong|not (?:right|correct|true|how we do it))\b[,.!:;]* */,
    ],
    ['an omission', 'You missed the changelog', /^you missed\b */],
    [
      'a repetition',
      'I already told you to use pnpm',
      /^I (?:already )?(?:said|told you)\b(?: before| already)?(?: to| that)?[,:]? */,
    ],
  ],
  'i',
);

/** Matches all that comes before the fact in "Can you remember that we deploy on Tuesdays?" */
export const ASKS_TO_REMEMBER = sequence(
  // The request may be a polite question.
  /^(?:(?:can|could|would|will) you (?:please )?(?=remember that|keep in mind))?(?:always )?/,
  /(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don't|do not|never) forget|learn(?= that)|make a note|(?:save|add) (?:this )?to (?:your )?memory|for future reference|note(?= for))\b/,
  // "This for next time:" or "that" may lead to the fact.
  /(?: this(?=[:,]| for))?(?: for (?:the future|next time|later|future \w+))?(?: that\b)?[\s,:–—-]+/,
);
/** The request follows the fact: "Staging listens on 5433, so remember that." */
export const ENDS_WITH_REMEMBER =
  /(?:^|[,;] | [–—-] )(?:so |please )*(?:remember (?:that|this)|keep (?:that|this) in mind)(?: for (?:the future|next time|later))?(?:,? please)?[.!]*$/i;
/** After "remember", these words make no request: "Remember when the build broke", "Remember me is broken". */
export const RECOLLECTION = /^(?:when|how|what|why|where|who|the time)\b[^,]*$|^me\b/i;

export const FROM_NOW_ON = anyOf(
  [
    [
      'before the request',
      'Going forward, sign the tags',
      /^(?:from now on|from here on(?: out)?|going forwards?|in (?:the )?future|next time(?! \w+ (?:run|open|see))|as a rule)\b[,:]? */,
    ],
    ['after the request', 'Sign the tags from now on', /,? (?:from now on|going forwards?)\b/],
  ],
  'i',
);

/** Captures the rule in "You should always squash" or "Migrations must never drop columns". */
export const ALWAYS_OR_NEVER = sequence(
  // This opening is left out of the rule.
  /^(?:(?:you (?:should|must|need to)|make sure (?:to|you)|be sure to) )?/,
  // The rule may have a subject, unless that points at the task at hand, as "the function should" does.
  /(?=(.+))(?:we |I |(?!(?:th(?:e|is|at|ese|ose)|it|they)\b)(?:[\w`./-]+ ){1,3}(?:must|should) )?/,
  /(?:always|never|(?:don't|do not) ever) /,
  // "Never mind" and "we never got a reply" are no rules.
  /(?!(?:mind|seen|got|had|heard|saw|been|said|thought|knew|gets?|forget|the|an?)\b)/,
  // Neither is a report, whose verb ends in -s or -ed: "always fails", "never worked".
  /(?!\w+[^su\W]s\b|(?!embed)\w+[^e\W]ed\b)./,
);

/** Matches an opening that says where or when a rule holds. */
export const RULE_SCOPE = anyOf(
  [
    [
      'a place',
      'In this repo, always squash',
      /^(?:in|for|on) (?:this|our) (?:repo(?:sitory)?|project|codebase|team),? /,
    ],
    ['a condition', 'Before you push, always lint', /^(?:when(?:ever)?|before|after|if|in|for) [^,]{3,80}, /],
  ],
  'i',
);

/** Matches a rule that says neither always nor never: "I prefer tabs", "Our policy is to squash". */
export const PREFERENCE = /^(?:I (?:\w+ly )?prefer|we (?:\w+ly )?prefer|our (?:convention|rule|policy) is|call me) /i;

/** Matches a sentence that corrects the agent even though it opens with no objection. */
export const CHOOSES_A_TOOL = anyOf(
  [
    ['what the team does not use', "We don't use Yarn", /^we (?:don't|do not|no longer) use /],
    [
      'the right tool first',
      'Use pnpm, not npm',
      /^(?:we |you should )?(?:use|prefer|run) .*(?:\binstead\b|\brather than\b|, not )/,
    ],
    [
      'the wrong tool first',
      'Stop using npm and use pnpm',
      /^(?:we |you should )?(?:don't|do not|stop|no longer) us(?:e|ing) .*\b(?:use|instead)\b/,
    ],
  ],
  'i',
);

/** After an objection, these make the correction hold beyond the step that it corrects. */
export const LASTING_CORRECTION = anyOf(
  [
    ['a choice or a rule', 'use pnpm', /\b(?:us(?:es?|ing)|prefer|always|never|instead of|rather than)\b/],
    ['where things belong', 'fixtures live in test/data', /\b(?:lives? in|belongs? in|go(?:es)? in)\b/],
    ["the team's habit", 'we squash', /^(?:we|our|this (?:repo|project))\b/],
    ['how to run something', 'run the tests with make', /^run .* (?:with|through|via) /],
    ['one fact in place of another', 'the branch is trunk, not main', /\b(?:is|are|runs?|listens?)\b.*, not /],
  ],
  'i',
);

/** After "remember to", these make the reminder hold beyond the task at hand. */
export const LASTING_REMINDER = anyOf(
  [
    ['a verb of habit', 'avoid mocks', /^(?:use|prefer|avoid|keep)\b/],
    [
      'an occasion that recurs',
      'lint before pushing',
      /\b(?:always|never|before|after|whenever|every|each|first|when(?! (?:you're|you are) (?:done|finished)))\b/,
    ],
  ],
  'i',
);

/** The statement refers to something in the conversation, which a later reader will not have. */
export const NEEDS_CONTEXT = anyOf(
  [
    [
      'a pronoun as its subject',
      'They are generated',
      /^(?:it(?!(?:'s| is) \w+ to | takes )|they|that|these|those|this(?! (?:repo|project|codebase|team|service|app)))\b/,
    ],
    [
      'a pronoun at its end',
      'Never do that again',
      /^(?:\S+ ){1,3}(?:it|that|this|them|those|these)(?: again| instead| here)?[.!]*$/,
    ],
    ['a pronoun for a tool', 'Use that for all new tests', /^(?:use|run) (?:it|that|this)\b/],
    [
      'one of several',
      'Use the other approach',
      /\bthe (?:other|first|second|previous|same|old) (?:one|file|approach|way|version|option)\b/,
    ],
    ['a place on the screen', 'Always do as in line 12', /\b(?:above|line \d+)\b[.!]*$/],
  ],
  'i',
);

/** The speaker has not decided yet: "Maybe always squash". */
export const THINKS_ALOUD =
  /^(?:let's|let me|maybe|I think|I guess|I'll|we'll|we (?:might|may|could|can)|I (?:might|may))\b/i;

/** Such a lesson belongs in its speaker's user model, and not in the team's memory. */
export const ABOUT_THE_SPEAKER = anyOf(
  [
    ['the first person, outside a path', 'Ask me before pushing', /(?<![\w/.-])(?:I|me|my)\b(?![-/]|\.\w)/],
    [
      'how to answer',
      'Answer in German',
      /^(?:answer|reply|respond) (?:in|briefly|concisely)\b|\byour (?:answers|replies|responses)\b/,
    ],
  ],
  'i',
);

/** The second sentence of "Never edit src/gen. It is generated." belongs to the first. */
export const CONTINUES_A_STATEMENT = /^(?:it|they|that's because|because|otherwise|instead|we use|use)\b/i;

/** Matches words that are not the speaker's own. */
export const QUOTED_OR_REPORTED = anyOf(
  [
    ['code or a quotation', 'Search for "from now on"', /`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'/],
    ['reported speech', 'The guide says to squash from now on', /\b(?:says?|said|wrote)\b.*/],
  ],
  'g',
);

/** Matches a first word that may be a name in code, and so must not be capitalised. */
export const OPENS_WITH_A_NAME = anyOf([
  ['a word with more than small letters', 'src/gen changes often', /^\S*[^a-z\s,']/],
  ['the subject of a fact', 'redis runs on 6380', /^\S+ (?:is|runs|needs|has)\b/],
  ['a common command', 'npm ci comes first', /^(?:p?npm|npx|git|yarn|pytest)\b/],
]);
