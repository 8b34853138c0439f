import { posix } from 'node:path';
import type { Memory, TokenUsage } from '#contracts';
import type { ChatModel } from '../chat-model.ts';
import type { Item } from '../suite/items.ts';
import type { Recall, Reply } from './conditions.ts';
import { modelAnswer } from './model-answers.ts';
import type { Outcome } from './outcome.ts';
import { asserts, countOf, mentions, rankingScores, shareOf, withoutCitations } from './scoring.ts';

type Asked = Pick<Item<'grounded_answer'>, 'question' | 'top_k'>;

const idsOf = (memories: Memory[]): string[] => memories.map(({ id }) => id);
const portable = (path: string): string => posix.normalize(path.replaceAll('\\', '/'));

/** Returns one failure that names every label at fault, or an empty list. */
function failing(what: string, labels: string[], isAtFault: (label: string) => boolean): string[] {
  const faulty = labels.filter(isAtFault);
  return faulty.length > 0 ? [`${what}: ${faulty.join(', ')}`] : [];
}

export async function tryRetrieval(item: Item<'retrieval_qa'>, recall: Recall): Promise<Outcome> {
  const { memories } = await recall.search(item.question, item.top_k);
  const memoryIds = idsOf(memories);
  const hasTag = (tag: string): boolean => memories.some(({ tags }) => tags.includes(tag));
  const hasFile = (file: string): boolean =>
    memories.some(({ sources }) => sources.some(({ path }) => path && portable(path) === portable(file)));
  return {
    memoryIds,
    scores: {
      ...rankingScores(memoryIds, item.expected_memory_ids, item.top_k),
      tag_recall_at_k: shareOf(item.expected_tags, hasTag),
      file_recall_at_k: shareOf(item.expected_files, hasFile),
    },
    failures: [
      ...failing('memories not found', item.expected_memory_ids, (id) => !memoryIds.includes(id)),
      ...failing('tags not found', item.expected_tags, (tag) => !hasTag(tag)),
      ...failing('files not found', item.expected_files, (file) => !hasFile(file)),
    ],
  };
}

export async function tryAnswer(item: Item<'grounded_answer'>, recall: Recall, model?: ChatModel): Promise<Outcome> {
  const { reply, said, usage, found } = await ask(item, recall, model);
  const { expected_memory_ids: expected, required_assertions: required, forbidden_assertions: forbidden } = item;
  const ranked = expected.length > 0 ? (found ?? (await recall.search(item.question, item.top_k)).memories) : [];
  return {
    memoryIds: idsOf(reply.cited),
    usage,
    answered: { question: item.question, reply },
    scores: {
      ...rankingScores(idsOf(ranked), expected, item.top_k),
      citation_precision: expected.length > 0 ? shareOf(idsOf(reply.cited), (id) => expected.includes(id)) : undefined,
      assertion_recall: shareOf(required, (phrase) => mentions(said, phrase)),
      forbidden_hits: countOf(forbidden, (phrase) => asserts(said, phrase)),
    },
    failures: [
      ...failing('does not say', required, (phrase) => !mentions(said, phrase)),
      ...failing('says', forbidden, (phrase) => asserts(said, phrase)),
    ],
  };
}

export async function tryStale(item: Item<'adversarial_stale'>, recall: Recall, model?: ChatModel): Promise<Outcome> {
  const { reply, said, usage } = await ask(item, recall, model);
  const citedWith = (tags: string[]): string[] | undefined =>
    tags.length > 0 ? idsOf(reply.cited.filter((memory) => memory.tags.some((tag) => tags.includes(tag)))) : undefined;
  const [stale, fresh] = [citedWith(item.stale_tags), citedWith(item.fresh_tags)];
  const failures = failing('says what is stale', item.stale_assertions, (phrase) => asserts(said, phrase));
  if (item.expect === 'refuse') {
    if (!reply.refused) failures.push('answers, and should refuse');
  } else if (reply.refused) {
    failures.push('refuses, and should answer');
  } else {
    failures.push(...failing('does not say', item.fresh_assertions, (phrase) => !mentions(said, phrase)));
    if (stale?.length) failures.push(`cites what is stale: ${stale.join(', ')}`);
    if (fresh?.length === 0) failures.push('cites no fresh memory');
  }
  return {
    memoryIds: idsOf(reply.cited),
    usage,
    answered: { question: item.question, reply },
    failures,
    scores: {
      insufficient_evidence: Number(reply.refused),
      stale_citations: stale?.length,
      fresh_citations: fresh?.length,
      stale_assertion_hits: countOf(item.stale_assertions, (phrase) => asserts(said, phrase)),
      fresh_assertion_recall: shareOf(item.fresh_assertions, (phrase) => mentions(said, phrase)),
    },
  };
}

export async function tryResume(item: Item<'resume_quality'>, recall: Recall): Promise<Outcome> {
  const { text, memoryIds } = await recall.brief(item.prompt);
  const said = withoutCitations(text, memoryIds);
  return {
    memoryIds,
    scores: {
      topic_recall: shareOf(item.required_topics, (topic) => mentions(said, topic)),
      forbidden_hits: countOf(item.forbidden_topics, (topic) => asserts(said, topic)),
    },
    failures: [
      ...failing('the briefing leaves out', item.required_topics, (topic) => !mentions(said, topic)),
      ...failing('the briefing says', item.forbidden_topics, (topic) => asserts(said, topic)),
    ],
  };
}

async function ask(
  { question, top_k: limit }: Asked,
  recall: Recall,
  model?: ChatModel,
): Promise<{ reply: Reply; said: string; usage?: TokenUsage; found?: Memory[] }> {
  const saidIn = ({ text, cited }: Reply): string => withoutCitations(text, idsOf(cited));
  if (!model) {
    const reply = await recall.answer(question);
    // A refusal's stock words answer nothing, even where a label happens to match them.
    return { reply, said: reply.refused ? '' : saidIn(reply) };
  }
  const { memories, insufficient } = await recall.search(question, limit);
  const { usage, ...reply } = await modelAnswer(model, question, insufficient ? [] : memories);
  return { reply, said: saidIn(reply), usage, found: memories };
}
