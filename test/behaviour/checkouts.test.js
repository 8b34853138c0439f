import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { behaviour, shared, uniqueName } from '../support/api.js';
import { scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const memory = cliFor(shared[globalThis.MODE]);
const newRemote = () => `https://github.com/acme/${uniqueName()}.git`;
const add = (cwd, ...words) => memory.json(['add', ...words], { cwd });
const textsIn = async (cwd) => (await memory.json(['list'], { cwd })).memories.map(({ text }) => text).sort();
/** Runs the first command that a warning in this checkout names. */
const followAdvice = async (cwd) =>
  memory.json(/"memory (projects [^"]+)"/.exec((await memory(['list'], { cwd })).stderr)[1].split(' '), { cwd });

behaviour("a checkout's project", () => {
  test('is shared with other clones once the checkout gains a remote', async () => {
    const [cwd, remote] = [await createRepository({ name: uniqueName(), files: { 'a.ts': 'one\n' } }), newRemote()];
    await add(cwd, '--file', 'a.ts', 'Before the remote');
    await git(cwd, 'remote', 'add', 'origin', remote);
    expect(await textsIn(cwd)).toEqual(['Before the remote']);
    const { memories } = await memory.json(['list'], { cwd: await createRepository({ remote }) });
    expect(memories).toMatchObject([{ sources: [{ repository: remote.slice('https://'.length, -'.git'.length) }] }]);
  });

  test('is found through a changed remote once the user has followed the warning', async () => {
    const [cwd, remote] = [await createRepository({ remote: newRemote() }), newRemote()];
    await add(cwd, 'Before the move');
    await git(cwd, 'remote', 'set-url', 'origin', remote);
    await add(cwd, 'Since the move');
    await followAdvice(cwd);
    expect(await textsIn(await createRepository({ remote }))).toEqual(['Before the move', 'Since the move']);
    expect((await memory(['list'], { cwd })).stderr).toBe('');
  });

  describe('whose folder is moved', () => {
    const seen = {};

    beforeAll(async () => {
      const [first, moved] = [await createRepository({ name: uniqueName() }), join(scratchFolder(), 'moved')];
      await add(first, 'Of the first');
      renameSync(first, moved);
      mkdirSync(first);
      await git(first, 'init', '-q');
      seen.inOldPlace = await textsIn(first);
      seen.inNewPlace = await textsIn(moved);
    });

    test('follows the repository', () => {
      expect(seen.inNewPlace).toEqual(['Of the first']);
    });

    test('does not pass to a new repository in the old place', () => {
      expect(seen.inOldPlace).toEqual([]);
    });
  });

  test('is joined to that of its new remote only by the merge that the warning names', async () => {
    const remote = newRemote();
    const [cwd, team] = [await createRepository({ name: uniqueName() }), await createRepository({ remote })];
    await Promise.all([add(cwd, 'Mine'), add(team, 'Theirs')]);
    await git(cwd, 'remote', 'add', 'origin', remote);
    await add(cwd, 'Still mine');
    expect(await textsIn(team)).toEqual(['Theirs']);
    expect(await followAdvice(cwd)).toMatchObject({ moved: 2 });
    expect(await textsIn(cwd)).toEqual(['Mine', 'Still mine', 'Theirs']);
  });

  test("is its upstream's only once a fork's owner says so", async () => {
    const upstream = newRemote();
    await add(await createRepository({ remote: upstream }), 'Of the upstream');
    const cwd = await createRepository({ remote: newRemote() });
    await git(cwd, 'remote', 'add', 'upstream', upstream);
    expect(await textsIn(cwd)).toEqual([]);
    await followAdvice(cwd);
    expect(await textsIn(cwd)).toEqual(['Of the upstream']);
  });

  test('is found through an SSH alias', async () => {
    const [name, HOME] = [uniqueName(), scratchFolder()];
    writeFiles(HOME, { '.ssh/config': 'Host work\n  HostName ssh.github.com\n  Port 443\n' });
    await add(await createRepository({ remote: `https://github.com/acme/${name}` }), 'By HTTPS');
    const cwd = await createRepository({ remote: `git@work:acme/${name}.git` });
    const { memories } = await cliFor(shared[globalThis.MODE], { HOME }).json(['list'], { cwd });
    expect(memories).toMatchObject([{ text: 'By HTTPS' }]);
  });

  test('is not that of a remote on another port', async () => {
    const name = uniqueName();
    await add(await createRepository({ remote: `ssh://git@example.com/acme/${name}` }), 'On the usual port');
    expect(await textsIn(await createRepository({ remote: `ssh://git@example.com:2222/acme/${name}` }))).toEqual([]);
  });
});
