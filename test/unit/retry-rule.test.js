import { ProblemError } from '#contracts';
import { secondsUntilRetry } from '#platform/queues/retry-rule';

const waitsAfter = (attempts, error) => attempts.map((attempt) => secondsUntilRetry(attempt, error));

test('a fault is retried at doubling intervals', () => {
  expect(waitsAfter([1, 2, 3, 7], new Error('A bug'))).toEqual([2, 4, 8, 128]);
});

test('a fault is parked at its eighth attempt', () => {
  expect(secondsUntilRetry(8, new Error('A bug'))).toBeNull();
});

test('an outage is retried every five minutes for as long as it lasts', () => {
  expect(waitsAfter([9, 300, 100_000], new ProblemError('unavailable', 'Away'))).toEqual([300, 300, 300]);
});
