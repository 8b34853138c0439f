import { Injectable } from '@nestjs/common';
import { cautionsOf, isToldWhole, withLaterNotes, type SearchResult } from '#contracts';
import { LanguageModel } from '#platform/language-model';
import { shorten } from '../text/passages.ts';
import { INSUFFICIENT_ANSWER } from './answer.ts';
import { pack, type Pack } from './pack.ts';

const EVIDENCE_CHARACTERS = 12_000;
const ANSWER_CHARACTERS = 2000;
const MAX_TOKENS = 4000;
const NO_ANSWER = 'INSUFFICIENT';

export type ModelOutput = Pack | { failure: string };

interface Task {
  projectId: number;
  query: string;
  results: SearchResult[];
}

/**
 * Has the language model write from the evidence, and checks that the reply fits the budget and cites only real
 * memories.
 */
@Injectable()
export class ModelWriting {
  constructor(private readonly model: LanguageModel) {}

  compress(task: Task, budget: number): Promise<ModelOutput> {
    const instructions = `Condense the memories into notes for someone who is about to work on the query. Write at most ${budget} characters, as lines of the form "- (id) fact", the most useful first. Keep names, numbers, commands and cautions exact. Add nothing that the memories do not say.`;
    return this.write('compress', instructions, task, budget);
  }

  answer(task: Task): Promise<ModelOutput> {
    const instructions = `Answer the query briefly, from the memories alone. After each statement put the id of its memory in square brackets. If memories conflict, say so. If they do not answer it, reply with the one word ${NO_ANSWER}.`;
    return this.write('query', instructions, task, ANSWER_CHARACTERS);
  }

  private async write(
    feature: string,
    instructions: string,
    { projectId, query, results }: Task,
    budget: number,
  ): Promise<ModelOutput> {
    const { memoryIds } = pack(results, EVIDENCE_CHARACTERS);
    const evidence = withLaterNotes(results).filter(({ id }) => memoryIds.includes(id));
    const memories = evidence.map((result) => ({
      id: result.id,
      text: isToldWhole(result) ? result.text : (result.excerpt ?? result.text),
      date: result.occurredAt.slice(0, 10),
      speaker: result.speaker ?? undefined,
      cautions: cautionsOf(result),
    }));
    const data = { query: shorten(query, ANSWER_CHARACTERS), memories };
    const reply = await this.model.complete({
      projectId,
      feature,
      instructions,
      data,
      maxTokens: Math.min(Math.ceil(budget / 2) + 16, MAX_TOKENS),
    });
    if ('failure' in reply) return reply;
    if (feature === 'query' && reply.text.startsWith(NO_ANSWER)) return { text: INSUFFICIENT_ANSWER, memoryIds: [] };
    return citedWithin(reply.text, memoryIds, budget);
  }
}

/** Cuts a model's text to the budget. If it forgot to cite, the memories that it was given are named below it. */
export function citedWithin(written: string, givenIds: string[], budget: number): ModelOutput {
  const invented = written.match(/\bm_\w{6,}/g)?.find((id) => !givenIds.some((given) => given.includes(id)));
  if (invented) return { failure: 'the language model cited a memory that it was not given' };
  const lastLineEnd = written.lastIndexOf('\n', budget);
  const text =
    written.length > budget && lastLineEnd > budget / 2 ? written.slice(0, lastLineEnd) : shorten(written, budget);
  const cited = givenIds.filter((id) => text.includes(id));
  if (cited.length > 0) return { text, memoryIds: cited };

  const footerOf = (ids: string[]): string => `\nFrom: ${ids.join(', ')}`;
  const named = givenIds.filter((_, index) => footerOf(givenIds.slice(0, index + 1)).length <= budget / 3);
  if (named.length === 0) return { failure: "the language model's reply did not fit the budget with its citations" };
  return { text: shorten(written, budget - footerOf(named).length) + footerOf(named), memoryIds: named };
}
