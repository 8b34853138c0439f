import fc from 'fast-check';
import { claimOf } from '../../services/memory/pairs/claim.ts';
import { classifyPair } from '../../services/memory/pairs/classify.ts';
import { distinctEvidence } from '../../services/memory/recall/selection.ts';
import { holds, prose } from '../support/properties.js';

const kindOf = (older, newer, cosine) => classifyPair(claimOf(older), claimOf(newer), cosine)?.kind ?? null;

test.each([
  ['update', 'CI uses Node 20', 'CI now uses Node 24'],
  ['update', 'The request timeout is 30s', 'The request timeout is 45s'],
  ['update', 'We use npm for installs', 'We use pnpm for installs instead of npm'],
  ['update', 'Staging runs on Heroku', 'Staging no longer runs on Heroku'],
  ['update', 'The API docs live in Confluence', 'Update: the API docs live in Notion'],
  ['contradiction', 'Run vacuum on replicas', "Don't run vacuum on replicas"],
  ['contradiction', 'Enable retries for the mailer', 'Disable retries for the mailer'],
  ['contradiction', 'Run migrations before the deploy', 'Run migrations after the deploy'],
  ['contradiction', 'Feature flag checkout is on', 'Feature flag checkout is off'],
  ['contradiction', 'Use tabs, not spaces', 'Use spaces, not tabs'],
  ['update', 'Python 3.11 is required', 'Python 3.12 is required'],
  ['duplicate', 'Use pnpm for installing packages', 'We always use pnpm to install packages.'],
  [null, 'Queue A retries 3 times', 'Queue B retries 8 times'],
  [null, 'Queue A retries 3 times', 'Queue B now retries 8 times'],
  [null, 'Queue 1 retries 3 times', 'Queue 2 retries 3 times'],
  [null, 'Restart worker-3 nightly', 'Restart worker-4 nightly'],
  [null, 'Fixed the crash of ticket 17', 'Fixed the crash of ticket 18'],
  [null, 'CI uses Node 20', 'CI now uses Docker'],
  [null, 'The billing service uses Redis', 'The search service now uses Postgres'],
  [null, 'Run vacuum on replicas', 'Never run vacuum on primaries'],
  [null, 'Never disable TLS checks', 'Enable TLS checks'],
  [null, 'Run vacuum on replicas', 'Should we not run vacuum on replicas?'],
  [null, 'Web calls billing', 'Billing calls web'],
])('%s: %s / %s', (kind, older, newer) => expect(kindOf(older, newer)).toBe(kind));

