// Fields are in snake case wherever adapters or the saved run show them, as in the original memx.

export interface Turn {
  turn_id: string;
  speaker: 'user' | 'assistant' | 'system';
  content: string;
  timestamp?: string;
  metadata: { speaker_name?: string };
}

export type DatasetFormat = 'locomo' | 'longmemeval';

/** An adapter sees only sessions and a question's text and date, so a session must hold no label. */
export interface Session {
  session_id: string;
  entity_id: string;
  turns: Turn[];
  dataset_source: DatasetFormat;
  metadata: { date?: string };
}

export const CATEGORIES = [
  'single_hop',
  'multi_hop',
  'temporal',
  'contradiction',
  'open_domain',
  'adversarial',
] as const;
export type Category = (typeof CATEGORIES)[number];

export interface Question {
  question_id: string;
  question_text: string;
  gold_answer: string;
  /** An `adversarial` question has no answer in the history, and is to be declined. */
  category: Category;
  asked_at?: string;
  evidence_turn_ids: string[];
  evidence_session_ids: string[];
}

/** One history, oldest session first, with the questions about it. */
export interface BenchmarkCase {
  case_id: string;
  entity_id: string;
  dataset_source: DatasetFormat;
  sessions: Session[];
  questions: Question[];
}

/** Receives the progress and the warnings of long work. */
export interface Reporter {
  progress(message: string): void;
  warn(message: string): void;
}

export const speakerOf = (turn: Turn): string => turn.metadata.speaker_name ?? turn.speaker;
