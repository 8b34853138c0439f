import { analyse, termsOfUnits } from '../text/analyse.ts';
import { isQuestion, sentencesOf } from '../text/passages.ts';
import type { Turn } from './turns.ts';

/** A shorter prompt, such as "yes" or "now add a test", depends on the turns before it. */
const SELF_CONTAINED_WORDS = 4;
/**
 * A turn starts a new subject if less than this share of its words has come up. Other files or a pause raise the share.
 */
const KNOWN_SHARE = { alone: 0.15, withOtherFiles: 0.35, afterPause: 0.35 };
const PAUSE_MS = 60 * 60_000;
/** A task continues in another note once the user's prompts exceed this length. */
const MAX_TASK_LENGTH = 6000;
const MAX_PROMPT_LENGTH = 1200;
/**
 * A prompt must state this many words to count as a decision. A reply to the agent needs fewer, unless it also asks or
 * thanks.
 */
const STATED_WORDS = { reply: 3, alone: 4, inPassing: 8 };
const REPLIES = /^(?:yes|no|not|nope|but|wait|don['’]t)\b/i;
const THANKS = /\b(?:thanks?|thx|cheers|bye)\b/i;
/** Matches a question, or a request to look something up, that was typed without a question mark. */
const ASKS =
  /^(?:(?:please|now|and|ok|okay|also),? )*(?:wh(?:at|ere|ich|o|y)|how|show|list|explain|describe|summari[sz]e|tell me|find|print)\b/i;

const wordsOf = (text: string): Set<string> => new Set(termsOfUnits(analyse(text)));

/**
 * Splits a session where its subject changes. No cut depends on a later turn, so the cuts stay when the session
 * continues.
 */
export function tasksOf(turns: Turn[]): Turn[][] {
  const tasks: Turn[][] = [];
  const known = new Set<string>();
  for (const turn of turns) {
    const task = tasks.at(-1);
    const words = wordsOf(`${turn.prompt}\n${turn.conclusion}`);
    if (task && !beginsAnother(turn, task, known)) task.push(turn);
    else {
      tasks.push([turn]);
      known.clear();
    }
    for (const word of words) known.add(word);
  }
  return tasks;
}

function beginsAnother(turn: Turn, task: Turn[], known: Set<string>): boolean {
  const last = task.at(-1)!;
  if (task.reduce((sum, { prompt }) => sum + Math.min(prompt.length, MAX_PROMPT_LENGTH), 0) > MAX_TASK_LENGTH)
    return true;
  // The turn answers the agent's question, or was typed while the agent was working.
  if (!last.lastReply || sentencesOf(last.lastReply).slice(-2).some(isQuestion)) return false;
  if (REPLIES.test(turn.prompt) || analyse(turn.prompt).length < SELF_CONTAINED_WORDS) return false;
  const edited = task.flatMap(({ edited }) => edited);
  if (turn.edited.some((path) => edited.includes(path))) return false;

  const pause = Date.parse(turn.startedAt ?? '') - Date.parse(last.endedAt ?? '');
  const least = Math.max(
    KNOWN_SHARE.alone,
    turn.edited.length > 0 && edited.length > 0 ? KNOWN_SHARE.withOtherFiles : 0,
    pause > PAUSE_MS ? KNOWN_SHARE.afterPause : 0,
  );
  const words = [...wordsOf(`${turn.prompt}\n${turn.conclusion}`)];
  return words.filter((word) => known.has(word)).length < least * Math.min(words.length, known.size);
}

/** Returns whether the task changed, fixed or decided something. Small talk and look-ups are not worth a note. */
export function isWorthNoting(task: Turn[]): boolean {
  if (task.some(({ edited, recovered }) => edited.length > 0 || recovered)) return true;
  return task.some(({ prompt, usedTools }, index) => {
    const sentences = sentencesOf(prompt);
    const stated = analyse(sentences.filter((it) => !asks(it) && !THANKS.test(it)).join(' ')).length;
    // A first prompt that makes the agent use tools is a request, however it is worded.
    if (index === 0) return !usedTools && !sentences.some(asks) && stated >= STATED_WORDS.alone;
    if (asks(sentences.at(-1)!)) return false;
    return (
      stated >= (sentences.some((it) => asks(it) || THANKS.test(it)) ? STATED_WORDS.inPassing : STATED_WORDS.reply)
    );
  });
}

const asks = (sentence: string): boolean => isQuestion(sentence) || ASKS.test(sentence);
