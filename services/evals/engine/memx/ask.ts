import type { ChatModel } from '../chat-model.ts';
import type { Adapter, QueryResult } from './adapter.ts';
import { lineOf } from './adapters/transcript.ts';
import type { BenchmarkCase, Question } from './benchmark.ts';
import { classify } from './diagnosis.ts';
import type { Fact, Provenance } from './evidence.ts';
import { findingsOf } from './findings.ts';
import { gradeWithoutModel, type Candidate, type Grade } from './grading.ts';
import { judgeAnswer, writeAnswer } from './models.ts';
import { HEADLINES, turnRecall } from './recall.ts';
import type { Diagnosis, QuestionResult } from './results.ts';
import type { DiffEntry } from './state-diff.ts';
import { answerF1 } from './words.ts';

export interface AskSettings {
  adapter: Adapter;
  judge?: ChatModel;
  answerer?: ChatModel;
  topK: number;
}

/** A case whose history is in the store. */
export interface LoadedCase {
  history: BenchmarkCase;
  provenance: Provenance;
  /** The changes that ingesting made, or the reason why they are not known. */
  state: { diff: DiffEntry[] } | { failure: string };
}

/** A model that is down fails every question, so it ends the run and not just a case. */
export class ModelFailure extends Error {}

function fromModel<Value>(reply: Promise<Value>): Promise<Value> {
  return reply.catch((cause: unknown) => {
    throw new ModelFailure('A model failed.', { cause });
  });
}

/** Searches, answers, grades, and diagnoses a failure. */
export async function ask(question: Question, loaded: LoadedCase, settings: AskSettings): Promise<QuestionResult> {
  const { history, provenance } = loaded;
  const { adapter, topK } = settings;
  const headline = HEADLINES[history.dataset_source];
  const context = { now: question.asked_at };
  const started = performance.now();
  const reply = await adapter.query(question.question_text, history.entity_id, Math.max(topK, headline.depth), context);
  const latency_ms = Math.round(performance.now() - started);

  const ranked = reply.retrieved_facts;
  const retrieved = ranked.slice(0, topK);
  const recall = turnRecall(retrieved, question, provenance);
  const candidate = await fromModel(candidateOf(question, reply, settings));
  const { verdict, reasoning } = await fromModel(gradeOf(question, candidate, recall, settings.judge));
  const hasFailed = verdict === 'FAIL';
  const trace = hasFailed ? await adapter.trace?.(question.question_text, history.entity_id, context) : undefined;

  return {
    question_id: question.question_id,
    case_id: history.case_id,
    category: question.category,
    question_text: question.question_text,
    gold_answer: question.gold_answer,
    candidate_answer: candidate.text,
    is_written_answer: candidate.isWritten,
    judge_verdict: verdict,
    judge_reasoning: reasoning,
    retrieved_facts: retrieved.map(({ content }) => content),
    retrieved_fact_ids: retrieved.map(({ fact_id }) => fact_id),
    evidence: provenance.evidenceOf(question).map((turn) => ({
      turn_id: turn.turn_id,
      content: lineOf(turn),
      rank: ranked.findIndex((fact) => provenance.comesFrom(fact, turn)) + 1 || null,
      stages: trace && (trace.stagesByTurn.get(turn.turn_id) ?? null),
    })),
    matched_by_words: retrieved.some((fact) => !provenance.turnOf(fact)),
    recall,
    headline: headline.score(ranked, question, history, provenance),
    token_f1: question.category === 'adversarial' ? null : answerF1(candidate.text, question),
    latency_ms,
    warnings: reply.warnings ?? [],
    search: trace && { terms: trace.terms, depth: trace.depth },
    diagnosis: hasFailed ? await fromModel(diagnose(question, retrieved, loaded, settings.judge)) : null,
  };
}

async function candidateOf(
  question: Question,
  reply: QueryResult,
  { answerer, topK }: AskSettings,
): Promise<Candidate> {
  if (reply.raw_answer?.trim()) return { text: reply.raw_answer, isWritten: true };
  const facts = reply.retrieved_facts.slice(0, topK).map(({ content }) => content);
  if (!answerer) return { text: facts.join('; '), isWritten: false };
  return { text: facts.length > 0 ? await writeAnswer(answerer, question, facts) : 'Not mentioned', isWritten: true };
}

async function gradeOf(
  question: Question,
  candidate: Candidate,
  recall: number | null,
  judge?: ChatModel,
): Promise<Grade> {
  // An unanswerable question needs a written answer to judge, since retrieved text cannot decline.
  const isJudgeable = candidate.isWritten || question.category !== 'adversarial';
  if (!judge || !isJudgeable) return gradeWithoutModel(question, candidate, recall);
  if (!candidate.text.trim()) return { verdict: 'FAIL', reasoning: 'The answer is empty.' };
  return judgeAnswer(judge, question, candidate.text);
}

async function diagnose(
  question: Question,
  retrieved: Fact[],
  { provenance, state }: LoadedCase,
  judge: ChatModel | undefined,
): Promise<Diagnosis> {
  if (question.category === 'adversarial') {
    const rationale = 'The history holds no answer, and the reply should have said so.';
    return { stage: 0, rationale, supporting_diff_entries: [] };
  }
  if ('failure' in state)
    return { stage: null, rationale: `The store could not be read: ${state.failure}`, supporting_diff_entries: [] };
  const stored = state.diff.flatMap(({ after }) => after ?? []);
  const findings = await findingsOf({ question, stored, retrieved, provenance }, judge);
  const { stage, rationale, factIds } = classify(findings, stored);
  const supporting_diff_entries = state.diff.filter(({ fact_id }) => factIds.includes(fact_id));
  return { stage, rationale, basis: findings.basis, supporting_diff_entries };
}
