import { z } from 'zod';
import { firstIssue } from '../adapter.ts';
import type { BenchmarkCase, Category, Question, Session, Turn } from '../benchmark.ts';
import { dateOf, GoldAnswer, Name } from './fields.ts';

const CATEGORY_BY_NUMBER: Category[] = ['multi_hop', 'temporal', 'open_domain', 'single_hop', 'adversarial'];
const REFUSAL = 'Not mentioned in the conversation';

const Sample = z.object({ sample_id: Name, conversation: z.record(z.string(), z.unknown()), qa: z.array(z.unknown()) });
const Turns = z.array(z.object({ speaker: Name, dia_id: Name, text: z.string(), blip_caption: z.string().nullish() }));
const Entry = z
  .object({
    question: Name,
    answer: GoldAnswer.nullish().transform((answer) => answer ?? undefined),
    evidence: z.array(z.string()).default([]),
    category: Name.transform(Number).pipe(z.int().min(1).max(CATEGORY_BY_NUMBER.length)),
  })
  .refine(({ answer, category }) => answer !== undefined || category === 5, 'it has no answer');

/** The observations and summaries are left out: they were written with the answers in view. */
export function locomoCase(record: unknown, onMalformed: (what: string) => void): BenchmarkCase {
  const { sample_id, conversation, qa } = Sample.parse(record);
  const sessions = Object.keys(conversation)
    .flatMap((key) => /^session_(\d+)$/.exec(key)?.[1] ?? [])
    .sort((a, b) => Number(a) - Number(b))
    .map((number): Session => {
      const date = dateOf(conversation[`session_${number}_date_time`]);
      return {
        session_id: `${sample_id}_session_${number}`,
        entity_id: sample_id,
        dataset_source: 'locomo',
        turns: turnsOf(conversation[`session_${number}`], date),
        metadata: { date },
      };
    })
    .filter(({ turns }) => turns.length > 0);
  const sessionByTurn = new Map(
    sessions.flatMap(({ session_id, turns }) => turns.map(({ turn_id }) => [turn_id, session_id] as const)),
  );

  const questions = qa.flatMap((given, index): Question[] => {
    const question_id = `${sample_id}_q${String(index).padStart(4, '0')}`;
    const { data: entry, error } = Entry.safeParse(given);
    if (error) {
      onMalformed(`question ${question_id} (${firstIssue(error)})`);
      return [];
    }
    const evidence = evidenceIds(entry.evidence, sessionByTurn);
    return [
      {
        question_id,
        question_text: entry.question,
        // `adversarial_answer` is the trap, not the answer.
        gold_answer: entry.answer ?? REFUSAL,
        category: CATEGORY_BY_NUMBER[entry.category - 1]!,
        asked_at: sessions.at(-1)?.metadata.date,
        evidence_turn_ids: evidence,
        evidence_session_ids: [...new Set(evidence.map((id) => sessionByTurn.get(id)!))],
      },
    ];
  });
  return { case_id: sample_id, entity_id: sample_id, dataset_source: 'locomo', sessions, questions };
}

function turnsOf(given: unknown, timestamp: string | undefined): Turn[] {
  return Turns.parse(given)
    .map(({ speaker, dia_id, text, blip_caption }): Turn => ({
      turn_id: dia_id,
      speaker: 'user',
      content: blip_caption ? `${text} [image: ${blip_caption}]`.trim() : text,
      timestamp,
      metadata: { speaker_name: speaker },
    }))
    .filter(({ content }) => content.trim());
}

/**
 * Repairs LoCoMo's labels, which include several ids in one string, typos such as `D:11:26` and `D30:05`, and turns
 * that do not exist.
 */
function evidenceIds(labels: string[], turns: Map<string, string>): string[] {
  const ids = labels
    .flatMap((label) => (turns.has(label) ? [label] : label.split(/[\s;,]+/)))
    .map((id) => (turns.has(id) ? id : id.replace(/^D:?0*(\d+):0*(\d+)$/, 'D$1:$2')));
  return [...new Set(ids)].filter((id) => turns.has(id));
}
