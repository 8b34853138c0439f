import { stringify as toToml } from 'smol-toml';
import type { Activity, Memory } from '#contracts';
import { SUITE_FILES } from './suite.ts';

const TOP_K = 5;
const KEYWORDS_ASKED = 4;

export interface DraftItem {
  eval_type: 'retrieval_qa';
  id: string;
  memory_capability: 'logged_query' | 'keywords';
  question: string;
  top_k: number;
  expected_memory_ids: string[];
  /** The start of the expected memory, for whoever checks the label. */
  claim: string;
}

/** The most frequent logged queries come first, and questions made from memories' keywords fill the rest. */
export function draftItems(memories: Memory[], newestFirst: Activity[], limit: number): DraftItem[] {
  const byId = new Map(memories.map((memory) => [memory.id, memory]));
  const asked = new Map<string, { question: string; memory: Memory; times: number }>();
  for (const { query, memoryIds } of newestFirst) {
    const memory = byId.get(memoryIds[0] ?? '');
    if (!query || !memory) continue;
    const key = query
      .toLowerCase()
      .replace(/\s+/g, ' ')
      .replace(/[?\s]+$/, '');
    const entry = asked.get(key) ?? { question: query, memory, times: 0 };
    asked.set(key, { ...entry, times: entry.times + 1 });
  }
  const logged = [...asked.values()].sort((a, b) => b.times - a.times).slice(0, limit);
  const covered = new Set(logged.map(({ memory }) => memory));
  const others = memories.filter((memory) => !covered.has(memory) && memory.keywords.length > 0);
  return [
    ...logged.map(({ question, memory }, index) => itemOf('logged_query', index, question, memory)),
    ...evenSample(others, limit - logged.length).map((memory, index) =>
      itemOf(
        'keywords',
        index,
        `What do we know about ${memory.keywords.slice(0, KEYWORDS_ASKED).join(', ')}?`,
        memory,
      ),
    ),
  ];
}

function itemOf(origin: DraftItem['memory_capability'], index: number, question: string, memory: Memory): DraftItem {
  return {
    eval_type: 'retrieval_qa',
    // The id is a number and not words, since the server stores ids and must store no text.
    id: `${origin}-${index + 1}`,
    memory_capability: origin,
    question,
    top_k: TOP_K,
    expected_memory_ids: [memory.id],
    claim: memory.summary,
  };
}

function evenSample<Entry>(entries: Entry[], wanted: number): Entry[] {
  const count = Math.min(wanted, entries.length);
  return Array.from({ length: count }, (_, index) => entries[Math.floor((index * entries.length) / count)]!);
}

/**
 * Returns the suite's files by name. They include a copy of the memories, so that results do not drift with the
 * project.
 */
export function suiteFiles(project: string, items: DraftItem[], memories: Memory[]): Record<string, string> {
  const ids = new Set(memories.map(({ id }) => id));
  const records = memories.map((memory) => {
    const { id, text, summary, type, tags, importance, confidence, sources, thread, speaker } = memory;
    const { staleReason, occurredAt, createdAt, updatedAt } = memory;
    const relations = memory.relations.filter(({ fromId, toId }) => ids.has(fromId) && ids.has(toId));
    const content = { id, text, summary, type, tags, importance, confidence, sources, thread, speaker };
    return { ...content, staleReason, occurredAt, createdAt, updatedAt, relations };
  });
  const lines = (values: object[]): string => values.map((value) => `${JSON.stringify(value)}\n`).join('');
  return {
    [SUITE_FILES.memories]: lines(records),
    [SUITE_FILES.items]:
      '# Drafts. A logged query expects what search put first, right or wrong, so check each label.\n' + lines(items),
    [SUITE_FILES.manifest]: toToml({
      name: `${project}-recall`,
      description: `Drafted from the memories and logged queries of ${project}.`,
      label_status: 'draft',
      default_profile: 'offline',
      memories: SUITE_FILES.memories,
    }),
  };
}
