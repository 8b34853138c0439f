import { ownSentences } from './own-words.ts';

export interface Statement {
  kind: 'request' | 'rule' | 'correction';
  /** Without the words that only asked for it to be kept. */
  text: string;
  quote: string;
}

const LONGEST = 1000;
const FILLER =
  /^(?:(?:ok(?:ay)?|oh|also|and|but|so|btw|by the way|please|thanks|thank you|great|good|hey|yes|just|fyi|important|note(?: that)?(?! for)|one more thing|again|I(?: want|'d like| need) you to)\b[\s,:!–—-]+)+/i;
const OBJECTION =
  /^(?:(?:no+|nope|wrong|stop|wait)(?: *[,.!:;–—-]+|$| (?=use|don't|we ))|actually\b,?|(?:(?:that|this|it|the \w+ \w+)(?:'s| is)) (?:incorrect|wrong|not (?:right|correct|true|how we do it))\b[,.!:;]*|you missed\b|I (?:already )?(?:said|told you)\b(?: before| already)?(?: to| that)?[,:]?) */i;
const REMEMBER =
  /^(?:(?:can|could|would|will) you (?:please )?(?=remember that|keep in mind))?(?:always )?(?:remember|memori[sz]e|(?:keep|bear) in mind|(?:don't|do not|never) forget|learn(?= that)|make a note|(?:save|add) (?:this )?to (?:your )?memory|for future reference|note(?= for))\b(?: this(?=[:,]| for))?(?: for (?:the future|next time|later|future \w+))?(?: that\b)?[\s,:–—-]+/i;
const REMEMBER_THE_LAST =
  /(?:^|[,;] | [–—-] )(?:so |please )*(?:remember (?:that|this)|keep (?:that|this) in mind)(?: for (?:the future|next time|later))?(?:,? please)?[.!]*$/i;
const RECOLLECTION = /^(?:when|how|what|why|where|who|the time)\b[^,]*$|^me\b/i;
const HENCEFORTH =
  /^(?:from now on|from here on(?: out)?|going forwards?|in (?:the )?future|next time(?! \w+ (?:run|open|see))|as a rule)\b[,:]? *|,? (?:from now on|going forwards?)\b/i;
const RULE =
  /^(?:(?:you (?:should|must|need to)|make sure (?:to|you)|be sure to) )?((?:we |I |(?!(?:th(?:e|is|at|ese|ose)|it|they)\b)(?:[\w`./-]+ ){1,3}(?:must|should) )?(?:always|never|(?:don't|do not) ever) (?!mind\b|seen\b|got\b|had\b|heard\b|saw\b|been\b|said\b|thought\b|knew\b|gets?\b|forget\b|the\b|an?\b|\w+[^su\W]s\b|(?!embed)\w+[^e\W]ed\b).+)/i;
const SCOPE =
  /^(?:(?:in|for|on) (?:this|our) (?:repo(?:sitory)?|project|codebase|team),? |(?:when(?:ever)?|before|after|if|in|for) [^,]{3,80}, )/i;
const PREFERENCE = /^(?:I (?:\w+ly )?prefer|we (?:\w+ly )?prefer|our (?:convention|rule|policy) is|call me) /i;
const CHOICE =
  /^we (?:don't|do not|no longer) use |^(?:we |you should )?(?:(?:use|prefer|run) .*(?:\binstead\b|\brather than\b|, not )|(?:don't|do not|stop|no longer) us(?:e|ing) .*\b(?:use|instead)\b)/i;
/** What makes a correction hold beyond the step that it corrects. */
const LASTING =
  /\b(?:us(?:es?|ing)|prefer|always|never|instead of|rather than|lives? in|belongs? in|go(?:es)? in)\b|^(?:we|our|this (?:repo|project))\b|^run .* (?:with|through|via) |\b(?:is|are|runs?|listens?)\b.*, not /i;
const GENERAL =
  /^(?:use|prefer|avoid|keep)\b|\b(?:always|never|before|after|whenever|every|each|first|when(?! (?:you're|you are) (?:done|finished)))\b/i;
/** It leans on something that a later reader will not have. */
const DANGLING =
  /^(?:it(?!(?:'s| is) \w+ to | takes )|they|that|these|those|this(?! (?:repo|project|codebase|team|service|app)))\b|^(?:\S+ ){1,3}(?:it|that|this|them|those|these)(?: again| instead| here)?[.!]*$|^(?:use|run) (?:it|that|this)\b|\bthe (?:other|first|second|previous|same|old) (?:one|file|approach|way|version|option)\b|\b(?:above|line \d+)\b[.!]*$/i;
const MUSING = /^(?:let's|let me|maybe|I think|I guess|I'll|we'll|we (?:might|may|could|can)|I (?:might|may))\b/i;
const FIRST_PERSON =
  /(?<![\w/.-])(?:I|me|my)\b(?![-/]|\.\w)|^(?:answer|reply|respond) (?:in|briefly|concisely)\b|\byour (?:answers|replies|responses)\b/i;
const GOES_ON = /^(?:it|they|that's because|because|otherwise|instead|we use|use)\b/i;

/** What a prompt asks to be kept, lays down or corrects. `isReply` says that the agent has already spoken or acted. */
export function statementsIn(prompt: string, isReply: boolean): Statement[] {
  const statements: Statement[] = [];
  let objects = false;
  for (const sentences of ownSentences(prompt)) {
    let last: Statement | undefined;
    for (const [index, quote] of sentences.entries()) {
      if (quote.length > LONGEST) continue;
      const { rest, hasObjection } = withoutOpening(quote.replace(/, ok(?:ay)?\?$/i, ''));
      const earlier = REMEMBER_THE_LAST.exec(rest)?.index === 0 && sentences[index - 1];
      const found = earlier
        ? { kind: 'request' as const, text: withoutOpening(earlier).rest }
        : read(rest, objects || hasObjection, isReply);
      objects = hasObjection && !rest;
      if (earlier && last) last.kind = 'request';
      else if (last && found?.kind !== 'request' && GOES_ON.test(quote) && !quote.endsWith('?')) {
        last.text += ` ${asSentence(quote)}`;
        last.quote += ` ${quote}`;
      } else if (found && isSelfContained(found.text)) {
        last = { kind: found.kind, text: asSentence(found.text), quote: earlier ? `${earlier} ${quote}` : quote };
        statements.push(last);
      } else last = undefined;
    }
  }
  return statements.filter(({ quote }) => quote.length <= 2 * LONGEST);
}

export const isObjection = (prompt: string): boolean => withoutOpening(prompt.trim().replaceAll('’', "'")).hasObjection;

export const isAboutSpeaker = (text: string): boolean => FIRST_PERSON.test(text.replace(/`[^`]*`/g, ''));

function withoutOpening(sentence: string): { rest: string; hasObjection: boolean } {
  let [rest, hasObjection] = [sentence.replace(FILLER, ''), false];
  for (; OBJECTION.test(rest); hasObjection = true) rest = rest.replace(OBJECTION, '').replace(FILLER, '');
  return { rest, hasObjection };
}

function read(sentence: string, objects: boolean, isReply: boolean): Omit<Statement, 'quote'> | undefined {
  if (sentence.endsWith('?') && !(/^\w+ you /.test(sentence) && REMEMBER.test(sentence))) return undefined;
  const ending = REMEMBER_THE_LAST.exec(sentence);
  if (ending && !/\b(?:I|you|we|n't|not) *$/.test(sentence.slice(0, ending.index)))
    return { kind: 'request', text: sentence.slice(0, ending.index) };
  const timeless = sentence.replace(HENCEFORTH, '').replace(FILLER, '');
  if (REMEMBER.test(timeless)) {
    const text = timeless.replace(REMEMBER, '').replace(FILLER, '').replace(/\?$/, '');
    if (!/^to /i.test(text))
      return RECOLLECTION.test(text) && !/\bthat\b|:/.test(REMEMBER.exec(timeless)![0])
        ? undefined
        : { kind: 'request', text };
    // "Remember to push" is about the task at hand.
    return GENERAL.test(text.slice(3)) || timeless !== sentence ? { kind: 'request', text: text.slice(3) } : undefined;
  }
  const unquoted = sentence.replace(/`[^`]*`|"[^"]*"|“[^”]*”|(?<!\w)'[^']*'|\b(?:says?|said|wrote)\b.*/g, '');
  if (MUSING.test(timeless.replace(/^let's /i, timeless === sentence ? '$&' : ''))) return undefined;
  if (HENCEFORTH.test(unquoted)) return { kind: 'request', text: timeless.replace(/^let's /i, '') };
  const scope = SCOPE.exec(sentence)?.[0] ?? '';
  const rule = RULE.exec(sentence.slice(scope.length).replace(FILLER, ''))?.[1];
  if (rule || PREFERENCE.test(sentence)) return { kind: 'rule', text: rule ? scope + rule : sentence };
  const corrects = objects ? LASTING.test(sentence) : (isReply || /^we /i.test(sentence)) && CHOICE.test(sentence);
  return corrects ? { kind: 'correction', text: sentence.replace(/^you should /i, '') } : undefined;
}

const isSelfContained = (text: string): boolean => /\S\s+\S/.test(text) && !DANGLING.test(text) && !text.endsWith(':');

/** A first word that may be a name in code keeps its case. */
function asSentence(text: string): string {
  const trimmed = text.replace(/(?:,? (?:please|thanks|ok(?:ay)?))?[\s,;!]*\.?$/i, '');
  const isName = /^(?:\S*[^a-z\s,']|\S+ (?:is|runs|needs|has)\b|(?:p?npm|npx|git|yarn|pytest)\b)/.test(trimmed);
  return `${isName ? trimmed : trimmed.charAt(0).toUpperCase() + trimmed.slice(1)}.`;
}
