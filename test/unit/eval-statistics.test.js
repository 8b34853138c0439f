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
  const values = fc.array(fc.integer({ min: -100, max: 100 }), { minLength: 1, maxLength: 30, size: 'max' });

  test('lies around the mean and within the values', () => {
    holdsForAFew(values, (given) => {
      const { low, high } = bootstrapInterval(given);
      const inOrder = [Math.min(...given), low, mean(given), high, Math.max(...given)];
      expect(inOrder).toEqual(inOrder.toSorted((a, b) => a - b));
    });
  });

  test('does not depend on the order of the values', () => {
    holdsForAFew(values, (given) => {
      const { low, high } = bootstrapInterval(given);
      expect(bootstrapInterval(given.toReversed())).toEqual({ low, high });
    });
  });

  test('is near the normal interval for a hundred coin tosses', () => {
    const { low, high } = bootstrapInterval([...times(50, 0), ...times(50, 1)]);
    expect(low).toBeGreaterThan(0.402 - 0.015);
    expect(low).toBeLessThan(0.402 + 0.015);
    expect(high).toBeGreaterThan(0.598 - 0.015);
    expect(high).toBeLessThan(0.598 + 0.015);
  });
});

describe('a comparison', () => {
  test('turns round when its sides are swapped', () => {
    holdsForAFew(pairs, (given) => {
      const [baseline, candidate] = sides(given);
      const [forth, back] = [comparisonOf(baseline, candidate), comparisonOf(candidate, baseline)];
      expect(EvalComparison.parse(forth)).toEqual(forth);
      expect(forth.mcnemar_b).toBe(given.filter(([before, after]) => after && !before).length);
      expect(back.mcnemar_c).toBe(forth.mcnemar_b);
      expect(back.mcnemar_p_value).toBe(forth.mcnemar_p_value);
      expect(back.success_rate_delta + forth.success_rate_delta).toBe(0);
    });
  });

  test('is no more certain for repeating the same items', () => {
    const certainty = ({ paired_items, mcnemar_p_value, metric_deltas }) => ({
      paired_items,
      mcnemar_p_value,
      metric_deltas,
    });
    holdsForAFew(pairs, (given) => {
      const repeated = sides(given).map((side) => side.map(([verdict]) => times(5, verdict)));
      expect(certainty(comparisonOf(...repeated))).toEqual(certainty(comparisonOf(...sides(given))));
    });
  });

  describe('of repeated items', () => {
    let comparison;

    beforeAll(() => {
      const candidate = [[true, true, false], [true, false], [null], [true]];
      comparison = comparisonOf(once([false, false, false]), candidate);
    });

    test('passes an item on most of its repeats', () => {
      expect(comparison.mcnemar_b).toBe(1);
    });

    test('counts the items that it cannot pair', () => {
      expect(comparison).toMatchObject({ paired_items: 2, unpaired_items: 2 });
    });
  });

  const run = (changed) => runOf([[true]], changed);

  test('refuses different suites', () => {
    expect(() => compareRuns([run()], [run({ suite_checksum: 'b'.repeat(64) })])).toThrow('different suites');
  });

  test('refuses mixed conditions', () => {
    expect(() => compareRuns([run(), run({ condition: 'grep' })], [run()])).toThrow('one condition');
  });

  test('refuses runs with nothing to pair', () => {
    expect(() => comparisonOf([[null]], [[true]])).toThrow('No item was scored');
  });
});

describe('a gate', () => {
  describe('as shipped', () => {
    const passes = (baseline, candidate) => applyGate(comparisonOf(once(baseline), once(candidate)), policy).passed;
    let policy;

    beforeAll(async () => {
      policy = await loadPolicy(join(ROOT, 'evals/gates/research-v1.toml'));
    });

    test('fails every tie', () => {
      const mostlyRight = fc.array(fc.boolean(), { maxLength: 10 }).map((some) => [...times(40, true), ...some]);
      holdsForAFew(mostlyRight, (verdicts) => {
        expect(passes(verdicts, verdicts)).toBe(false);
        expect(passes(verdicts, verdicts.toReversed())).toBe(false);
      });
    });

    test('fails a perfect tie', () => {
      expect(passes(times(40, true), times(40, true))).toBe(false);
    });

    test('passes a clear gain', () => {
      expect(passes([...times(30, true), ...times(10, false)], times(40, true))).toBe(true);
    });
  });

  describe('as shipped, on a clear gain,', () => {
    const brokenRules = (misses) => {
      // Odd items are adversarial, and even ones test retrieval.
      const candidate = times(40, true).map((_, item) => !misses.includes(item));
      const { rules } = applyGate(comparisonOf(once(times(40, false)), once(candidate)), policy);
      return rules.filter(({ passed }) => !passed).map(({ rule }) => rule);
    };
    let policy;

    beforeAll(async () => {
      policy = await loadPolicy(join(ROOT, 'evals/gates/research-v1.toml'));
    });

    test('allows a few misses', () => {
      expect(brokenRules([0, 2, 4, 1])).toEqual([]);
    });

    test('fails stale answers', () => {
      expect(brokenRules([1, 3, 5])).toEqual([expect.stringContaining('adversarial_stale')]);
    });

    test('fails many misses', () => {
      expect(brokenRules([0, 2, 4, 6, 8, 10, 12, 14, 16])).toEqual([
        'min_candidate_success_rate',
        expect.stringContaining('retrieval_qa'),
      ]);
    });
  });

  describe('with three rules that a run breaks', () => {
    let reasons;

    beforeAll(async () => {
      const loss = comparisonOf(once(times(20, true)), once(times(20, false)));
      const policy = await policyOf(
        '\ufeffmax_mcnemar_p_value = 0.05\r\n[min_metric_delta]\r\nmrr = -1\r\n[min_group_candidate_success_rate]\r\n"a:b" = 0\r\n',
      );
      ({ reasons } = applyGate(loss, policy));
    });

    test('gives one reason for each', () => {
      expect(reasons).toHaveLength(3);
    });

    test('does not take a clear loss for significance', () => {
      expect(reasons[0]).toContain('loses more items');
    });

    test('fails on a metric that is absent', () => {
      expect(reasons[1]).toMatch(/mrr.*does not have it/);
    });

    test('fails on a group that is absent', () => {
      expect(reasons[2]).toMatch(/a:b.*does not have it/);
    });
  });

  test('says if a tie can pass it', async () => {
    const tie = comparisonOf([[true]], [[true]]);
    const lenient = await policyOf('min_success_rate_delta = 0.0\nmax_mcnemar_p_value = 1.0\nmax_token_delta = 50000');
    expect(applyGate(tie, lenient)).toMatchObject({ passed: true, fails_a_tie: false });
  });

  test('refuses a misspelt rule', async () => {
    await expect(policyOf('min_sucess_rate_delta = 0.1')).rejects.toThrow('min_sucess_rate_delta');
  });

  test('refuses an empty policy', async () => {
    await expect(policyOf('# nothing')).rejects.toThrow('sets no rule');
  });
});
