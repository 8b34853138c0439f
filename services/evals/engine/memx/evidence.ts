import type { RetrievedFact } from './adapter.ts';
import type { BenchmarkCase, Question, Turn } from './benchmark.ts';
import { keywordsOf, shareFound } from './words.ts';

/** A fact that names no turn is matched to one if this share of the words of either is in the other. */
const SAME_WORDS = 0.6;
/** A text with fewer words, such as "Thanks!", would match too many others. */
const MIN_WORDS = 3;

export type Fact = RetrievedFact & { created_at_turn?: string | null };

export interface PlacedTurn extends Turn {
  session_id: string;
  /** The turn's index in the whole history. */
  position: number;
}

/** Traces a store's facts back to the turns of one case. */
export class Provenance {
  private readonly turns: Map<string, PlacedTurn>;
  private readonly keywords = new WeakMap<object, Set<string>>();

  constructor({ sessions }: BenchmarkCase) {
    const all = sessions.flatMap(({ session_id, turns }) => turns.map((turn) => ({ ...turn, session_id })));
    this.turns = new Map(all.map((turn, position) => [turn.turn_id, { ...turn, position }]));
  }

  get allTurns(): PlacedTurn[] {
    return [...this.turns.values()];
  }

  /** The oldest turn comes first. */
  evidenceOf({ evidence_turn_ids }: Question): PlacedTurn[] {
    return evidence_turn_ids.flatMap((id) => this.turns.get(id) ?? []).sort((a, b) => a.position - b.position);
  }

  turnOf({ source_turn_id, created_at_turn }: Fact): PlacedTurn | undefined {
    return this.turns.get(source_turn_id ?? created_at_turn ?? '');
  }

  sessionOf(fact: Fact): string | undefined {
    return this.turnOf(fact)?.session_id ?? fact.metadata?.session_id ?? undefined;
  }

  comesFrom(fact: Fact, turn: PlacedTurn): boolean {
    const named = this.turnOf(fact);
    if (named) return named === turn;
    if ((this.sessionOf(fact) ?? turn.session_id) !== turn.session_id) return false;
    return this.sayTheSame(fact, turn);
  }

  /** This is also true if one text is part of the other, as a fact is of its turn and a turn of its chunk. */
  sayTheSame(one: { content: string }, other: { content: string }): boolean {
    if (one.content === other.content) return true;
    const [fewer, more] = [this.keywordsOf(one), this.keywordsOf(other)].sort((a, b) => a.size - b.size);
    return fewer!.size >= MIN_WORDS && shareFound(fewer!, more!) >= SAME_WORDS;
  }

  keywordsOf(text: { content: string }): Set<string> {
    if (!this.keywords.has(text)) this.keywords.set(text, keywordsOf(text.content));
    return this.keywords.get(text)!;
  }
}
