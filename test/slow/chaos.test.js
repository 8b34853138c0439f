import { describeIn } from '../support/api.js';
import { AMONG_TESTS, runChaos } from '../support/chaos.js';

describeIn('cluster', 'the short form of `npm run chaos`', () => {
  test('keeps every acknowledged write intact while each part is killed in turn', async () => {
    const { acknowledged, runs, violations } = await runChaos(AMONG_TESTS);
    expect(violations).toEqual([]);
    expect(acknowledged).toBeGreaterThan(20);
    expect(runs).toBeGreaterThan(0);
  }, 600_000);
});
