// Loads texts as memories, runs memory_hygiene dry, and scores or times it. See docs/benchmarks.md.
import { parseArgs } from 'node:util';
import { deploy } from '../test/support/deployment.js';
import { sentencePairs, shortTexts } from './data.js';
import { projectOn } from './project.js';
import { inScratch } from './report.js';

const SETS = ['sick', 'fever-symmetric', 'stackexchange'];
const SIZES = [1000, 10_000];

const { values, positionals } = parseArgs({ allowPositionals: true, options: { findings: { type: 'boolean' } } });
const [folder, ...asked] = positionals;

const keyOf = (ids) => ids.toSorted().join(' ');
const share = (part, whole) => `${(part / (whole || 1)).toFixed(3)} (${part}/${whole})`;

/** All of a set's pairs go into one project, so each must be found among the others. */
async function score(server, name) {
  const project = projectOn(server, name);
  const pairs = sentencePairs(folder, name).filter(({ a, b }) => a !== b);
  const texts = [...new Set(pairs.flatMap(({ a, b }) => [a, b]))];
  const ids = await project.load(texts.map((text) => ({ text })));
  const idOf = new Map(texts.map((text, index) => [text, ids[index]]));
  const { output } = await project.runLoop('memory_hygiene', { dryRun: true });
  console.log(`${name}: ${pairs.length} pairs in ${texts.length} memories`);
  for (const [list, wanted] of Object.entries({ contradictions: 'contradiction', duplicates: 'duplicate' })) {
    const found = new Set(output[list].map(keyOf));
    const offered = pairs.filter(({ a, b }) => found.has(keyOf([idOf.get(a), idOf.get(b)])));
    const count = (among, label) => among.filter((pair) => pair.label === label).length;
    const labels = [...new Set(pairs.map(({ label }) => label))].sort();
    const shares = labels.map((label) => `${label} ${share(count(offered, label), count(pairs, label))}`);
    console.log(`  ${list}: ${found.size} in all; of the labelled: ${shares.join(', ')}`);
    if (labels.includes(wanted))
      console.log(`    precision ${share(count(offered, wanted), offered.length - count(offered, 'close'))}`);
  }
}

/** These texts are similar and hardly ever in conflict, so the counts are a ceiling on false alarms. */
async function time(server) {
  const project = projectOn(server, 'cost');
  const texts = shortTexts(folder);
  for (const [index, size] of SIZES.entries()) {
    await project.load(texts.slice(SIZES[index - 1] ?? 0, size).map((text) => ({ text })));
    const started = performance.now();
    const { output } = await project.runLoop('memory_hygiene', { dryRun: true });
    const seconds = ((performance.now() - started) / 1000).toFixed(1);
    const { inspected, contradictions, duplicates, summaries } = output;
    console.log(
      `${inspected} memories: ${seconds} s, ${contradictions.length} contradictions, ${duplicates.length} duplicates`,
    );
    for (const list of values.findings ? ['contradictions', 'duplicates'] : [])
      for (const ids of output[list]) console.log(`  ${list}: ${JSON.stringify(ids.map((id) => summaries[id]))}`);
  }
}

if (!folder || asked.some((part) => ![...SETS, 'cost'].includes(part))) {
  console.error(`Usage: npm run bench:hygiene -- DATA_FOLDER [${SETS.join('] [')}] [cost] [--findings]`);
  process.exit(2);
}
await inScratch(async () => {
  const server = await deploy('embedded');
  try {
    // The first run starts Temporal, which is no part of the cost.
    const first = projectOn(server, 'first');
    await first.load([{ text: 'The first run starts Temporal' }]);
    await first.runLoop('memory_hygiene', { dryRun: true });
    for (const part of asked.length > 0 ? asked : [...SETS, 'cost'])
      await (part === 'cost' ? time(server) : score(server, part));
  } finally {
    await server.remove();
  }
});
