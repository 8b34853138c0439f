import { passesFilters } from '../../services/memory/index/scope.ts';

const version = { tags: ['ops', 'db'], type: 'decision', occurredAt: '2024-06-01T12:00:00.000Z' };

test.each([
  [{}, true],
  [{ tags: [' OPS ', 'db'] }, true],
  [{ tags: ['ops', 'web'] }, false],
  [{ type: 'decision' }, true],
  [{ type: 'note' }, false],
  [{ since: version.occurredAt, until: version.occurredAt }, true],
  [{ since: '2024-06-01T12:00:00.001Z' }, false],
  [{ until: '2024-06-01T11:59:59.999Z' }, false],
])('passesFilters with %j returns %s', (filters, passes) => {
  expect(passesFilters(version, { projectIds: [1], ...filters })).toBe(passes);
});
