// Looks for the files that real issues' fixes touched, each at its base commit, beside plain BM25. See docs/benchmarks.md.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { importSource } from './source.js';

const [K1, B] = [1.2, 0.75];
const UNCLEAR = 2;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { repos: { type: 'string' }, mistakes: { type: 'boolean' } },
});
const [data, clones] = positionals;
if (!data) {
  console.error(`Usage: npm run bench:issues -- ISSUES.jsonl[.gz] [CLONES] [--repos OWNER/NAME,...] [--mistakes]
CLONES holds each repository as NAME, OWNER/NAME or OWNER+NAME. Without it, only ambiguity is measured.`);
  process.exit(2);
}

const modules = [
  'issue-triage/find-files',
  'issue-triage/gaps',
  'issue-triage/issue-text',
  'issue-triage/risk',
  '../../../checkout/paths',
  '../../../checkout/codebase',
];
const { Codebase, findFiles, gapsIn, isCode, isTest, readIssue, riskOf } = await importSource(
  'services/loops/catalogue',
  modules,
);

const file = data.includes('.jsonl') ? data : join(data, 'issues.jsonl.gz');
const issues = new TextDecoder()
  .decode(file.endsWith('.gz') ? gunzipSync(readFileSync(file)) : readFileSync(file))
  .split('\n')
  .filter((line) => line.trim())
  .map((line) => JSON.parse(line))
  .filter(({ repo }) => values.repos?.split(',').includes(repo) ?? true)
  .map((row) => {
    const [title, ...body] = row.text.split('\n');
    return { ...row, issue: readIssue({ title, body: body.join('\n') }) };
  });

/** The baseline is BM25 over whole files of code, with the issue as its query. It shares no text handling with the loop. */
function plainSearch() {
  const [ids, blobs] = [new Map(), new Map()];
  const idOf = (word) => ids.get(word) ?? ids.set(Buffer.from(word).toString(), ids.size).size - 1;
  const count = (text) => {
    const words = text.toLowerCase().match(/[a-z\d]+/g) ?? [];
    const counts = new Map();
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    return {
      length: words.length,
      ids: Uint32Array.from(counts.keys(), idOf),
      counts: Uint32Array.from(counts.values()),
    };
  };
  return async (code, text, isWanted) => {
    const query = count(text);
    const asked = new Uint32Array(ids.size);
    query.ids.forEach((id, at) => (asked[id] = query.counts[at]));
    const [files, holders] = [[], new Uint32Array(asked.length)];
    for (const { path, blob } of (await code.files()).filter(({ path }) => isWanted(path))) {
      if (!blobs.has(blob)) blobs.set(blob, count((await code.text(path)) ?? ''));
      files.push({ path, ...blobs.get(blob) });
      for (const id of files.at(-1).ids) if (id < asked.length) holders[id]++;
    }
    const average = files.reduce((sum, { length }) => sum + length, 0) / files.length;
    for (const each of files) {
      const damping = K1 * (1 - B + (B * each.length) / average);
      each.score = each.ids.reduce((sum, id, at) => {
        if (!(id < asked.length && asked[id])) return sum;
        const rarity = Math.log(1 + (files.length - holders[id] + 0.5) / (holders[id] + 0.5));
        return sum + (asked[id] * rarity * each.counts[at]) / (each.counts[at] + damping);
      }, 0);
    }
    return files.sort((a, b) => b.score - a.score);
  };
}

async function search(repo, folder) {
  const [results, digests, plain] = [[], new Map(), plainSearch()];
  for (const { instance_id: id, base_commit: commit, issue, text, ...fix } of issues.filter(
    (row) => row.repo === repo,
  )) {
    const code = await Codebase.open(folder, repo, commit);
    if (!code) continue;
    if (results.length % 20 === 0) console.error(`Searching ${repo}: ${results.length} done`);
    const started = performance.now();
    const { files, tests } = await findFiles(code, issue, { digests });
    const ms = performance.now() - started;
    const isIn = (found, top, wanted = fix.files) => found.slice(0, top).some(({ path }) => wanted.includes(path));
    const [all, sources] = [
      await plain(code, text, isCode),
      await plain(code, text, (path) => isCode(path) && !isTest(path)),
    ];
    code.close();
    const hits = {
      'loop@1': isIn(files, 1),
      'loop@5': isIn(files, 5),
      'BM25@5': isIn(all, 5),
      'BM25 less tests@1': isIn(sources, 1),
      'BM25 less tests@5': isIn(sources, 5),
      'test@3': isIn(tests, 3, fix.test_files),
    };
    results.push({ hits, ms });
    if (values.mistakes && !hits['loop@5'])
      console.log(JSON.stringify({ id, title: issue.title, fixed: fix.files, files }));
  }
  return results;
}

const share = (rows, holds) => Number((rows.filter(holds).length / rows.length).toFixed(3));
const summaryOf = (results) => ({
  issues: results.length,
  ...Object.fromEntries(Object.keys(results[0].hits).map((name) => [name, share(results, ({ hits }) => hits[name])])),
});

if (clones) {
  const [table, all] = [{}, []];
  for (const repo of new Set(issues.map(({ repo }) => repo))) {
    const folder = [repo, repo.replace('/', '+'), repo.split('/')[1]]
      .map((name) => join(clones, name))
      .find(existsSync);
    const results = folder ? await search(repo, folder) : [];
    const skipped = issues.filter((row) => row.repo === repo).length - results.length;
    if (skipped > 0)
      console.log(`${repo}: ${skipped} issues left out, for want of ${folder ? 'a base commit' : 'a clone'}`);
    // Only the first search of a repository has nothing cached, as each of the loop's has.
    if (results.length > 0) table[repo] = { ...summaryOf(results), 'first ms': Math.round(results[0].ms) };
    all.push(...results);
  }
  if (all.length > 0) console.table({ ...table, all: summaryOf(all) });
  const only = (one, other) => all.filter(({ hits }) => hits[one] && !hits[other]).length;
  console.log(
    `in the top five of the loop alone ${only('loop@5', 'BM25 less tests@5')}, of BM25 less tests alone ${only('BM25 less tests@5', 'loop@5')}`,
  );
}

/** Returns the AUC with its 95% interval, by the formula of Hanley and McNeil. */
function aucOf(rows, scoreOf) {
  const [unclear, clear] = [true, false].map((side) =>
    rows.filter((row) => row.underspecified >= UNCLEAR === side).map(scoreOf),
  );
  const [m, n] = [unclear.length, clear.length];
  const auc = unclear.flatMap((a) => clear.map((b) => (Math.sign(a - b) + 1) / 2)).reduce((a, b) => a + b, 0) / (m * n);
  const spread =
    auc * (1 - auc) + (m - 1) * (auc / (2 - auc) - auc ** 2) + (n - 1) * ((2 * auc ** 2) / (1 + auc) - auc ** 2);
  return `${auc.toFixed(2)} ± ${(1.96 * Math.sqrt(spread / (m * n))).toFixed(2)} (${m} unclear, ${n} clear)`;
}

const rated = issues.filter(({ in_lite, underspecified }) => in_lite && Number.isInteger(underspecified));
console.log(`AUC for underspecified: ${aucOf(rated, ({ issue }) => gapsIn(issue).score)}`);
console.log(`AUC of shortness alone: ${aucOf(rated, ({ text }) => -text.length)}`);
console.log(`share said to lack something: ${share(issues, ({ issue }) => gapsIn(issue).lacks.length > 0)}`);
console.log(`share sensitive by their words: ${share(issues, ({ issue }) => riskOf(issue, [], []).risk === 'high')}`);
