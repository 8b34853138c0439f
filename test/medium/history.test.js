import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { ingestFacts } from '#checkout/facts/ingest';
import { followDefaultBranch } from '#checkout/history/follow';
import { remoteOf } from '#checkout/identity';
import { createClient } from '#contracts/client';
import { mustRun, scratchFolder } from '../support/processes.js';
import { useServices } from '../support/services.js';
import { createRepository, git, writeFiles } from '../support/shell.js';
import { edit, entriesOf, reply } from '../support/transcripts.js';

const server = useServices();
const { api } = server;

const clientAs = (token) =>
  createClient(async ({ method, path, body }) => {
    const headers = { authorization: `Bearer ${token ?? server.token}`, 'content-type': 'application/json' };
    const response = await fetch(server.url + path, { method, body, headers });
    return { status: response.status, body: await response.text() };
  });

const tax = (line) => `export function taxOf(cents) {\n  ${line}\n}\n`;
const HALF_UP = 'return Math.round(cents * rateFor(region));';
const HALF_EVEN = 'return roundHalfEven(cents * rateFor(region));';
const REASON =
  'Round tax half to even\n\nThe tax office recomputes every line, and rejects a return that is a cent off.';

/** Makes a clone with a bare repository as its origin, and a project that follows it. */
async function repository(files = {}) {
  const project = api.project();
  const origin = join(scratchFolder(), 'origin.git');
  await mustRun('git', ['init', '-q', '--bare', '-b', 'main', origin]);
  const folder = await createRepository({
    remote: origin,
    files: { 'src/tax.ts': tax(HALF_UP), 'README.md': '# Shop\n\nIt sells tea.', ...files },
  });
  const push = () => git(folder, 'push', '-q', 'origin', 'main');
  const follow = (from = folder, token = undefined) => followDefaultBranch(from, clientAs(token), project.slug);
  async function commit(message, changed = {}) {
    writeFiles(folder, changed);
    await git(folder, 'add', '-A');
    await git(folder, 'commit', '-q', '--allow-empty', '-m', message);
    return (await git(folder, 'rev-parse', 'HEAD')).stdout.trim();
  }
  async function publish(message, changed) {
    const id = await commit(message, changed);
    await push();
    await follow();
    return id;
  }
  async function clone(...options) {
    const copy = join(scratchFolder(), 'clone');
    await mustRun('git', ['clone', '-q', ...options, `file://${origin}`, copy]);
    return copy;
  }
  const texts = async () => (await project.get('/memories')).memories.map(({ text }) => text).join('\n');
  const read = (path = 'src/tax.ts') => project.post('/suggestions/files', { paths: [path] });
  return { project, origin, folder, push, follow, commit, publish, clone, texts, read };
}

