import { spawnSync } from 'node:child_process';
import { chmodSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { readCheckout } from '#checkout/changes';
import { readPatch } from '#checkout/changes-patch';
import { CheckoutState, Observation, WORKSPACE_LIMITS } from '#contracts';
import { fromRoot } from '../../services/agents/workspaces/coworkers.ts';
import {
  withHeartbeat,
  withOutcome,
  momentOf,
  newWorkspace,
  withCheckout,
} from '../../services/agents/workspaces/lifecycle.ts';
import { indexByPath, overlapsOf } from '../../services/agents/workspaces/overlaps.ts';
import { warningsOf } from '../../services/agents/workspaces/warnings.ts';
import { scratchFolder } from '../support/processes.js';
import { fc, holds } from '../support/properties.js';
import { createRepository, git, writeFiles } from '../support/shell.js';

const BASE = Array.from({ length: 12 }, (_, index) => `line ${index + 1}\n`);
const NOW = Date.parse('2025-03-14T12:00:00Z');
const change = (fields) => ({
  path: 'a',
  kind: 'modified',
  dirty: true,
  commits: [],
  baseBlob: 'b'.repeat(40),
  ranges: [{ from: 1, to: 1 }],
  ...fields,
});
const seenAt = (fields) => Observation.parse({ repository: 'r', hostname: 'h', worktreePath: '/w', ...fields });
const workspace = (id, fields) =>
  newWorkspace({ id, project: 'p', writerId: 'owner' }, seenAt(fields), momentOf({}, NOW));
const overlapOf = (a, b) => overlapsOf(indexByPath([a]), indexByPath([b]));

describe('reading a checkout', () => {
  test('gives every kind of change, whatever the names and the settings', async () => {
    const odd = [
      ' lead',
      'a b/c d ',
      'quo"te\\',
      'tab\tnew\nline',
      '日本語 😀.md',
      '-dash',
      ':(top)*',
      'x\x01y',
      'p x',
    ];
    const text = BASE.join('');
    const files = Object.fromEntries(
      [...odd, 'gone', 'mode', 'link', 'restored'].map((name) => [name, JSON.stringify(name) + text]),
    );
    const root = await createRepository({ files: { ...files, 'old "name"': `moved${text}`.repeat(3), image: '\0a' } });
    for (const setting of ['diff.context=5', 'diff.mnemonicPrefix=true', 'color.ui=always', 'diff.external=false'])
      await git(root, 'config', ...setting.split('='));
    await git(root, 'checkout', '-qb', 'work');
    await git(root, 'mv', 'old "name"', 'new name');
    writeFiles(root, { restored: 'changed' });
    await git(root, 'commit', '-qam', 'Rename');
    await git(root, 'checkout', 'main', '--', 'restored');
    await git(root, 'commit', '-qam', 'Restore');
    const header = 'diff --git z z\n@@ -9 +9 @@\rdeleted file mode 100644\n';
    writeFiles(root, Object.fromEntries(odd.map((name) => [name, files[name].replace('line 3\n', header)])));
    writeFiles(root, { image: '\0b', 'fresh/file': '' });
    for (const name of ['gone', 'link']) rmSync(join(root, name));
    symlinkSync('mode', join(root, 'link'));
    chmodSync(join(root, 'mode'), 0o755);
    await git(root, 'worktree', 'add', '-q', 'inner', 'main');

    const state = CheckoutState.parse(await readCheckout(root));
    expect(state.dirtyFiles.sort()).toEqual([...odd, 'image', 'fresh/file', 'gone', 'link', 'mode'].sort());
    const expected = {
      ...Object.fromEntries(odd.map((name) => [name, { kind: 'modified', dirty: true, ranges: [{ from: 3, to: 3 }] }])),
      'new name': {
        kind: 'renamed',
        renamedFrom: 'old "name"',
        dirty: false,
        commits: [expect.any(String)],
        ranges: [],
      },
      'fresh/file': { kind: 'added' },
      gone: { kind: 'deleted' },
      image: { kind: 'modified', ranges: null },
      link: { kind: 'modified', ranges: null },
      mode: { kind: 'modified', ranges: [] },
    };
    expect(state.changes.map(({ path }) => path).sort()).toEqual(Object.keys(expected).sort());
    expect(Object.fromEntries(state.changes.map((it) => [it.path, it]))).toMatchObject(expected);
  });

  describe('at each stage of a repository', () => {
    const seen = {};
    let empty;

    beforeAll(async () => {
      const root = scratchFolder();
      await git(root, 'init', '-q', '-b', 'release');
      writeFiles(root, { staged: 'a\n', loose: 'b\n' });
      await git(root, 'add', 'staged');
      empty = await readCheckout(root);

      await git(root, 'commit', '-qm', 'Start');
      const clone = scratchFolder();
      await git(root, 'clone', '-q', '.', clone);
      seen.cloned = await readCheckout(clone);
      writeFiles(clone, { staged: 'b\n' });
      await git(clone, 'commit', '-qam', 'Not pushed');
      seen.unpushed = await readCheckout(clone);
      await git(clone, 'checkout', '-q', '--detach');
      seen.detached = await readCheckout(clone);
    });

    test('works before the first commit', () => {
      expect(empty).toMatchObject({ branch: 'release', headCommit: null, baseCommit: null, dirtyCount: 2 });
      expect(empty.changes.map(({ kind }) => kind)).toEqual(['added', 'added']);
    });

    test('takes a fresh clone for pushed', () => {
      expect(seen.cloned).toMatchObject({ pushed: true, changes: [] });
    });

    test('gives an unpushed commit on the default branch as a change', () => {
      expect(seen.unpushed).toMatchObject({ pushed: false, changes: [{ path: 'staged', dirty: false }] });
    });

    test('works on a detached head', () => {
      expect(seen.detached).toMatchObject({ branch: null, headCommit: expect.any(String) });
    });
  });

  describe('with a huge change set', () => {
    const seen = {};
    let many, state;

    beforeAll(async () => {
      const root = await createRepository({ files: { zebra: 'a\n' } });
      many = Array.from({ length: WORKSPACE_LIMITS.files + 5 }, (_, index) => [`cache/${index}`, '']);
      writeFiles(root, { ...Object.fromEntries(many), zebra: 'b\n' });
      state = CheckoutState.parse(await readCheckout(root));
      await git(root, 'add', '-A');
      seen.staged = CheckoutState.parse(await readCheckout(root)).changes;
    });

    test('gives the whole count', () => {
      expect(state).toMatchObject({ dirtyCount: many.length + 1, changeCount: many.length + 1 });
    });

    test('puts tracked files first', () => {
      expect(state.changes[0]).toMatchObject({ path: 'zebra', ranges: [{ from: 1, to: 1 }] });
    });

    test('cuts the list short', () => {
      expect(seen.staged).toHaveLength(WORKSPACE_LIMITS.files);
    });
  });
});

describe('overlaps', () => {
  test('are "same lines" exactly where git cannot merge', () => {
    const cwd = scratchFolder();
    const step = fc.tuple(fc.nat(BASE.length - 1), fc.constantFrom('replace', 'before', 'after', 'delete'));
    const steps = fc.uniqueArray(step, { minLength: 1, maxLength: 2, selector: ([line]) => line });
    // Each side marks its deletions differently, as git merges changes that are identical.
    const edited = (side, edits) =>
      BASE.map((line, index) => {
        const own = `${side} ${index}\n`;
        const ways = { replace: own, before: own + line, after: line + own, delete: side === 'ours' ? '' : own };
        return ways[edits.find(([at]) => at === index)?.[1]] ?? line;
      }).join('');
    const read = (side) => {
      const args = ['diff', '--no-index', '--no-color', '-U0', '--full-index', '--no-prefix', 'base', side];
      return change({ ranges: readPatch(spawnSync('git', args, { cwd }).stdout.toString())[0].ranges });
    };
    const verdicts = new Set();
    const agreesWithGit = (ours, theirs) => {
      writeFiles(cwd, { base: BASE.join(''), ours: edited('ours', ours), theirs: edited('theirs', theirs) });
      const [{ lines }] = overlapOf(read('ours'), read('theirs'));
      verdicts.add(lines);
      const conflicts = spawnSync('git', ['merge-file', '-p', 'ours', 'base', 'theirs'], { cwd }).status;
      expect(lines).toBe(conflicts ? 'same' : 'different');
    };
    fc.assert(fc.property(steps, steps, agreesWithGit), { numRuns: 80 });
    expect(verdicts.size).toBe(2);
  });

  const [first, second] = ['1111111', '2222222'];
  const renamed = (path, ranges = []) => ({ path, kind: 'renamed', renamedFrom: 'a', ranges });
  test.each([
    ['other bases', {}, { baseBlob: 'c'.repeat(40) }, 'unknown'],
    ['a binary file', { ranges: null }, {}, 'unknown'],
    ['a deletion', { kind: 'deleted', ranges: null }, {}, 'same'],
    ['two additions', { kind: 'added' }, { kind: 'added' }, 'same'],
    ['a rename and an edit', renamed('b'), {}, 'different'],
    ['a rename with an edit', renamed('b', [{ from: 1, to: 2 }]), {}, 'same'],
    ['two renames', renamed('b'), renamed('c'), 'same'],
    ['one rename twice', renamed('b'), renamed('b'), 'different'],
    ['a stacked branch', { dirty: false, commits: [first] }, { commits: [second, first] }, undefined],
    ['a stack whose foot has moved on', { commits: [first] }, { commits: [second, first] }, 'unknown'],
  ])('%s is judged the same from either side', (_, a, b, lines) => {
    for (const pair of [
      [a, b],
      [b, a],
    ])
      expect(overlapOf(...pair.map(change)).map((overlap) => overlap.lines)).toEqual(lines ? [lines] : []);
  });
});

describe('the warnings about two workspaces', () => {
  const fields = fc.record({
    repository: fc.constantFrom('r', 's'),
    hostname: fc.constantFrom('h', 'i'),
    worktreePath: fc.constantFrom('/v', '/w'),
    branch: fc.constantFrom('main', 'fix', null),
    dirtyFiles: fc.subarray(['a', 'b', 'c']),
  });
  const ofFirstTwo = (warnings) => warnings.filter(({ workspaceIds: ids }) => ids.includes('w0') && ids.includes('w1'));
  const always = (check) =>
    holds(fc.array(fields, { minLength: 2, maxLength: 5 }), (all) => {
      const active = all.map((it, index) => workspace(`w${index}`, it));
      check(ofFirstTwo(warningsOf(active, NOW)), { all, active });
    });

  test('name just what they share', () =>
    always((warnings, { all: [a, b] }) => {
      const sameRepository = a.repository === b.repository;
      expect(warnings.map(({ code }) => code)).toEqual(
        [
          a.hostname === b.hostname && a.worktreePath === b.worktreePath && 'same_worktree',
          sameRepository && a.dirtyFiles.some((path) => b.dirtyFiles.includes(path)) && 'dirty_file_overlap',
          sameRepository && a.branch && a.branch === b.branch && 'same_branch',
        ].filter(Boolean),
      );
    }));

  test('are the same for one of them as in the whole list', () =>
    always((warnings, { active }) => expect(ofFirstTwo(warningsOf(active, NOW, 'w1'))).toEqual(warnings)));
});

describe('reports', () => {
  const at = (second, sent = 100) =>
    momentOf({ observedAt: new Date(second * 1000).toISOString(), sentAt: new Date(sent * 1000).toISOString() }, NOW);
  const heartbeat = (record, second, sent) =>
    withHeartbeat(withCheckout(record, seenAt({ branch: `at-${second}` }), at(second, sent)), at(second, sent));
  const start = (second, sent) =>
    newWorkspace({ id: 'w', project: 'p', writerId: 'owner' }, seenAt({}), at(second, sent));

  const always = (check) =>
    holds(fc.array(fc.integer({ min: 1, max: 99 }), { minLength: 1 }), (seconds) => {
      const record = seconds.reduce((record, second) => heartbeat(record, second), start(0));
      check(record, Math.max(...seconds), seconds);
    });

  test('leave the newest state, in any order and however often they come', () =>
    always((record, newest) => expect(record).toEqual(heartbeat(start(0), newest))));

  test('outweigh an end that came before the newest', () =>
    always((record, newest) => expect(withOutcome(record, {}, at(newest - 1)).status).toBe('active')));

  test('that come late do not reopen a finished workspace', () =>
    always((record, newest, seconds) => {
      const ended = withOutcome(record, {}, at(newest));
      expect(heartbeat(ended, seconds[0])).toEqual({ ...ended, status: 'completed' });
    }));

  test('still count after the clock was set back', () => {
    expect(heartbeat(start(9000, 9000), 50, 50).branch).toBe('at-50');
  });
});

test.each([
  ['./src//a.ts', '/w', 'src/a.ts'],
  ['/w/src/', '/w', 'src'],
  ['/w2/a', '/w', '/w2/a'],
  ['.', undefined, ''],
  ['C:\\w\\src\\a.ts', 'C:/w', 'src/a.ts'],
  ['back\\slash ', '/w', 'back\\slash '],
])('the path %j in %s is %j', (path, root, expected) => expect(fromRoot(path, root)).toBe(expected));
