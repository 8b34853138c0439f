import { randomUUID } from 'node:crypto';
import { summarise, usageOf } from '#engine/compare/by-item';
import { compareRuns } from '#engine/compare/compare';
import { scratchFolder } from './processes.js';
import { writeFiles } from './shell.js';
import { jsonLines } from './transcripts.js';

/** Builds an evaluation run from each item's verdicts, one for each repeat. */
export function runOf(verdicts, changed = {}) {
  const results = verdicts.flatMap((repeats, item) =>
    repeats.map((success, repeat) => ({
      item_id: `item-${item}`,
      repeat_index: repeat,
      groups: [`eval_type:${item % 2 ? 'adversarial_stale' : 'retrieval_qa'}`],
      success,
      skipped: false,
      scores: success === null ? {} : { recall_at_k: Number(success) },
      memory_ids: [],
      duration_ms: 1,
      token_usage: usageOf(0, 0),
    })),
  );
  return {
    id: randomUUID(),
    suite: 'made-up',
    suite_checksum: 'a'.repeat(64),
    label_status: null,
    condition: 'full-memory',
    profile: 'offline',
    created_at: '2025-01-01T00:00:00.000Z',
    git_head: null,
    git_dirty: null,
    cli_version: '0.1.0',
    service_version: null,
    models: { embedding: null, answer: null, judge: null },
    settings: { corpus: 'none', search_mode: null, repeats: 1, briefing_characters: 0, max_cost: null },
    summary: summarise(results),
    results,
    ...changed,
  };
}

export const comparisonOf = (baseline, candidate) => compareRuns([runOf(baseline)], [runOf(candidate)]);

/** Writes a suite, and gives its folder. */
export function writeSuite({ items, memories, manifest = '', files = {}, folder = scratchFolder('suite') }) {
  writeFiles(folder, {
    'suite.toml': `name = "test"\n${manifest}`,
    'items.jsonl': jsonLines(items),
    ...(memories && { 'memories.jsonl': jsonLines(memories) }),
    ...files,
  });
  return folder;
}
