// Times a dream without a model, in a large project of generated texts. See docs/benchmarks.md.
import { deploy } from '../test/support/deployment.js';
import { projectOn } from './project.js';
import { inScratch } from './report.js';

const size = Number(process.argv[2] ?? 100_000);
const ROUNDS = 5;

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
/** Draws one of 20,000 words, the first ones much more often than the last. */
const word = () => `w${Math.floor(20_000 ** random()).toString(36)}`.replace(/\d/g, (digit) => 'aeioubcdfg'[digit]);
const memories = Array.from({ length: size }, () => ({ text: Array.from({ length: 10 }, word).join(' ') }));
for (let index = 1; index < size; index += 200) memories[index] = { ...memories[index - 1], externalId: `${index}` };

await inScratch(async () => {
  const server = await deploy('embedded', { MEMORY_EMBEDDING_MODEL: 'off' });
  try {
    const { add, call } = projectOn(server, 'large');
    await add(memories);
    const times = {};
    const timed = async (name, work) => {
      const started = performance.now();
      const result = await work();
      (times[name] ??= []).push(Math.round(performance.now() - started));
      return result;
    };
    for (let round = 0; round < ROUNDS; round++) {
      await timed('estimate', () => call('/dream-estimate'));
      const { id } = await timed('plan', () => call('/dreams', {}));
      await timed('confirm', () => call(`/dreams/${id}/confirm`, {}));
    }
    for (const [name, taken] of Object.entries(times)) console.log(`${name}: ${taken.join(', ')} ms`);
  } finally {
    await server.remove();
  }
});
