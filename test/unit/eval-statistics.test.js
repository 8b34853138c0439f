import { join } from 'node:path';
import { EvalComparison } from '#contracts';
import { compareRuns } from '#engine/compare/compare';
import { applyGate, loadPolicy } from '#engine/compare/gate';
import { bootstrapInterval, mcNemar, mean } from '#engine/compare/statistics';
import { comparisonOf, runOf } from '../support/evals.js';
import { ROOT, scratchFolder } from '../support/processes.js';
import { fc, holds } from '../support/properties.js';
import { writeFiles } from '../support/shell.js';

/** Each comparison resamples ten thousand times. */
const holdsForAFew = (...args) => fc.assert(fc.property(...args), { numRuns: 15 });
const once = (verdicts) => verdicts.map((verdict) => [verdict]);
const times = (count, verdict) => Array(count).fill(verdict);
const pairs = fc.array(fc.tuple(fc.boolean(), fc.boolean()), { minLength: 1, maxLength: 40, size: 'max' });
const sides = (given) => [0, 1].map((side) => once(given.map((pair) => pair[side])));

function policyOf(text) {
  const folder = scratchFolder();
  writeFiles(folder, { 'gate.toml': text });
  return loadPolicy(join(folder, 'gate.toml'));
}

describe("McNemar's test", () => {
  test('agrees with the binomial tail in whole numbers, also where 2^-n underflows', () => {
    holds(fc.nat(900), fc.nat(900), (gained, lost) => {
      const changed = BigInt(gained + lost);
      let [term, tail] = [1n, 0n];
      for (let heads = 0n; heads <= Math.min(gained, lost); heads++) {
        tail += term;
        term = (term * (changed - heads)) / (heads + 1n);
      }
      const exact = Math.min(1, Number((2n * tail * 10n ** 15n) >> changed) / 1e15);
      expect(mcNemar(gained, lost)).toBeCloseTo(exact, 9);
    });
  });

  test('gives the textbook values', () => {
    expect(mcNemar(0, 0)).toBe(1);
    expect(mcNemar(6, 0)).toBeCloseTo(2 / 64, 12);
    expect(mcNemar(1, 9)).toBeCloseTo(22 / 1024, 12);
  });
});

describe('the bootstrap', () => {
  test('holds the mean, stays within the values, and does not depend on their order', () => {
    const values = fc.array(fc.integer({ min: -100, max: 100 }), { minLength: 1, maxLength: 30, size: 'max' });
    holdsForAFew(values, (given) => {
      const { low, high } = bootstrapInterval(given);
      const inOrder = [Math.min(...given), low, mean(given), high, Math.max(...given)];
      expect(inOrder).toEqual(inOrder.toSorted((a, b) => a - b));
      expect(bootstrapInterval(given.toReversed())).toEqual({ low, high });
    });
  });

  test('is near the normal interval for a hundred coin tosses', () => {
    const { low, high } = bootstrapInterval([...times(50, 0), ...times(50, 1)]);
    expect(Math.abs(low - 0.402)).toBeLessThan(0.015);
    expect(Math.abs(high - 0.598)).toBeLessThan(0.015);
  });
});

