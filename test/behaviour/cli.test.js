import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { freePort, scratchFolder } from '../support/processes.js';
import { cliFor, cliWith, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const inNewProject = () => cliFor(server, { MEMORY_PROJECT: uniqueName() });

const COPILOT_ID = 'm_20241213T150000000Z_abc123';

behaviour('the REPL', () => {
  test("runs the manual's commands as typed", async () => {
    const memory = inNewProject();
    writeFiles(memory.cwd, {
      'store.json': JSON.stringify([{ id: COPILOT_ID, text: 'An old note', tags: ['temporary'] }]),
    });
    const lines = [
      'add I prefer TypeScript over JavaScript for large projects',
      'add --tags architecture,decision "We chose PostgreSQL for ACID compliance"',
      "add Don't do that thing with the stuff",
      'add --tags antipattern,react Avoid prop drilling - use Context or Zustand',
      'add Never push with --force or -f, and check df -h',
      '# a comment',
      '',
      'import store.json',
      'status --wait',
      'search typescript',
      'search database --limit 5',
      'search "error handling patterns"',
      'search --raw typescript',
      'compress --query "react patterns"',
      'compress --query "project decisions" --budget 1000 --llm',
      `delete ${COPILOT_ID}`,
      'stats',
      'purge --match "test" --dry-run',
      `purge --id ${COPILOT_ID}`,
      'purge --tag temporary',
      'export',
      'help',
      'quit',
      'add Never reached',
    ];
    const { code, stdout, stderr } = await memory([], { input: lines.join('\r\n') });
    expect(code).toBe(0);
    expect(stderr).toBe('');
    expect(stdout).toMatch(/^Loaded 0 memories\nType "help" for available commands, "exit" to quit.\nmemory> /);
    expect(stdout).toContain('## Memory Search: "typescript"\n\nFound');
    expect(stdout).toMatch(/^- m_\w+ \[\] \(score 1.00\) I prefer TypeScript/m);
    expect(stdout).toMatch(/^- \(m_\w+\) \[antipattern, react\] Avoid prop drilling - use Context or Zustand$/m);
    expect(stdout).toMatch(/^In short: .* \[m_\w+\]$/m);
    expect(stdout).toContain('total=6 active=5 deleted=1\ntop tags:\n- antipattern: 1');
    expect((await memory.json(['export'])).map(({ text }) => text).slice(1)).toEqual([
      'We chose PostgreSQL for ACID compliance',
      "Don't do that thing with the stuff",
      'Avoid prop drilling - use Context or Zustand',
      'Never push with --force or -f, and check df -h',
    ]);
  });

  test('goes on after an error', async () => {
    const { code, stdout, stderr } = await inNewProject()([], {
      input: 'serch x\nup --port x\nshow m_none\nadd Still here\n',
    });
    expect(stderr).toContain('Did you mean search?');
    expect(stdout).toContain('Added');
    expect(code).toBe(3);
  });
});

behaviour('the CLI', () => {
  describe('a memory that is added, edited, deleted and restored', () => {
    const seen = {};
    let memory, id;

    beforeAll(async () => {
      memory = inNewProject();
      ({ id } = await memory.json(['add', '-'], { input: '\ufeffLine one\r\nline two\r\n' }));
      seen.edited = await memory.json(['edit', id, 'Better', 'words', '--tags', 'a,b']);
      seen.firstText = (await memory.json(['show', id, '--version', '1'])).text;
      seen.afterDelete = (await memory.json(['delete', id])).status;
      seen.afterRestore = (await memory.json(['restore', id])).status;
      seen.history = (await memory(['history', id])).stdout;
      seen.list = (await memory(['list'])).stdout;
      seen.answer = (await memory(['query', 'better', 'words'])).stdout;
      seen.activity = (await memory.json(['activity'])).activity[0];
    });

    test('gets a new version from edit', () => {
      expect(seen.edited).toMatchObject({
        text: 'Better words',
        tags: ['a', 'b'],
        version: 2,
      });
    });

    test('keeps its first text, read from standard input, as version 1', () => {
      expect(seen.firstText).toBe('Line one\nline two');
    });

    test('changes its status with delete and restore', () => {
      expect(seen.afterDelete).toBe('deleted');
      expect(seen.afterRestore).toBe('active');
    });

    test('has each change in its history', () => {
      expect(seen.history).toMatch(/^v1 .* created by owner\n {4}Line one[^]*status: deleted → active\n$/);
    });

    test('takes one line of the list', () => {
      expect(seen.list).toMatch(new RegExp(`^${id}\t[^\t]+\tactive\ta,b\tBetter words\n$`));
    });

    test('is cited in the answer to a query', () => {
      expect(seen.answer).toBe(`Better words [1]\n\n[1] ${id}\n`);
    });

    test("has that query in its project's activity", () => {
      expect(seen.activity).toMatchObject({ kind: 'query', query: 'better words' });
    });

    test('is in a store that doctor finds healthy', async () => {
      expect((await memory.json(['doctor'])).ok).toBe(true);
    });
  });

  test('an option in the middle of a text is text', async () => {
    const memory = inNewProject();
    const text = 'Run pip install --user x, tsc --project y and npm test -- --watch daily';
    const added = await memory.json(['add', '--type', 'tip', ...text.split(' '), '--tags', 'a']);
    expect(added).toMatchObject({ text, type: 'tip', tags: ['a'], project: memory.env.MEMORY_PROJECT });
    expect((await memory.json(['edit', added.id, '--tags', 'b', 'Use', '--json', 'there'])).text).toBe(
      'Use --json there',
    );
    expect((await memory(['add', '--', '--force', 'is', 'banned'])).stdout).toContain('Added');
  });

  test('refuses to approve or edit a proposal that has changed since it was last shown', async () => {
    const memory = inNewProject();
    const project = api.project(memory.env.MEMORY_PROJECT);
    const adding = (text) => ({ type: 'add', memory: { text } });
    const { id } = await project.post('/proposals', { action: adding('As filed'), reason: 'Because' });
    const editor = (await api.issue({ person: 'editor', globalRole: 'writer' })).project(project.slug);
    for (const text of ['First edit', 'Second edit']) {
      await editor.patch(`/proposals/${id}`, { action: adding(text) });
      for (const command of [
        ['approve', id],
        ['edit', id, '--tags', 'a'],
      ])
        expect((await memory(['proposals', ...command])).stderr).toContain('was edited by editor');
      expect((await memory(['proposals', 'show', id])).stdout).toMatch(new RegExp(`${text}[^]*edited by editor`));
    }
    expect((await memory(['proposals', 'approve', id])).stdout).toBe(`${id} is now approved.\n`);
  });

  describe('a proposal about two memories that conflict', () => {
    const seen = {};
    let memory, keep, id;

    beforeAll(async () => {
      memory = inNewProject();
      await memory.json(['add', 'Run vacuum on replicas']);
      ({ id: keep } = await memory.json(['add', 'Never run vacuum on replicas']));
      await memory.json(['status', '--wait']);
      [{ id }] = (await memory.json(['proposals'])).proposals;
      seen.typeAfterEdit = (await memory.json(['proposals', 'edit', id, '--keep', keep])).type;
      seen.approval = (await memory(['proposals', 'approve', '--all'])).stdout;
    });

    test('becomes a deprecation with edit --keep', () => {
      expect(seen.typeAfterEdit).toBe('deprecate');
    });

    test('is applied by approve --all', async () => {
      expect(seen.approval).toBe(`${id} is now approved.\n`);
      expect((await memory.json(['list'])).memories).toMatchObject([{ id: keep }]);
    });

    test('cannot be rejected once it is approved', async () => {
      expect((await memory(['proposals', 'reject', id])).code).toBe(5);
    });
  });

  test('finds a note in the user model from any project', async () => {
    const { token } = (await api.issue({ person: uniqueName(), globalRole: 'writer' })).issued;
    const memory = cliFor({ ...server, token });
    const { id } = await memory.json(['add', '--user', 'I like short commit subjects']);
    expect((await memory.json(['search', 'commit subjects', '--project', uniqueName()])).results).toMatchObject([
      { id, project: '@me' },
    ]);
    expect((await memory.json(['show', id])).project).toBe('@me');
  });

  test('reports each kind of failure by its exit code and a message, with no stack trace', async () => {
    const memory = inNewProject();
    const { id } = await memory.json(['add', 'x']);
    const reader = (await memory(['token', 'create', 'ci', '--role', 'reader'])).stdout.trim();
    for (const [code, problem, args, env] of [
      [2, 'invalid_input', ['search', '--limit', 'many', 'x']],
      [2, 'invalid_input', ['add', '--tag', 'a', 'text']],
      [2, 'invalid_input', ['add', '--file', 'missing.ts', 'text']],
      [2, 'invalid_input', ['purge']],
      [2, 'invalid_input', ['list', '--project', '../x']],
      [2, 'invalid_input', ['projects', 'delete', 'x']],
      [3, 'not_found', ['show', 'm_none']],
      [3, 'not_found', ['import', 'missing.json']],
      [4, 'unauthenticated', ['list'], { MEMORY_TOKEN: 'wrong' }],
      [4, 'forbidden', ['add', 'y'], { MEMORY_TOKEN: reader }],
      [5, 'version_conflict', ['edit', id, 'y', '--expected-version', '7']],
      [6, 'unavailable', ['list'], { MEMORY_URL: `http://127.0.0.1:${await freePort()}` }],
    ]) {
      const result = await memory([...args, '--json'], { env });
      expect({ args, code: result.code, problem: JSON.parse(result.stdout).error.code }).toEqual({
        args,
        code,
        problem,
      });
      expect(result.stderr).toMatch(/^error: \S/);
      expect(result.stderr).not.toMatch(/^\s+at /m);
    }
  });

  test('stored text cannot drive the terminal', async () => {
    const memory = inNewProject();
    const { id } = await memory.json(['add', '--tags', 'red\x1b[31m', 'Trap \x1b]0;title\x07 \x9b2J here']);
    for (const args of [
      ['show', id],
      ['history', id],
      ['list'],
      ['stats'],
      ['search', 'trap'],
      ['search', 'trap', '--raw'],
      ['compress', 'trap'],
      ['query', 'trap'],
    ]) {
      const { stdout } = await memory(args);
      expect(stdout).toContain('\ufffd');
      expect(stdout).not.toMatch(/[^\P{Cc}\n\t]/u);
    }
  });

  describe('login', () => {
    const seen = {};
    let home;

    beforeAll(async () => {
      home = scratchFolder('home');
      const memory = cliWith({ MEMORY_HOME: home });
      seen.wrongTokenCode = (await memory(['login', server.url], { input: 'wrong' })).code;
      seen.savedUrl = (await memory.json(['login', `${server.url}/`], { input: `${server.token}\r\n` })).url;
      seen.usedUrl = (await memory.json(['status'])).server.url;
      seen.mode = statSync(join(home, 'login.json')).mode & 0o777;
      seen.otherServer = (await memory(['list'], { env: { MEMORY_URL: shared.modelEndpoint } })).stderr;
      await memory.json(['logout']);
    });

    test('refuses a wrong token', () => {
      expect(seen.wrongTokenCode).toBe(4);
    });

    test('saves the server for later commands', () => {
      expect(seen.savedUrl).toBe(server.url);
      expect(seen.usedUrl).toBe(server.url);
    });

    test('writes a file that only its owner can read', () => {
      expect(seen.mode).toBe(0o600);
    });

    test('does not let the token go to another server', () => {
      expect(seen.otherServer).toContain('There is no token for');
    });

    test('is undone by logout', () => {
      expect(readdirSync(home)).toEqual(['.gitignore']);
    });
  });

  describe('the project of a checkout with a remote', () => {
    const seen = {};
    let name, https, memory, added, counts;

    beforeAll(async () => {
      name = uniqueName('web');
      const ssh = await createRepository({
        name: 'one',
        remote: `git@GitHub.com:Acme/${name}.git`,
        files: { 'src/a.ts': 'one\ntwo\n' },
      });
      https = await createRepository({ name: 'two', remote: `https://user:pw@github.com/acme/${name}/` });
      const namesake = await createRepository({ name: 'one', remote: `https://github.com/other/${name}` });
      const worktree = join(scratchFolder(), 'elsewhere');
      await git(ssh, 'worktree', 'add', '-q', worktree);
      memory = cliFor(server);

      added = await memory.json(['add', '--file', 'a.ts:1-2', 'Acme builds with turbo'], { cwd: join(ssh, 'src') });
      counts = [];
      for (const cwd of [ssh, https, worktree]) counts.push((await memory.json(['list'], { cwd })).memories.length);
      seen.ofNamesake = (await memory.json(['list'], { cwd: namesake })).memories;
      seen.namesakeProject = (await memory.json(['add', 'Other builds with make'], { cwd: namesake })).project;

      await memory.json(['projects', 'rename', name, `${name}-renamed`]);
    });

    test('is named after the remote', () => {
      expect(added).toMatchObject({
        project: name,
        sources: [{ path: 'src/a.ts', startLine: 1, endLine: 2, repository: `github.com/acme/${name}` }],
      });
    });

    test('is shared by every clone and worktree of that remote', () => {
      expect(counts).toEqual([1, 1, 1]);
    });

    test('is not shared by a folder of the same name with another remote', () => {
      expect(seen.ofNamesake).toEqual([]);
      expect(seen.namesakeProject).toBe(`other-${name}`);
    });

    test('is still found after a rename', async () => {
      expect((await memory.json(['status'], { cwd: https })).project).toBe(`${name}-renamed`);
    });

    test('does not apply outside the checkout', async () => {
      expect((await memory.json(['status'])).project).toBe('default');
    });
  });

  describe('the project of a checkout without a remote', () => {
    const seen = {};
    let name, first, second, memory;

    beforeAll(async () => {
      name = uniqueName('local');
      [first, second] = [await createRepository({ name }), await createRepository({ name })];
      const worktree = join(scratchFolder(), 'elsewhere');
      await git(first, 'worktree', 'add', '-q', worktree);
      mkdirSync(join(worktree, 'deep'));
      memory = cliFor(server);
      seen.name = (await memory.json(['add', 'x'], { cwd: join(worktree, 'deep') })).project;
      seen.inMainWorktree = (await memory.json(['list'], { cwd: first })).memories;
      seen.beforeLink = (await memory.json(['list'], { cwd: second })).memories;
      await memory.json(['projects', 'link', name], { cwd: second });
    });

    test('is that of its main worktree', () => {
      expect(seen.name).toBe(name);
      expect(seen.inMainWorktree).toHaveLength(1);
    });

    test('is shared by a folder of the same name only once that is linked', async () => {
      expect(seen.beforeLink).toEqual([]);
      expect((await memory.json(['list'], { cwd: second })).memories).toHaveLength(1);
    });
  });
});
