// Compares the excerpts of ci_failure_triage with passages that people marked. See docs/benchmarks.md.
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { importSource } from './source.js';

const LINES = 40;
const EXIT_LINE = /The command .* exited with [1-9]|##\[error\]Process completed with exit code/;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { part: { type: 'string' }, mistakes: { type: 'boolean' } },
});
const [folder] = positionals;
if (!folder) {
  console.error('Usage: npm run bench:ci-triage -- DATA [--part tuning|unseen|actions] [--mistakes]');
  process.exit(2);
}

const { safeLog, readLog } = await importSource('services/loops', ['long-text', 'catalogue/ci-failure-triage/excerpt']);

const read = (...path) => gunzipSync(readFileSync(join(folder, ...path))).toString();
const labelsOf = (set) =>
  read(set, 'labels.jsonl.gz')
    .trim()
    .split('\n')
    .map((line) => ({ set, ...JSON.parse(line) }));
/** About a sixth of the repositories are held out. Do not read their logs while changing the rules. */
function isUnseen({ repo }) {
  const [first, second] = createHash('sha256').update(repo).digest();
  return first % 3 === 2 && second % 2 === 0;
}

const PARTS = {
  tuning: () => labelsOf('logchunks').filter((item) => !isUnseen(item)),
  unseen: () => labelsOf('logchunks').filter(isUnseen),
  actions: () =>
    labelsOf('actions-logs').map(({ set, id, case: { repo }, ground_truth: truth }) => ({
      set,
      id,
      repo,
      spans: truth.evidence_spans.map(({ start_line, end_line }) => [start_line, end_line]),
    })),
};

function beforeExit(lines, find) {
  const endLine = lines[find]((line) => EXIT_LINE.test(line)) + 1 || lines.length;
  return { startLine: endLine - LINES + 1, endLine };
}

const overlaps = ({ startLine, endLine }, spans) => spans.some(([from, to]) => from <= endLine && startLine <= to);

const table = {};
for (const [part, itemsOf] of Object.entries(PARTS)) {
  if (values.part && !values.part.split(',').includes(part)) continue;
  const rows = [];
  for (const { set, id, repo, spans } of itemsOf()) {
    const log = read(set, 'logs', `${id}.log.gz`);
    const lines = log.split('\n');
    const { excerpt } = await readLog(await safeLog(log));
    const row = {
      repo,
      excerpt: overlaps(excerpt, spans),
      'before first exit': overlaps(beforeExit(lines, 'findIndex'), spans),
      'before last exit': overlaps(beforeExit(lines, 'findLastIndex'), spans),
    };
    if (values.mistakes && !row.excerpt)
      console.log(`${repo} ${id}: gave ${excerpt.startLine}-${excerpt.endLine}, marked ${spans[0].join('-')}`);
    rows.push(row);
  }
  const shares = Object.keys(rows[0])
    .slice(1)
    .map((name) => [name, Number((rows.filter((row) => row[name]).length / rows.length).toFixed(3))]);
  table[part] = {
    logs: rows.length,
    repositories: new Set(rows.map(({ repo }) => repo)).size,
    ...Object.fromEntries(shares),
  };
}
console.table(table);
