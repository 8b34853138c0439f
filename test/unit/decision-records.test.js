import { excerptOfRecord } from '#checkout/decisions/excerpt';
import { decisionRecordOf } from '#checkout/decisions/record';
import { resolveReference } from '#checkout/decisions/references';
import { documentMemories } from '#checkout/documents';
import { MemoryInput } from '#contracts';
import { successionsAmong } from '../../services/memory/transfer/successions.ts';
import { anyText, fc, holds, holdsAsync } from '../support/properties.js';

const remote = 'github.com/acme/shop';
const PATH = 'docs/adr/0001-sessions.md';
const read = (text, path = PATH) => decisionRecordOf(text, { path, remote });
const REST = '## Context\n\nLogins are lost.\n\n## Decision\n\nWe will store session data in Redis.\n';
const nygard = (status) => `# 1. Sessions\n\nDate: 2024-03-01\n\n## Status\n\n${status}\n\n${REST}`;
const headed = (lines) => `# Sessions\n\n${lines}\n\n${REST}`;
const withMatter = (fields) => `---\n${fields}\n---\n\n# Sessions\n\n${REST}`;

test('a record gives its title, date and lines', () => {
  expect(read(nygard('Accepted'))).toMatchObject({
    title: '1. Sessions',
    date: '2024-03-01',
    startLine: 1,
    endLine: 15,
  });
});

test('front matter gives the title', () => {
  expect(read(withMatter('title: "Keep sessions"')).title).toBe('Keep sessions');
});

test('front matter is no part of the text', () => expect(read(withMatter('title: "Keep sessions"')).startLine).toBe(5));

test.each([
  ['accepted', nygard('Accepted')],
  ['accepted', nygard('Accepted. Memcached was\nrejected.')],
  ['accepted', nygard('Accepted\n\nSuperseded by: none')],
  ['accepted', nygard('Accepted\n\n<!-- Proposed, Accepted or\nRejected -->')],
  ['partly superseded', nygard('Accepted, partly superseded by ADR 2')],
  ['partly superseded', nygard('Superseded in part by ADR 2')],
  ['accepted', nygard('Accepted\n\nAmended by [2. Expiry](0002-expiry.md)')],
  ['accepted', nygard('- 2024-01-02 Proposed\n- 2024-03-01 Accepted')],
  ['accepted', `${headed('Status: accepted')}\n### Memcached\n\nStatus: rejected\n`],
  ['deprecated', nygard('~~Accepted~~ Deprecated').replaceAll('\n', '\r\n')],
  ['deprecated', nygard('Accepted, now deprecated')],
  ['rejected', headed('* Status: rejected\n* Deciders: the team')],
  ['rejected', headed('**Status:** ❌ Rejected')],
  ['rejected', headed('| Field | Value |\n| --- | --- |\n| **Status** | Withdrawn |')],
  ['proposed', headed('## Status: Draft')],
  ['rejected', withMatter('# These fields are optional.\nstatus: "rejected"')],
  ['superseded', nygard('Superseded')],
  [undefined, headed('')],
])('the status is %s in %j', (status, text) => {
  expect(read(text)).toMatchObject({ status, supersededBy: [] });
});

test('a record in reStructuredText names its successor', () => {
  const text = 'Sessions\n========\n\nStatus\n------\n\nSuperseded by :doc:`0002-db`\n\nDecision\n--------\n\nRedis.';
  expect(read(text, 'docs/decisions/0001-sessions.rst').supersededBy).toEqual(['docs/decisions/0002-db']);
});

test.each([
  [['2'], nygard('Superseded by ADR 2')],
  [['2'], nygard('Superseded by\nADR-0002, after 3 outages')],
  [['2', '3'], nygard('Accepted, later superseded by ADR-2 and ADR-3')],
  [['docs/adr/0002-db'], nygard('Accepted\n\nSuperceded by [2. Use Postgres](0002-db.md)')],
  [['docs/adr/0002-db'], headed('* Status: superseded by [ADR-0002](./0002-db.md#decision)')],
  [['docs/adr/0002-db'], nygard(`Superseded by [it](https://${remote}/blob/main/docs/adr/0002-db.md)`)],
  [['2'], headed('> **Note:** This ADR has been superseded by ADR 2.')],
  [['docs/adr/20240301-db'], headed('- Status: superseded by 20240301-db')],
  [['10'], withMatter('status: superseded\nsuperseded_by: 0010')],
  [['2', '3'], withMatter('superseded-by:\n  - ADR-2\n  - 3')],
  [['2'], withMatter('status: superseded by ADR-0002')],
  [[], nygard('Superseded by 3 later drafts')],
  [[], nygard('Superseded by [ADR 2](https://github.com/acme/other/blob/main/docs/adr/0002-db.md)')],
])('a record is superseded by %j in %j', (supersededBy, text) => {
  expect(read(text)).toMatchObject({ status: 'superseded', supersededBy, supersedes: [] });
});