describe.each([
  [
    'negation',
    [
      'contradiction',
      'The mailer retries failed sends',
      "The mailer doesn't retry failed sends, because Postmark does",
    ],
    ['contradiction', 'Deploy on Fridays', 'Never deploy on Fridays. Nobody is on call at the weekend.'],
    ['contradiction', 'Run the tests with the cache', 'Run the tests without the cache'],
    ['contradiction', 'Atlas is a stateless service that signs download links for customers', 'Atlas is not stateless'],
    ['contradiction', 'There is no rate limit on the export API', 'There is a rate limit on the export API'],
    [null, 'Merge if the tests pass', 'Do not merge if the tests do not pass'],
    [null, 'Deploy when the tests pass', 'Never deploy when the tests fail'],
    [null, 'On Linux, use symlinks for the cache', "On Windows, don't use symlinks for the cache"],
    [null, 'Use tabs', 'Use tabs, not spaces'],
    [null, 'Web calls billing', 'Billing never calls web'],
    [null, 'Workers read the cache', "Workers don't write the cache"],
    [null, 'The gateway logs requests', 'The gateway not only logs requests but also signs them'],
    [null, 'Do not commit secrets', 'Never commit secrets or build output to a branch'],
    [null, 'Send real emails to customers', 'Never send real emails to customers in staging'],
    [null, 'Hooks use the token of an agent', 'No token of an agent can purge'],
  ],
  [
    'numbers',
    ['update', 'The mailer retries three times', 'The mailer retries 5 times'],
    ['update', 'Sessions expire after 30 minutes', 'Sessions expire after 2 hours'],
    ['update', 'Uploads are limited to 10 MB', 'Uploads are limited to 1GB'],
    ['update', 'The API listens on port 8080', 'The API listens on port 3000'],
    ['update', 'Use Node 20', 'Use Node 24'],
    ['update', 'Port 8080 serves the admin API on 2 hosts', 'Port 8080 serves the admin API on 3 hosts'],
    ['update', 'The code freeze starts on 2031-03-01', 'The code freeze starts on 2031-04-01'],
    ['contradiction', 'The audit is in March', 'The audit is in October'],
    [
      'contradiction',
      'Backups are kept for 30 days, in a bucket that only ops can read',
      'Backups are kept for 90 days',
    ],
    ['duplicate', 'Sessions expire after 60 minutes', 'Sessions expire after one hour'],
    ['duplicate', 'The export stops at 10,000 rows', 'The export stops at 10k rows'],
    [null, 'CI uses Node 20', 'CI uses Node 20.11'],
    [null, 'The upload timeout is 30s', 'The download timeout is 60s'],
    [null, 'The request timeout is 30s', 'The request timeout for uploads is 60s'],
    [null, 'The pool size is 10', 'The pool size is 50 in production'],
    [null, 'The minimum pool size is 2', 'The maximum pool size is 20'],
    [null, 'Alert ops if the queue holds 100 jobs', 'Alert ops if the queue holds 30 MB'],
    [null, 'Release version 3.1.2', 'Release version 3.1.3'],
    [null, 'Billing Service listens on port 8080', 'Search Service listens on port 8081'],
  ],
  [
    'names',
    ['contradiction', 'The ledger is owned by Payments', 'The ledger is owned by Core Platform'],
    ['contradiction', 'The default branch is main', 'The default branch is develop'],
    ['contradiction', 'Use npm for installs', 'Use pnpm for installs'],
    ['contradiction', 'Orders are stored in MySQL', 'Orders are stored in Postgres'],
    ['contradiction', 'Deploys go out on Tuesdays', 'Deploys go out on Thursdays'],
    ['contradiction', 'Rounding lives in pkg/tax/round.go', 'Rounding lives in pkg/money/round.go'],
    ['contradiction', 'Atlas is a Go service', 'Atlas is a Python service'],
    ['duplicate', 'Orders are stored in PostgreSQL', 'Orders are stored in Postgres'],
    [null, 'Billing calls Stripe', 'Billing calls Ledger'],
    [null, 'Billing uses Postgres', 'Billing uses Redis'],
    [null, 'Billing uses Postgres', 'Billing also uses MySQL'],
    [null, 'The SDK supports Python', 'The SDK supports Java'],
    [null, 'Billing is owned by Payments', 'Ledger is owned by Platform'],
    [null, 'Add tests for Python', 'Add tests for Java'],
    [null, 'The build is slow', 'The build is flaky'],
  ],
  [
    'opposites',
    ['contradiction', 'The backups are encrypted', 'The backups are unencrypted'],
    ['contradiction', 'The v2 client is compatible with the old API', 'The v2 client is incompatible with the old API'],
    [
      'contradiction',
      'Force pushes are allowed on release branches',
      'Force pushes are prohibited on release branches',
    ],
    ['contradiction', 'Code review is mandatory for docs', 'Code review is optional for docs'],
    [null, 'Public buckets are logged', 'Private buckets are logged'],
    [null, 'Start the server with make', 'Stop the server with make'],
    [null, 'Install the hooks with memory setup', 'Uninstall the hooks with memory setup'],
    [null, 'Notify the channel when a deploy succeeds', 'Notify the channel when a deploy fails'],
    [null, 'Use Sentry for internal services', 'Use Sentry for external services'],
    [null, 'Enable tracing in staging', 'Disable tracing in production'],
  ],
])('%s', (_, ...rows) => {
  test.each(rows)('%s: %s / %s', (kind, a, b) => {
    expect(kindOf(a, b)).toBe(kind);
    expect(kindOf(b, a)).toBe(kind);
  });
});

