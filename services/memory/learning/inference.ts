import { z } from 'zod';
import type { TranscriptEntry } from '#contracts';
import { commandsIn, complaintIn } from '#contracts/commands';
import { routineOf, SKILL, skillText } from '#contracts/skill';
import { collapseWhitespace } from '#contracts/text';
import type { Completion } from '#platform/language-model';
import { readModelJson } from '#platform/model-json';
import { analyse, coverage, termsOf } from '../text/analyse.ts';
import { shorten } from '../text/passages.ts';
import type { Lesson } from './lesson.ts';
import { ownSentences } from './own-words.ts';
import { isObjection } from './statements.ts';

const EVIDENCE = { items: 256, characters: 16_000, ofOne: 600 };
/** The evidence must hold this share of a lesson's words. */
const MIN_SUPPORT = 0.5;
/** A lesson such as "The tests cannot run in CI" is refused, because what failed once need not be impossible. */
const GIVES_UP = /\b(?:cannot|can't|unable to|unsupported|not supported|impossible|(?:does not|doesn't) work)\b/i;
/** A lesson such as "Added a date picker", or a question, records that day's work and no lasting fact. */
const NARRATES = /^(?:I |the (?:agent|assistant) )?(?:added|created|fixed|updated|removed|changed|ran|wrote)\b|\?$/i;

const INSTRUCTIONS = `You read a coding session and note what would help with other tasks in the same project, months later.
Answer with one JSON object: {"lessons": [{"evidence": [numbers of the items that show it], "kind": "project_fact" or "user_fact" or "procedure", "text": "one self-contained sentence"}]}.
A user_fact is a lasting preference of the person. A procedure's text says what it achieves, and its evidence is its commands.
Give at most 5 lessons, and none if nothing lasts. Leave out what was done or asked for that day, secrets, issue numbers, commits, branches and temporary paths.`;

/** The schema lets an answer cite only the items that the model was given. */
const answerSchemaFor = (items: Item[]) =>
  z.object({
    lessons: z
      .array(
        z.object({
          evidence: z.array(z.int().min(1).max(items.length)).min(1).max(8),
          kind: z.enum(['project_fact', 'user_fact', 'procedure']),
          text: z.string().min(10).max(400),
        }),
      )
      .max(5),
  });

export interface Item {
  entry: TranscriptEntry;
  from: 'user' | 'agent' | 'command' | 'failed command';
  quote: string;
}

/**
 * Chooses what a model may read: corrections first, then prompts, failures and the rest, newest first, as far as they
 * fit.
 */
export function evidenceFor(entries: TranscriptEntry[]): Item[] {
  const all = entries.flatMap(itemOf);
  const rank = ({ from, quote }: Item): number =>
    from === 'user' && isObjection(quote) ? 0 : from === 'user' ? 1 : from === 'failed command' ? 2 : 3;
  let room = EVIDENCE.characters;
  const ranked = all.toReversed().sort((a, b) => rank(a) - rank(b));
  const kept = new Set(ranked.slice(0, EVIDENCE.items).filter(({ quote }) => (room -= quote.length) >= 0));
  return all.filter((item) => kept.has(item));
}

/** Of a tool's output, only a failure's one line is kept. Text that cites a memory or held a secret is left out. */
function itemOf(entry: TranscriptEntry): Item[] {
  const { kind, text, outcome, output } = entry;
  const item = (from: Item['from'], quote: string): Item[] =>
    quote && !/\[(?:REDACTED|PURGED)|\bm_\w{8,}/.test(quote)
      ? [{ entry, from, quote: shorten(quote, EVIDENCE.ofOne) }]
      : [];
  if (kind === 'prompt') return item('user', ownSentences(text).flat().join(' '));
  if (kind === 'message') return item('agent', collapseWhitespace(text.replace(/```[^]*?(?:```|$)/g, '')));
  const command = kind === 'command' ? commandsIn(text).join(' && ') : '';
  if (!command || outcome !== 'failed') return outcome === 'ok' ? item('command', command) : [];
  return item('failed command', [command, complaintIn(output) ?? []].flat().join(': '));
}

export const questionOn = (items: Item[]): Pick<Completion, 'instructions' | 'data' | 'answerSchema'> => ({
  instructions: INSTRUCTIONS,
  data: { session: items.map(({ from, quote }, index) => ({ item: index + 1, from, text: quote })) },
  answerSchema: z.toJSONSchema(answerSchemaFor(items)),
});

/** Returns undefined if any part of the reply is malformed or cites an item that does not exist. */
export function inferredLessons(reply: string, items: Item[]): { lesson: Lesson; isSupported: boolean }[] | undefined {
  return readModelJson(reply, answerSchemaFor(items))?.lessons.map(({ evidence, kind, text: given }) => {
    const text = collapseWhitespace(given).toWellFormed();
    const citations = [...new Set(evidence)].sort((a, b) => a - b).map((number) => items[number - 1]!);
    const commands = citations.flatMap(({ from, quote }) => (from === 'command' ? quote : []));
    // A lesson needs evidence besides the agent's word, which may only repeat a file or an existing memory.
    const hasWitness = {
      user_fact: citations.every(({ from }) => from === 'user'),
      project_fact: citations.some(({ from }) => from !== 'agent'),
      procedure: commands.length > 0,
    }[kind];
    const support = coverage(analyse(text), new Set(termsOf(citations.map(({ quote }) => quote).join(' '))));
    const skill = { ...routineOf(commands), title: text.replace(/\.$/, ''), conditions: text };
    return {
      isSupported: hasWitness && support >= MIN_SUPPORT && !GIVES_UP.test(text) && !NARRATES.test(text),
      lesson: {
        kind: 'inferred',
        citations,
        isPersonal: kind === 'user_fact',
        text: kind === 'procedure' ? skillText(skill) : text,
        type: { user_fact: 'preference', project_fact: 'note', procedure: SKILL }[kind],
      },
    };
  });
}
