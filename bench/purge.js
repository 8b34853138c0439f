// Times purges of an embedded store of generated texts, and what they add to later writes. See docs/benchmarks.md.
import { deploy } from '../test/support/deployment.js';
import { projectOn } from './project.js';
import { inScratch } from './report.js';
import { millisecondsOf, percentile, timeEach } from './timing.js';

const size = Number(process.argv[2] ?? 10_000);
const WRITES = 200;

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
/** Draws one of 20,000 words, the first ones much more often than the last. */
const word = () => `w${Math.floor(20_000 ** random()).toString(36)}`.replace(/\d/g, (digit) => 'aeioubcdfg'[digit]);
const sentence = (length = 20) => Array.from({ length }, word).join(' ');

await inScratch(async () => {
  const server = await deploy('embedded', { MEMORY_EMBEDDING_MODEL: 'off' });
  try {
    const { add, call } = projectOn(server, 'large');
    await add(Array.from({ length: size }, (_, index) => ({ text: sentence(), tags: index % 10 ? [] : ['tenth'] })));
    const timeWrites = async (name) => {
      const memories = Array.from({ length: WRITES }, () => ({ text: sentence(100), externalId: sentence() }));
      const times = await timeEach(memories, (memory) => call('/ingest', { memories: [memory] }));
      console.log(`median ingest of one memory, ${name}: ${percentile(times, 0.5).toFixed(1)} ms`);
    };
    await timeWrites('before any purge');
    for (const selector of [{ match: 'quokka' }, { match: 'wombat' }, { tag: 'tenth' }]) {
      const taken = await millisecondsOf(() => call('/purge', selector));
      console.log(`purge ${JSON.stringify(selector)}: ${(taken / 1000).toFixed(1)} s`);
    }
    await timeWrites('after the purges');
  } finally {
    await server.remove();
  }
});
