import { z } from 'zod';
import { asCode } from '#contracts/markdown';
import type { LoopCapabilities } from '../capabilities.ts';
import { askJson } from '../ask-json.ts';
import type { Verdict } from './classify.ts';
import type { Failure } from './failure.ts';
import { CLASSES } from './symptom-rules.ts';

const SHORTEST_QUOTE = 8;
const LINE_LENGTH = 400;

const INSTRUCTIONS = `This is the passage of a CI log where the job failed. Classify the failure as one of:
regression (the code, a test or its style is wrong), flaky (it would pass if run again), environmental (machine, network,
credentials), dependency (a package cannot be resolved, installed or used), or unknown (the passage does not tell).
Answer as JSON: {"classification", "explanation": one or two sentences on the cause and what to try, "quote": the words of one line that show it, copied exactly}.`;

const Opinion = z.object({ classification: z.enum(CLASSES), explanation: z.string().min(1), quote: z.string() });
export type Opinion = z.infer<typeof Opinion>;

export function askOpinion(can: LoopCapabilities, { excerpt, command }: Failure, { evidence }: Verdict) {
  const passage = excerpt.text.split('\n').map((line) => line.slice(0, LINE_LENGTH));
  const history = evidence.flatMap(({ kind, reason }) => (kind === 'log' ? [] : reason));
  return askJson(can, Opinion, { instructions: INSTRUCTIONS, data: { command, passage, history }, maxTokens: 250 });
}

/**
 * Adds the model's opinion to a verdict, if its quote is in the excerpt. The model decides only where the rules are
 * unsure.
 */
export function withOpinion(
  verdict: Verdict,
  opinion: Opinion | undefined,
  excerpt: Failure['excerpt'],
): Verdict | undefined {
  const quote = opinion?.quote.trim() ?? '';
  const index = excerpt.text.split('\n').findIndex((line) => line.includes(quote));
  if (!opinion || quote.length < SHORTEST_QUOTE || index < 0) return undefined;
  const { classification, explanation } = opinion;
  const reason = `The language model classifies the failure as ${classification}: ${asCode(explanation.slice(0, 600))}`;
  return {
    ...verdict,
    ...(verdict.confidence === 'low' && classification !== 'unknown' && { classification }),
    evidence: [...verdict.evidence, { kind: 'model', reason, line: excerpt.startLine + index }],
  };
}