describe('following the default branch', () => {
  test('reads nothing before the first push', async () => {
    const { follow } = await repository();
    expect(await follow()).toMatchObject({ status: 'unpublished' });
  });

  test('reads only what was pushed to it', async () => {
    const { folder, push, follow, commit, texts } = await repository();
    await push();
    await commit('Keep this commit at home', { 'docs/local.md': 'Not pushed' });
    await git(folder, 'checkout', '-qb', 'private');
    await commit('Try something on a branch', { 'docs/branch.md': 'On a branch' });
    await git(folder, 'push', '-q', 'origin', 'private');
    writeFiles(folder, { 'README.md': 'Not committed' });
    await follow();
    expect(await texts()).toBe('# Shop\n\nIt sells tea.');
  });

  test('reads what was committed where there is no remote', async () => {
    const { folder, follow, commit, texts } = await repository();
    await git(folder, 'remote', 'remove', 'origin');
    await commit(REASON);
    await follow();
    expect(await texts()).toContain(REASON);
  });

  test('never fetches', async () => {
    const { push, follow, commit, clone, texts } = await repository();
    await push();
    const other = await clone();
    await commit(REASON);
    await push();
    await follow(other);
    expect(await texts()).not.toContain('half to even');
  });

  test('reads only what is new the next time', async () => {
    const { publish, commit, push, follow } = await repository();
    await publish('Add the first thing');
    await commit(REASON, { 'docs/tax.md': 'Half to even' });
    await push();
    expect(await follow()).toMatchObject({ status: 'read', commits: 1, documents: 1 });
    expect(await follow()).toMatchObject({ status: 'up-to-date' });
  });

  test('keeps only the current text of the documents that still exist', async () => {
    const { folder, publish, texts } = await repository({ 'docs/old.md': 'Old news' });
    await publish('wip');
    rmSync(join(folder, 'docs/old.md'));
    await publish('wip', { 'README.md': '# Shop\n\nIt sells coffee.' });
    expect(await texts()).toBe('# Shop\n\nIt sells coffee.');
  });

  test('an old clone changes nothing', async () => {
    const { publish, follow, clone, texts } = await repository();
    await publish('wip');
    const old = await clone();
    await publish('wip', { 'docs/new.md': 'Newer', 'README.md': '# Shop\n\nIt sells coffee.' });
    const before = await texts();
    expect(await follow(old)).toMatchObject({ status: 'behind' });
    expect(await texts()).toBe(before);
  });

  test("under review an agent's token cannot vouch for a commit", async () => {
    const { project, push, follow, folder } = await repository();
    await project.add('A first memory');
    await project.patch('', { reviewAgentWrites: true });
    await push();
    const { issued } = await api.issue({ kind: 'agent', globalRole: 'writer' });
    await expect(follow(folder, issued.token)).rejects.toMatchObject({ code: 'forbidden' });
    expect((await project.get('/status')).activeMemories).toBe(1);
  });

  test('commits that are announced count as pending until they are read', async () => {
    const { project, folder, publish, commit, push, follow } = await repository();
    await publish('wip');
    await project.indexed();
    const id = await commit('wip');
    await push();
    await project.post('/backlog/commits', { repository: await remoteOf(folder), commit: id, count: 1 });
    expect((await project.get('/status')).indexing.pending).toBe(1);
    await follow();
    expect((await project.get('/status')).indexing.pending).toBe(0);
  });

  test("a shallow clone's oldest commit is tied to no file", async () => {
    const { commit, push, follow, clone, read } = await repository();
    await commit(REASON, { 'other.ts': 'export {};' });
    await push();
    await follow(await clone('--depth=1'));
    expect((await read()).results).toEqual([]);
  });

  test('a partial clone ties commits to their files without fetching their content', async () => {
    const { origin, commit, push, follow, clone, read } = await repository();
    await commit(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await push();
    await git(origin, 'config', 'uploadpack.allowFilter', 'true');
    const partial = await clone('--filter=blob:none');
    const missing = async () =>
      (await git(partial, 'rev-list', '--objects', '--missing=print', 'HEAD')).stdout.match(/^\?/gm);
    await follow(partial);
    expect((await read()).results).toMatchObject([{ text: REASON }]);
    expect(await missing()).toHaveLength(1);
  });

  test("the project's commands and rules reach the briefing", async () => {
    const files = { 'package.json': '{"scripts": {"test": "jest"}}', 'AGENTS.md': '- Never edit generated files.' };
    const { project, folder, publish } = await repository(files);
    await ingestFacts(folder, await publish('wip'), clientAs(), project.slug);
    expect(await project.get('/briefing')).toMatchObject({
      commands: [{ text: expect.stringContaining('`npm test`') }],
      rules: [{ text: expect.stringContaining('Never edit generated files') }],
    });
  });
});

describe('a commit', () => {
  test('is told only with a file that it changed', async () => {
    const { publish, read } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    expect((await read()).results).toMatchObject([{ text: REASON }]);
    expect(await read('src/other.ts')).toEqual({ results: [], silentCommits: [] });
  });

  test('is told at a prompt that names a symbol which it changed', async () => {
    const { project, publish } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    expect((await project.post('/suggestions', { query: 'Please simplify taxOf' })).results).toMatchObject([
      { text: REASON },
    ]);
  });

  test('is told at a prompt that names its file', async () => {
    const { project, publish } = await repository();
    await publish(REASON, { 'src/money.ts': tax(HALF_EVEN) });
    expect((await project.post('/suggestions', { query: 'Tidy money.ts up' })).results).toMatchObject([
      { text: REASON },
    ]);
  });

  test('follows its file through a rename', async () => {
    const { folder, publish, read } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await git(folder, 'mv', 'src/tax.ts', 'src/größe "x".ts');
    await publish('Move the tax code');
    expect((await read('src/größe "x".ts')).results).toMatchObject([{ text: REASON }]);
  });

  test('whose memory was deleted is not told', async () => {
    const { project, publish, read } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await project.delete(`/memories/${(await read()).results[0].id}`);
    expect((await read()).results).toEqual([]);
  });

  test.each([
    ['wip', 'other'],
    ['Merge commit from fork', 'security'],
    ['Update src/tax.ts', 'other'],
  ])('with the message %j is told by its date and lines instead of as a memory', async (subject, kind) => {
    const { project, publish, read } = await repository();
    const commit = await publish(subject, { 'src/tax.ts': tax(HALF_EVEN) });
    expect(await project.texts(subject)).toEqual([]);
    expect((await read()).silentCommits).toMatchObject([{ commit, kind, subject, ranges: [{ from: 2, to: 2 }] }]);
  });

  test('that was stored before it had ties gets them on the same memory', async () => {
    const { project, publish, follow, read, texts } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    const [before, { id }] = [await texts(), (await read()).results[0]];
    for (const table of ['commits', 'followed_branches'])
      await server.sql(
        `DELETE FROM memory.${table} WHERE project_id = (SELECT id FROM memory.projects WHERE slug = $1)`,
        [project.slug],
      );
    await follow();
    expect((await read()).results).toMatchObject([{ id }]);
    expect(await texts()).toBe(before);
  });

  test('that was reverted is told as undone, after its revert', async () => {
    const { folder, publish, push, follow, read } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await git(folder, 'revert', '--no-edit', 'HEAD');
    await push();
    await follow();
    expect((await read()).results).toMatchObject([
      { commit: { kind: 'revert' } },
      { text: REASON, commit: { undoneBy: { kind: 'revert' } } },
    ]);
  });

  test('whose lines were replaced names the commit that did it, in a search too', async () => {
    const { project, publish } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    const commit = await publish('Simplify the tax code', { 'src/tax.ts': tax(HALF_UP) });
    const [found] = (await project.search('half to even')).results;
    expect(found.commit.undoneBy).toMatchObject({ commit, subject: 'Simplify the tax code' });
  });

  test('that was undone is answered with a caution that names the later commit', async () => {
    const { project, publish } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await publish('Follow the new ruling of the ministry', { 'src/tax.ts': tax(HALF_UP) });
    const { answer } = await project.post('/query', { query: 'Is tax rounded half to even?' });
    expect(answer).toMatch(/^\(may no longer hold: [^]*Round tax half to even[^]*\nLater.*ruling of the ministry/);
  });

  test('is stored without what a squash repeats', async () => {
    const { publish, texts } = await repository();
    await publish(
      'Cache the tax rates (#7)\n\n* Cache the tax rates\n\nThey change yearly.\n\n---------\n\nAcked-by: x',
    );
    expect(await texts()).toMatch(/Cache the tax rates \(#7\)\n\nThey change yearly\.(?!\s*-)/);
  });

  test('whose lines were only indented still stands', async () => {
    const { publish, read } = await repository();
    await publish(REASON, { 'src/tax.ts': tax(HALF_EVEN) });
    await publish('Format the tax code', { 'src/tax.ts': tax(`  ${HALF_EVEN}`) });
    expect((await read()).results[0].commit.undoneBy).toBeUndefined();
  });

  test("loses a purged word from its subject and its files' names", async () => {
    const { project, publish } = await repository();
    await publish('zqleak', { 'zqleak.ts': 'export const a = 1;', 'b.ts': 'export const zqleakKey = 1;' });
    await project.post('/purge', { match: 'zqleak' });
    await publish('zqleak again', { 'zqleak.ts': 'export const a = 2;' });
    expect(await server.dump()).not.toContain('zqleak');
  });
});

describe('a session note', () => {
  async function noted(given, agentSessionId, steps, at = new Date(Date.now() - 60_000).toISOString()) {
    const entries = entriesOf(...steps).map((entry) => ({ ...entry, at }));
    const upload = {
      agentCli: 'claude',
      agentSessionId,
      hostname: 'desk',
      from: 0,
      to: 1,
      entries,
      finishedAt: new Date(),
    };
    await given.project.post('/sessions', { upload });
    await given.project.indexed();
  }
  const ROUNDING = ['Round tax half to even', edit('src/tax.ts', HALF_EVEN), reply('Done.')];

  test('whose edits were merged is listed before a newer one', async () => {
    const given = await repository();
    await noted(given, 'merged', ROUNDING);
    await noted(
      given,
      'open',
      ['Cache the rates', edit('src/tax.ts', 'const rates = new Map(cached);'), reply('Done.')],
      new Date().toISOString(),
    );
    const commit = await given.publish('wip', { 'src/tax.ts': tax(HALF_EVEN) });
    expect((await given.project.get('/notes')).notes.map(({ mergedIn }) => mergedIn)).toEqual([commit, null]);
  });

  describe('whose file is committed', () => {
    const seen = {};
    let commit;

    beforeAll(async () => {
      const given = await repository();
      await noted(given, 'merged', ROUNDING);
      await given.publish('wip', { 'src/tax.ts': tax(HALF_EVEN) });
      seen.afterOwn = (await given.read()).results[0].codeChanges;
      commit = await given.publish('wip', { 'src/tax.ts': tax(HALF_UP) });
      seen.afterLater = (await given.read()).results[0].codeChanges;
    });

    test('takes its own commit for no change', () => {
      expect(seen.afterOwn).toBeUndefined();
    });

    test('takes a later commit for a change', () => {
      expect(seen.afterLater).toMatchObject([{ path: 'src/tax.ts', commit }]);
    });
  });
});

describe('decision records', () => {
  const [FIRST, SECOND, THIRD] = ['0001-redis', '0002-postgres', '0003-cookies'].map((name) => `docs/adr/${name}.md`);
  const record = (title, status, decision, context = 'Logins are lost at each deploy.') =>
    `# ${title}\n\n## Status\n\n${status}\n\n## Context\n\n${context}\n\n## Decision\n\n${decision}\n`;
  const redis = (status, context) => ({
    [FIRST]: record('1. Use Redis', status, 'We will store session data in Redis.', context),
  });
  const postgres = (status) => ({ [SECOND]: record('2. Use Postgres', status, 'Logins go into a Postgres table.') });
  const cookies = (status) => ({ [THIRD]: record('3. Use cookies', status, 'A signed cookie holds the login.') });

  async function withRecords(files) {
    const made = await repository(files);
    const stored = async () => (await made.project.get('/export')).memories.filter(({ type }) => type === 'decision');
    const at = async (path) => (await stored()).findLast(({ thread }) => thread === path);
    const successorsOf = async (path) => {
      const [{ id, status, relations }, all] = [await at(path), await stored()];
      const later = relations.filter(({ toId }) => toId === id).map(({ fromId }) => all.find((it) => it.id === fromId));
      return [status, ...later.map((memory) => memory?.thread)];
    };
    return { ...made, stored, at, successorsOf };
  }

  test('a record becomes one memory with its title and status', async () => {
    const { publish, stored } = await withRecords();
    await publish('wip', redis('Accepted'));
    expect(await stored()).toMatchObject([
      { summary: '1. Use Redis (accepted)', text: redis('Accepted')[FIRST].trim(), status: 'active' },
    ]);
  });

  test.each([
    ['the earlier says so and comes first', redis('Superseded by ADR 2'), postgres('Accepted')],
    ['the earlier says so and comes last', postgres('Accepted'), redis('Superseded by ADR 2')],
    ['the later says so and comes first', postgres('Accepted. Supersedes ADR 1'), redis('Accepted')],
    ['the later says so and comes last', redis('Accepted'), postgres('Accepted. Supersedes ADR 1')],
  ])('a record supersedes another if %s', async (_, first, second) => {
    const { publish, successorsOf } = await withRecords();
    await publish('wip', first);
    await publish('wip', second);
    expect(await successorsOf(FIRST)).toEqual(['superseded', SECOND]);
  });

  test('a whole chain is linked in one reading', async () => {
    const { publish, successorsOf } = await withRecords(redis('Superseded by ADR 2'));
    await publish('wip', { ...postgres('Superseded by ADR 3'), ...cookies('Accepted') });
    expect(await successorsOf(FIRST)).toEqual(['superseded', SECOND]);
    expect(await successorsOf(SECOND)).toEqual(['superseded', THIRD]);
  });

  test('a proposal supersedes nothing until it is accepted', async () => {
    const { publish, successorsOf } = await withRecords(redis('Accepted'));
    await publish('wip', postgres('Proposed\n\nSupersedes ADR 1'));
    expect(await successorsOf(FIRST)).toEqual(['active']);
    await publish('wip', postgres('Accepted\n\nSupersedes ADR 1'));
    expect(await successorsOf(FIRST)).toEqual(['superseded', SECOND]);
  });

  test.each([
    ['names another successor', redis('Superseded by ADR 3'), ['superseded', THIRD]],
    ['is accepted again', redis('Accepted'), ['active']],
  ])('the link is taken back if the record %s', async (_, changed, expected) => {
    const { publish, successorsOf } = await withRecords({ ...postgres('Accepted'), ...cookies('Accepted') });
    await publish('wip', redis('Superseded by ADR 2'));
    await publish('wip', changed);
    expect(await successorsOf(FIRST)).toEqual(expected);
  });

  test('the link is taken back if the record that declared it is removed', async () => {
    const { folder, publish, successorsOf } = await withRecords(redis('Accepted'));
    await publish('wip', postgres('Supersedes ADR 1'));
    rmSync(join(folder, SECOND));
    await publish('wip');
    expect(await successorsOf(FIRST)).toEqual(['active']);
  });

  test('a superseded record stays so when its file is renamed', async () => {
    const { folder, publish, successorsOf } = await withRecords(redis('Accepted'));
    await publish('wip', postgres('Supersedes ADR 1'));
    await git(folder, 'mv', FIRST, 'docs/adr/0001-cache.md');
    await publish('wip');
    expect(await successorsOf(FIRST)).toEqual(['deprecated']);
    expect(await successorsOf('docs/adr/0001-cache.md')).toEqual(['superseded', SECOND]);
  });

  test("a person's link outlasts a reading", async () => {
    const { project, publish, at, successorsOf } = await withRecords(redis('Accepted'));
    await publish('wip', postgres('Accepted'));
    await project.post('/relations', { type: 'supersedes', fromId: (await at(SECOND)).id, toId: (await at(FIRST)).id });
    await publish('wip', redis('Accepted', 'Logins are lost.'));
    expect(await successorsOf(FIRST)).toEqual(['superseded', SECOND]);
  });

  test('a record that a person restored stays active', async () => {
    const { project, publish, at, successorsOf } = await withRecords(redis('Accepted'));
    await publish('wip', postgres('Supersedes ADR 1'));
    await project.post(`/memories/${(await at(FIRST)).id}/restore`, {});
    await publish('wip', cookies('Proposed'));
    expect(await successorsOf(FIRST)).toEqual(['active']);
  });

  test.each([
    ['Rejected', 'was rejected'],
    ['Deprecated', 'is deprecated'],
    ['Superseded by ADR 9', 'was superseded by ADR 9'],
  ])('an excerpt of a record that is "%s" says so', async (status, caution) => {
    const { project, publish } = await withRecords();
    await publish('wip', redis(status, 'Each deploy restarts every process.\n\n'.repeat(200)));
    const query = 'store session data';
    const [{ answer }, { text }] = [await project.post('/query', { query }), await project.post('/context', { query })];
    for (const told of [answer, text]) {
      expect(told).toContain('session data in Redis');
      expect(told).toContain(`this decision ${caution}`);
    }
  });

  test('a match in the context of a long record is answered with its decision first', async () => {
    const { project, publish } = await withRecords();
    const context = `Today the basket lives in Memcached.\n\n${'Each deploy restarts every process.\n\n'.repeat(40)}`;
    await publish('wip', redis('Accepted', context));
    const { answer } = await project.post('/query', { query: 'basket Memcached' });
    expect(answer).toMatch(/^We will store session data in Redis[^]*Memcached/);
  });

  describe('that are stored section by section', () => {
    async function withSections() {
      const made = await withRecords(redis('Accepted'));
      const repository = await remoteOf(made.folder);
      const memories = ['Status', 'Decision'].map((heading) => ({
        text: `## ${heading}\n\nRedis`,
        type: 'decision',
        externalId: `doc:${repository}:${FIRST}#1. Use Redis › ${heading}#`,
        sources: [{ path: FIRST, repository }],
      }));
      await made.project.post('/ingest', { memories });
      return { ...made, sections: await made.stored() };
    }

    test('are replaced at the next reading', async () => {
      const { publish, stored } = await withSections();
      await publish('wip');
      expect((await stored()).map(({ status }) => status)).toEqual(['deprecated', 'deprecated', 'active']);
    });

    test('stay away if a person deleted every section', async () => {
      const { project, publish, stored, sections } = await withSections();
      for (const { id } of sections) await project.try('DELETE', `/memories/${id}`);
      await publish('wip');
      expect((await stored()).map(({ status }) => status)).toEqual(['deleted', 'deleted']);
    });

    test('stay superseded by the note that superseded a section', async () => {
      const { project, publish, at, sections } = await withSections();
      const [note] = await project.addAll(['Logins are in Postgres now']);
      await project.post('/relations', { type: 'supersedes', fromId: note.id, toId: sections[1].id });
      await publish('wip');
      expect(await at(FIRST)).toMatchObject({ status: 'superseded', relations: [{ fromId: note.id }] });
    });
  });
});
