import { z } from 'zod';
import { sha256 } from '#contracts/sha256';
import type { BenchmarkCase, Category, Session, Turn } from '../benchmark.ts';
import { dateOf, GoldAnswer, Name } from './fields.ts';

const CATEGORY_BY_TYPE = new Map<string, Category>([
  ['single-session-user', 'single_hop'],
  ['single-session-assistant', 'single_hop'],
  ['multi-session', 'multi_hop'],
  ['temporal-reasoning', 'temporal'],
  ['knowledge-update', 'contradiction'],
]);

const Keyword = z.string().trim().toLowerCase();
const GivenTurn = z.object({
  role: Keyword.pipe(z.enum(['user', 'assistant', 'system'])),
  content: z.string(),
  has_answer: z.boolean().nullish(),
});
const Entry = z
  .object({
    question_id: Name,
    question_type: Keyword.default(''),
    question: Name,
    answer: GoldAnswer,
    question_date: z.string().nullish(),
    answer_session_ids: z.array(Name).default([]),
    haystack_session_ids: z.array(Name),
    haystack_dates: z.array(z.string()).default([]),
    haystack_sessions: z.array(z.array(GivenTurn)),
  })
  .refine(
    (entry) => entry.haystack_session_ids.length === entry.haystack_sessions.length,
    'haystack_session_ids and haystack_sessions differ in length',
  );
type Entry = z.infer<typeof Entry>;

/**
 * Adapters get new ids, since the original ones reveal the evidence (`answer_…`) and the unanswerable questions
 * (`…_abs`).
 */
export function longMemEvalCase(record: unknown): BenchmarkCase {
  const entry = Entry.parse(record);
  // The id includes the haystack, since the oracle, S and M sets share their question ids and must not share a store.
  const identity = JSON.stringify([entry.question_id, entry.haystack_session_ids]);
  const entity_id = `lme-${sha256(identity).slice(0, 12)}`;
  const evidence_turn_ids: string[] = [];
  const evidence_session_ids: string[] = [];

  const sessions = haystackOf(entry).map(({ id, date, turns }, position): Session => {
    const session_id = `${entity_id}_s${position + 1}`;
    if (entry.answer_session_ids.includes(id)) evidence_session_ids.push(session_id);
    const shown = turns.flatMap(({ role, content, has_answer }, index): Turn[] => {
      if (!content.trim()) return [];
      const turn_id = `${session_id}_${index}`;
      if (has_answer) evidence_turn_ids.push(turn_id);
      return [{ turn_id, speaker: role, content, timestamp: date, metadata: {} }];
    });
    return { session_id, entity_id, dataset_source: 'longmemeval', turns: shown, metadata: { date } };
  });

  const isUnanswerable = entry.question_id.endsWith('_abs');
  return {
    case_id: entry.question_id,
    entity_id,
    dataset_source: 'longmemeval',
    sessions,
    questions: [
      {
        question_id: entry.question_id,
        question_text: entry.question,
        gold_answer: entry.answer,
        category: isUnanswerable ? 'adversarial' : (CATEGORY_BY_TYPE.get(entry.question_type) ?? 'open_domain'),
        asked_at: dateOf(entry.question_date),
        evidence_turn_ids,
        evidence_session_ids,
      },
    ],
  };
}

/** Returns each session once, in order of time. */
function haystackOf({ haystack_session_ids: ids, haystack_dates: dates, haystack_sessions: sessions }: Entry) {
  return ids
    .map((id, index) => ({ id, date: dateOf(dates[index]), turns: sessions[index]! }))
    .filter(({ id, turns }, index) => ids.indexOf(id) === index && turns.some(({ content }) => content.trim()))
    .sort((a, b) => (a.date ?? '').localeCompare(b.date ?? ''));
}
