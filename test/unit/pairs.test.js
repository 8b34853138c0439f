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

test('a model may vouch for a paraphrase, but not for another word, value or direction', () => {
  expect(kindOf('Deploys need two approving reviews', 'Every deploy requires two approving reviews first', 0.93)).toBe(
    'duplicate',
  );
  expect(kindOf('Seed the staging database nightly', 'Seed the production database nightly', 0.95)).toBeNull();
  expect(kindOf('Keep 3 backups in the vault', 'In the vault we keep 5 older backups', 0.95)).toBeNull();
  expect(kindOf('Web calls billing', 'Billing calls web', 0.98)).toBeNull();
});

test.each([
  ['Feature flag checkout is on', 'Feature flag checkout is off'],
  ['Use tabs, not spaces', 'Use spaces, not tabs'],
  ['Migrate from MySQL to Postgres', 'Migrate from Postgres to MySQL'],
  ['Use git push -f on release branches', 'Use git push -u on release branches'],
  ['Retry if status >= 500', 'Retry if status < 500'],
  ['Deploys need approval from ops and security', 'Deploys need approval from ops or security'],
  ['Billing calls the ledger service', 'The ledger service calls billing'],
])('neither a merge nor a pack takes these for the same: %s / %s', (...texts) => {
  expect(kindOf(...texts, 0.99)).not.toBe('duplicate');
  for (const order of [texts, texts.toReversed()]) {
    expect(
      distinctEvidence(
        order.map((text) => ({ text, score: 1, contradicts: [] })),
        0,
      ),
    ).toHaveLength(2);
  }
});

test('a text never conflicts with itself, and is never a duplicate of its negation', () => {
  holds(
    prose(12),
    (text) => [null, 'duplicate'].includes(kindOf(text, text, 1)) && kindOf(text, `Not ${text}`, 1) !== 'duplicate',
  );
});
