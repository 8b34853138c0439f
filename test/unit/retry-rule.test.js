import { ProblemError } from '#contracts';
import { secondsUntilRetry } from '#platform/queues/retry-rule';

function waitsFor(error) {
  const waits = [];
  for (let wait; (wait = secondsUntilRetry(waits.length + 1, error)) !== null;) waits.push(wait);
  return waits;
}

test('a fault is retried at doubling intervals, and parked at its eighth attempt', () => {
  expect(waitsFor(new Error('A bug'))).toEqual([2, 4, 8, 16, 32, 64, 128]);
});

test('an outage is retried at least every five minutes', () => {
  expect(Math.max(...waitsFor(new ProblemError('unavailable', 'Away')))).toBe(300);
});

test('an outage is retried for a day before its work is parked', () => {
  const seconds = waitsFor(new ProblemError('unavailable', 'Away')).reduce((sum, wait) => sum + wait);
  expect(Math.round(seconds / 3600)).toBe(24);
});
