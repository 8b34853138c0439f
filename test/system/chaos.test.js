import { describeIn } from '../support/api.js';
import { runChaos } from '../support/chaos.js';

describeIn('cluster', 'the short form of `npm run chaos`', () => {
  test('each part is killed in turn, and nothing acknowledged is lost, doubled or left unindexed', async () => {
    // The tests keep both cores busy, so a process may be silent and alive.
    const settings = { MEMORY_SILENCE_SECONDS: '15', MEMORY_QDRANT_SECONDS: '15' };
    const { acknowledged, runs, violations } = await runChaos({ isShort: true, awayMs: 1000, settings });
    expect([violations, acknowledged > 20, runs > 0]).toEqual([[], true, true]);
  }, 600_000);
});
