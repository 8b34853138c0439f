import { speakerOf, type Turn } from '../benchmark.ts';

/** Formats a turn with its date and speaker, for stores that have no field for them. */
export function lineOf(turn: Turn): string {
  const date = turn.timestamp ? `[${turn.timestamp.slice(0, 16).replace('T', ' ')}] ` : '';
  return `${date}${speakerOf(turn)}: ${turn.content}`;
}
