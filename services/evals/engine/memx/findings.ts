import type { ChatModel } from '../chat-model.ts';
import type { StoredFact } from './adapter.ts';
import type { Question } from './benchmark.ts';
import type { Fact, Provenance } from './evidence.ts';
import { GOLD_WORDS_NEEDED } from './grading.ts';
import { judgeRelevance } from './models.ts';
import { essentialGold, keywordsOf, shareFound } from './words.ts';

/** How many stored facts a model reads for one failure. */
const SHORTLIST = 40;

/** One piece of the answer: an evidence turn, or what a model found necessary. */
export interface RequiredFact {
  label: string;
  /** The stored facts that hold it, in any status. */
  holders: StoredFact[];
  isRetrieved: boolean;
}

export interface Conflict {
  outdated: StoredFact;
  current: StoredFact;
}

export interface Findings {
  basis: 'evidence ids' | 'shared words' | 'model';
  /** This is empty if it cannot be determined what the answer needed. */
  needs: RequiredFact[];
  /** This lists only the conflicts in which the outdated fact was retrieved ahead of the current one. */
  conflicts: Conflict[];
}

export interface Failure {
  question: Question;
  stored: StoredFact[];
  retrieved: Fact[];
  provenance: Provenance;
}

/**
 * Finds what the answer needed and what became of it. It uses turn ids if the facts have them, or else the model, or
 * else shared words.
 */
export async function findingsOf(failure: Failure, model: ChatModel | undefined): Promise<Findings> {
  const { question, stored, provenance } = failure;
  const isLabelled = question.evidence_turn_ids.length > 0;
  if (isLabelled && stored.every((fact) => provenance.turnOf(fact))) return fromEvidence(failure, 'evidence ids');
  const judged = model && stored.length > 0 ? await fromModel(failure, model) : undefined;
  return judged ?? (isLabelled ? fromEvidence(failure, 'shared words') : fromGold(failure));
}

function fromEvidence(failure: Failure, basis: Findings['basis']): Findings {
  const { question, stored, retrieved, provenance } = failure;
  const needs = provenance.evidenceOf(question).map((turn) => {
    const holders = stored.filter((fact) => provenance.comesFrom(fact, turn));
    const isRetrieved =
      retrieved.some((fact) => provenance.comesFrom(fact, turn)) || holders.some((fact) => wasRetrieved(fact, failure));
    return { label: `turn ${turn.turn_id}`, session: turn.session_id, holders, isRetrieved };
  });
  if (question.category !== 'contradiction') return { basis, needs, conflicts: [] };
  // The label says that the last session's evidence changes what the earlier ones said.
  const isLatest = ({ session }: { session: string }): boolean => session === needs.at(-1)?.session;
  const [current] = needs
    .filter(isLatest)
    .flatMap(({ holders }) => holders)
    .sort((a, b) => rankOf(a, failure) - rankOf(b, failure));
  const earlier = needs.filter((need) => !isLatest(need)).flatMap(({ holders }) => holders);
  const pairs = current ? earlier.map((outdated) => ({ outdated, current })) : [];
  return { basis, needs, conflicts: misleading(pairs, failure) };
}

function fromGold(failure: Failure): Findings {
  const { question, stored, provenance } = failure;
  const gold = keywordsOf(essentialGold(question));
  const saysIt = (text: { content: string }): boolean =>
    shareFound(gold, provenance.keywordsOf(text)) >= GOLD_WORDS_NEEDED;
  const holders = stored.filter(saysIt);
  // An answer that has to be inferred is in no fact, and that is no fault of extraction.
  const isTraceable = holders.length > 0 || stored.length === 0 || provenance.allTurns.some(saysIt);
  return {
    basis: 'shared words',
    needs: isTraceable ? [needOf('the gold answer', holders, failure)] : [],
    conflicts: [],
  };
}

async function fromModel(failure: Failure, model: ChatModel): Promise<Findings | undefined> {
  const shortlist = shortlistOf(failure);
  const reply = await judgeRelevance(model, failure.question, shortlist);
  if (!reply) return undefined;
  const byId = new Map(shortlist.map((fact) => [fact.fact_id, fact]));
  const needs = reply.needed
    .map((ids) => ids.flatMap((id) => byId.get(id) ?? []))
    .filter((holders) => holders.length > 0)
    .map((holders) => needOf(`fact ${holders[0]!.fact_id}`, holders, failure));
  const pairs = reply.conflicts.flatMap((ids) => {
    const [outdated, current] = [byId.get(ids.outdated), byId.get(ids.current)];
    return outdated && current ? [{ outdated, current }] : [];
  });
  if (needs.length === 0 && !holdsEveryTurn(failure)) needs.push(needOf('the gold answer', [], failure));
  return { basis: 'model', needs, conflicts: misleading(pairs, failure) };
}

function holdsEveryTurn({ stored, provenance }: Failure): boolean {
  const held = new Set(stored.map((fact) => provenance.turnOf(fact)));
  return provenance.allTurns.every((turn) => held.has(turn));
}

/** Ranks the retrieved facts first, and then those that share most with the question, its answer and its evidence. */
function shortlistOf(failure: Failure): StoredFact[] {
  const { question, stored, retrieved, provenance } = failure;
  const asked = keywordsOf(`${question.question_text} ${question.gold_answer}`);
  const evidence = provenance.evidenceOf(question);
  const weightOf = (fact: StoredFact): number =>
    2 * Number(retrieved.some(({ fact_id }) => fact_id === fact.fact_id)) +
    Number(evidence.some((turn) => provenance.comesFrom(fact, turn))) +
    shareFound(asked, provenance.keywordsOf(fact));
  return stored
    .map((fact) => ({ fact, weight: weightOf(fact) }))
    .sort((a, b) => b.weight - a.weight)
    .slice(0, SHORTLIST + retrieved.length)
    .map(({ fact }) => fact);
}

function needOf(label: string, holders: StoredFact[], failure: Failure): RequiredFact {
  return { label, holders, isRetrieved: holders.some((fact) => wasRetrieved(fact, failure)) };
}

function misleading(pairs: Conflict[], failure: Failure): Conflict[] {
  return pairs.filter(({ outdated, current }) => rankOf(outdated, failure) < rankOf(current, failure));
}

function wasRetrieved(fact: StoredFact, failure: Failure): boolean {
  return rankOf(fact, failure) < failure.retrieved.length;
}

/**
 * A fact that was not retrieved ranks last. A hit that is not a stored fact, such as a document's chunk, is matched by
 * its words.
 */
function rankOf(fact: StoredFact, { stored, retrieved, provenance }: Failure): number {
  const isStored = (hit: Fact): boolean => stored.some(({ fact_id }) => fact_id === hit.fact_id);
  const index = retrieved.findIndex(
    (hit) => hit.fact_id === fact.fact_id || (!isStored(hit) && provenance.sayTheSame(hit, fact)),
  );
  return index < 0 ? retrieved.length : index;
}