describe('a comparison', () => {
  test('turns round when its sides are swapped', () => {
    holdsForAFew(pairs, (given) => {
      const [baseline, candidate] = sides(given);
      const [forth, back] = [comparisonOf(baseline, candidate), comparisonOf(candidate, baseline)];
      expect(EvalComparison.parse(forth)).toEqual(forth);
      expect(forth.mcnemar_b).toBe(given.filter(([before, after]) => after && !before).length);
      expect([back.mcnemar_c, back.mcnemar_p_value]).toEqual([forth.mcnemar_b, forth.mcnemar_p_value]);
      expect(back.success_rate_delta + forth.success_rate_delta).toBe(0);
    });
  });

  test('is no more certain for repeating the same items', () => {
    const certainty = ({ paired_items, mcnemar_p_value, metric_deltas }) => [
      paired_items,
      mcnemar_p_value,
      metric_deltas,
    ];
    holdsForAFew(pairs, (given) => {
      const repeated = sides(given).map((side) => side.map(([verdict]) => times(5, verdict)));
      expect(certainty(comparisonOf(...repeated))).toEqual(certainty(comparisonOf(...sides(given))));
    });
  });

  test('passes an item on most of its repeats, and counts those that it cannot pair', () => {
    const candidate = [[true, true, false], [true, false], [null], [true]];
    expect(comparisonOf(once([false, false, false]), candidate)).toMatchObject({
      paired_items: 2,
      mcnemar_b: 1,
      unpaired_items: 2,
    });
  });

  test('refuses different suites, mixed conditions and nothing to pair', () => {
    const run = (changed) => runOf([[true]], changed);
    expect(() => compareRuns([run()], [run({ suite_checksum: 'b'.repeat(64) })])).toThrow('different suites');
    expect(() => compareRuns([run(), run({ condition: 'grep' })], [run()])).toThrow('one condition');
    expect(() => comparisonOf([[null]], [[true]])).toThrow('No item was scored');
  });
});

describe('a gate', () => {
  test('as shipped fails every tie, even a perfect one, and passes a clear gain', async () => {
    const policy = await loadPolicy(join(ROOT, 'evals/gates/research-v1.toml'));
    const passes = (baseline, candidate) => applyGate(comparisonOf(once(baseline), once(candidate)), policy).passed;
    const mostlyRight = fc.array(fc.boolean(), { maxLength: 10 }).map((some) => [...times(40, true), ...some]);
    holdsForAFew(mostlyRight, (verdicts) => !passes(verdicts, verdicts) && !passes(verdicts, verdicts.toReversed()));
    expect(passes(times(40, true), times(40, true))).toBe(false);
    expect(passes([...times(30, true), ...times(10, false)], times(40, true))).toBe(true);
  });

  test('as shipped fails a clear gain that still misses much, or gives stale answers', async () => {
    const policy = await loadPolicy(join(ROOT, 'evals/gates/research-v1.toml'));
    // Odd items are adversarial, and even ones retrieval.
    const brokenRules = (misses) => {
      const candidate = times(40, true).map((_, item) => !misses.includes(item));
      const { rules } = applyGate(comparisonOf(once(times(40, false)), once(candidate)), policy);
      return rules.filter(({ passed }) => !passed).map(({ rule }) => rule);
    };
    expect(brokenRules([0, 2, 4, 1])).toEqual([]);
    expect(brokenRules([1, 3, 5])).toEqual([expect.stringContaining('adversarial_stale')]);
    expect(brokenRules([0, 2, 4, 6, 8, 10, 12, 14, 16])).toEqual([
      'min_candidate_success_rate',
      expect.stringContaining('retrieval_qa'),
    ]);
  });

  test('takes a clear loss for no significance, and fails on a metric or group that is absent', async () => {
    const loss = comparisonOf(once(times(20, true)), once(times(20, false)));
    const policy = await policyOf(
      '\ufeffmax_mcnemar_p_value = 0.05\r\n[min_metric_delta]\r\nmrr = -1\r\n[min_group_candidate_success_rate]\r\n"a:b" = 0\r\n',
    );
    expect(applyGate(loss, policy).reasons).toEqual([
      expect.stringContaining('loses more items'),
      expect.stringMatching(/mrr.*does not have it/),
      expect.stringMatching(/a:b.*does not have it/),
    ]);
  });

  test('says if a tie can pass it, and refuses a misspelt or empty policy', async () => {
    const tie = comparisonOf([[true]], [[true]]);
    const lenient = await policyOf('min_success_rate_delta = 0.0\nmax_mcnemar_p_value = 1.0\nmax_token_delta = 50000');
    expect(applyGate(tie, lenient)).toMatchObject({ passed: true, fails_a_tie: false });
    await expect(policyOf('min_sucess_rate_delta = 0.1')).rejects.toThrow('min_sucess_rate_delta');
    await expect(policyOf('# nothing')).rejects.toThrow('sets no rule');
  });
});