describe('an event that is denied in other words', () => {
  const event = 'The worker is processing refunds';

  test('is a contradiction if the model finds the texts close', () => {
    expect(kindOf(event, 'The worker is not handling refunds', 0.8)).toBe('contradiction');
  });

  test('is no contradiction without the model', () => {
    expect(kindOf(event, 'The worker is not handling refunds')).toBeNull();
  });

  test('is no contradiction if its object differs', () => {
    expect(kindOf(event, 'The worker is not processing invoices', 0.8)).toBeNull();
  });
});

describe('two questions', () => {
  test('can be duplicates', () => {
    expect(kindOf('How do I reset the database?', 'How to reset the db?')).toBe('duplicate');
  });

  test('are no duplicates if one asks when and the other why', () => {
    expect(kindOf('When do we reset the database?', 'Why do we reset the database?', 0.95)).toBeNull();
  });

  test('never conflict', () => {
    expect(kindOf('Should we retry?', 'Should we not retry?', 0.95)).toBeNull();
  });
});

describe('two texts that the model finds close', () => {
  test('are duplicates if one is a paraphrase', () => {
    expect(
      kindOf('Deploys need two approving reviews', 'Every deploy requires two approving reviews first', 0.93),
    ).toBe('duplicate');
  });

  test('are no duplicates if one word is swapped', () => {
    expect(kindOf('Seed the staging database nightly', 'Seed the production database nightly', 0.95)).toBeNull();
  });

  test('conflict if a value differs', () => {
    expect(kindOf('Keep 3 backups in the vault', 'In the vault we keep 5 older backups', 0.95)).toBe('contradiction');
  });

  test('are no duplicates if the roles are reversed', () => {
    expect(kindOf('Web calls billing', 'Billing calls web', 0.98)).toBeNull();
  });
});

describe.each([
  ['Feature flag checkout is on', 'Feature flag checkout is off'],
  ['Use tabs, not spaces', 'Use spaces, not tabs'],
  ['Migrate from MySQL to Postgres', 'Migrate from Postgres to MySQL'],
  ['Use git push -f on release branches', 'Use git push -u on release branches'],
  ['Retry if status >= 500', 'Retry if status < 500'],
  ['Deploys need approval from ops and security', 'Deploys need approval from ops or security'],
  ['Billing calls the ledger service', 'The ledger service calls billing'],
])('%s / %s', (...texts) => {
  test('are not duplicates', () => expect(kindOf(...texts, 0.99)).not.toBe('duplicate'));

  test('are both kept in a context pack', () => {
    for (const order of [texts, texts.toReversed()]) {
      const results = order.map((text) => ({ text, score: 1, contradicts: [] }));
      expect(distinctEvidence(results, 0)).toHaveLength(2);
    }
  });
});

test('a text never conflicts with itself', () => {
  holds(prose(12), (text) => [null, 'duplicate'].includes(kindOf(text, text, 1)));
});

test('a text is never a duplicate of its negation', () => {
  holds(prose(12), (text) => kindOf(text, `Not ${text}`, 1) !== 'duplicate');
});

test('whether two texts are duplicates does not depend on which is newer', () => {
  const vocabulary =
    'the Atlas cache is not a never uses stored in Postgres MySQL 3 30s days enabled disabled if , . and'.split(' ');
  const text = fc.array(fc.constantFrom(...vocabulary), { maxLength: 9 }).map((words) => words.join(' '));
  holds(fc.tuple(text, text), ([a, b]) => {
    const both = [`${a} ${b}`, `${b} ${a}`];
    return (kindOf(...both, 0.9) === 'duplicate') === (kindOf(...both.toReversed(), 0.9) === 'duplicate');
  });
});
