import { lineDigests } from '#checkout/line-digests';
import { namedIn } from '#checkout/names';
import { NOTE_LIMITS as MAX_COUNT } from '#contracts';
import { collapseWhitespace } from '#contracts/text';
import { isQuestion, sentencesOf, shorten } from '../text/passages.ts';
import type { Turn } from './turns.ts';

/** The user's words and the outcome are always kept. The agent's other replies fill a note up to this length. */
const TARGET_LENGTH = 2800;
const MAX_LENGTH = { prompt: 1200, outcome: 1400, reply: 500, plan: 400, question: 240 };
/** A prompt this short is understood only together with the question that it answers. */
const SHORT_PROMPT = 60;
/** A reply this short only announces the agent's next step. */
const SHORT_REPLY = 150;
/** A longer block of code in a reply is a diff, a listing or a tool's output. */
const MAX_CODE_LENGTH = 100;
const FENCED = /^ *(`{3,}|~{3,}).*\n([^]*?)(?:^ *\1|(?![^]))/gm;
const GAP = ' […] ';

export interface ComposedNote {
  text: string;
  edited: string[];
  named: string[];
  written: number[];
}

/**
 * Quotes a task: the problem, all that the user said after it, and the outcome. `isKnown` marks the agent's sentences
 * that only repeat a memory.
 */
export function composeNote(task: Turn[], isKnown: (sentence: string) => boolean = () => false): ComposedNote {
  const said = (reply: string): string[] => sentencesOf(proseOf(reply)).filter((sentence) => !isKnown(sentence));
  const prompts = task.map(({ prompt }) => withoutMiddle(sentencesOf(prompt), MAX_LENGTH.prompt));
  const replies = task.map(() => '');
  let room = TARGET_LENGTH - prompts.join('').length;
  const quote = (index: number, reply: string, isNeeded = false): void => {
    if (replies[index] || (reply.length > room && !isNeeded)) return;
    replies[index] = reply;
    room -= reply.length;
  };
  const account = (index: number, length: number): string => {
    const { plan, conclusion } = task[index]!;
    // The first plan is quoted too, because it names the cause, which a closing "Done" leaves out.
    const opening = index === 0 && plan.length > SHORT_REPLY ? withoutMiddle(said(plan), MAX_LENGTH.plan) : '';
    return [opening, withoutMiddle(said(conclusion), length)].filter(Boolean).join(GAP);
  };

  const settling = concludingTurns(task);
  for (const index of settling) quote(index, account(index, MAX_LENGTH.outcome), true);
  // Work that a later turn redid is left out, since it is what the user corrected.
  const isRedone = (index: number): boolean =>
    task[index]!.edited.every((path) => task.slice(index + 1).some(({ edited }) => edited.includes(path)));
  for (const [index, { edited, recovered }] of task.entries())
    if (edited.length > 0 ? index === 0 || !isRedone(index) : recovered) quote(index, account(index, MAX_LENGTH.reply));
  for (const [index, { lastReply }] of task.entries()) {
    const answer = task[index + 1]?.prompt;
    const ending = said(lastReply).slice(-2);
    if (answer && ending.some(isQuestion)) quote(index, endOf(ending), answer.length <= SHORT_PROMPT);
  }
  for (const [index, { prompt, edited }] of task.entries())
    if (index > 0 && edited.length === 0 && sentencesOf(prompt).some(isQuestion))
      quote(index, account(index, MAX_LENGTH.reply));

  const lines = task.flatMap((_, index) => [`User: ${prompts[index]}`, replies[index] && `Agent: ${replies[index]}`]);
  return { text: lines.filter(Boolean).join('\n'), ...tiesOf(task) };
}

/**
 * Returns the turns whose replies say how the task ended: the last that did work, and the last that was more than a
 * question.
 */
function concludingTurns(task: Turn[]): number[] {
  const worked = task.findLastIndex(({ edited, recovered }) => edited.length > 0 || recovered);
  const last = task.findLastIndex(({ conclusion }) => conclusion);
  if (last <= worked || (worked >= 0 && isQuestion(task[last]!.prompt))) return worked < 0 ? [] : [worked];
  // If the last turn only says goodbye, the one before it holds the outcome.
  const isBrief = task[last]!.prompt.length <= SHORT_PROMPT && task[last]!.conclusion.length < MAX_LENGTH.question;
  const before = isBrief ? task.slice(0, last).findLastIndex(({ conclusion }) => conclusion) : -1;
  return [before, last].filter((index) => index >= 0);
}

function tiesOf(task: Turn[]): Omit<ComposedNote, 'text'> {
  const edited = [...new Set(task.flatMap(({ edited }) => edited))].slice(0, MAX_COUNT.edited);
  const said = [...task.map(({ prompt }) => prompt), ...task.map(({ conclusion }) => proseOf(conclusion)).reverse()];
  const names = said.map(namedIn).flatMap(({ files, symbols }) => [...files, ...symbols]);
  return {
    edited,
    named: [...new Set(names)].filter((name) => !edited.includes(name)).slice(0, MAX_COUNT.named),
    written: lineDigests(
      task.flatMap(({ writtenLines }) => writtenLines),
      MAX_COUNT.written,
    ),
  };
}

function proseOf(reply: string): string {
  return (
    reply
      .replace(FENCED, (_block, _fence, code: string) =>
        code.trim().length <= MAX_CODE_LENGTH && !code.trim().includes('\n') ? `\`${code.trim()}\`` : GAP,
      )
      .replace(/^#{1,6} +|\*\*/gm, '')
      // A list's "1." would pass for the end of a sentence.
      .replace(/^( *\d+)\. /gm, '$1) ')
  );
}

/** A statement opens with its subject and closes with its outcome, so a long one loses sentences from its middle. */
function withoutMiddle(sentences: string[], length: number): string {
  const whole = collapseWhitespace(sentences.join(' '));
  if (whole.length <= length) return whole;
  const ending = fitting(sentences.toReversed(), length / 2).reverse();
  const opening = fitting(sentences, length - ending.join(' ').length - GAP.length);
  return collapseWhitespace((opening.join(' ') || shorten(whole, length / 2)) + GAP + ending.join(' '));
}

function fitting(sentences: string[], length: number): string[] {
  let used = 0;
  return sentences.filter((sentence) => (used += sentence.length + 1) <= length);
}

function endOf(sentences: string[]): string {
  const ending = fitting(sentences.toReversed(), MAX_LENGTH.question).reverse();
  return collapseWhitespace(`${GAP}${ending.join(' ') || sentences.at(-1)}`);
}