test.each([
  [['4'], nygard('Accepted. Supersedes ADR 4.')],
  [['4', '5'], withMatter('supersedes: [4, 5]')],
  [['docs/adr/0004-old'], `${headed('')}\n## Links\n\n* Supersedes [ADR-0004](0004-old.md)`],
  [[], nygard('Accepted\n\nSupersedes parts of ADR 4')],
  [[], headed('As we know, ADR 5\nsupersedes ADR 4.')],
  [[], headed('```\nSupersedes ADR 4\n```')],
])('a record supersedes %j in %j', (supersedes, text) => {
  expect(read(text)).toMatchObject({ supersedes, supersededBy: [] });
});

test.each([
  ['docs/adr/README.md', nygard('Accepted'), false],
  ['docs/adr/0000-template.md', nygard('Accepted'), false],
  ['docs/adr/0007-template-engine.md', nygard('Accepted'), true],
  ['docs/decisions/log.md', nygard('Accepted') + nygard('Rejected'), false],
  ['docs/api.md', '# API\n\n## Status\n\nDeprecated\n', false],
  ['docs/architecture/sessions.md', nygard('Accepted'), true],
  ['docs/adr/0003-queue/README.md', nygard('Accepted'), true],
])('the path and headings tell whether %s is one record', (path, text, isRecord) => {
  if (isRecord) expect(read(text, path)).toBeTruthy();
  else expect(read(text, path)).toBeFalsy();
});

test.each([
  ['Logins are lost.', '## Decision\n\nWe will store session data in Redis.\n\n[…] Under "Context": Logins are lost.'],
  ['session data', '## Decision\n\nWe will store session data in Redis.'],
])('the excerpt for the passage %j opens with the decision', (passage, excerpt) => {
  expect(excerptOfRecord(`${nygard('Accepted')}\n## Consequences\n\nOne more server.`, passage)).toBe(excerpt);
});

test('each part of a record that is too long for one memory keeps its status', async () => {
  const memories = await documentMemories({ remote }, PATH, `${nygard('Rejected')}${' '.repeat(2 ** 18)}\nThe end.`);
  expect(memories.length).toBeGreaterThan(1);
  expect(new Set(memories.map(({ sources }) => sources[0].decisionStatus))).toEqual(new Set(['rejected']));
});

test('any record gives memories that the server takes', async () => {
  await holdsAsync(anyText, anyText, async (status, field) => {
    const text = `---\ntitle: ${field}\ndate: 2024-02-31\n---\n${nygard(`Superseded by [a](${status})`)}`;
    for (const memory of await documentMemories({ remote }, PATH, text.toWellFormed().replaceAll('\0', '')))
      MemoryInput.parse(memory);
  });
});

test.each([
  ['2', ['a/adr/0002-x.md', 'b/adr/0002-y.md'], 'a/adr/0002-x.md'],
  ['2', ['a/adr/archive/0002-x.md'], 'a/adr/archive/0002-x.md'],
  ['2', ['b/adr/0002-y.md'], undefined],
  ['2', ['a/adr/0002-x.md', 'a/adr/0002-y.md'], undefined],
  ['a/adr/0002-y', ['a/adr/0002-x.md', 'a/adr/0002-y.md'], 'a/adr/0002-y.md'],
  ['a/adr/0002-old-name', ['a/adr/0002-x.md'], 'a/adr/0002-x.md'],
  ['a/adr/2024-01-05-gone', ['a/adr/2024-03-01-x.md'], undefined],
])('the reference %s among %j means %s', (reference, paths, meant) => {
  const records = paths.map((path) => ({ path }));
  expect(resolveReference(reference, 'a/adr/0001-a.md', records)?.path).toBe(meant);
});

test('whatever records say of each other, each leads to one that is not superseded', () => {
  const references = fc.subarray(['0', '1', '2', '3', '4']);
  holds(fc.array(fc.record({ supersedes: references, supersededBy: references }), { maxLength: 5 }), (said) => {
    const successions = successionsAmong(said.map((record, id) => ({ ...record, id, path: `adr/${id}-a.md` })));
    const depthOf = (id, steps) =>
      steps > said.length
        ? Infinity
        : Math.max(
            steps,
            ...successions.filter(({ toId }) => toId === id).map(({ fromId }) => depthOf(fromId, steps + 1)),
          );
    for (const id of said.keys()) expect(depthOf(id, 0)).toBeLessThan(said.length);
  });
});
