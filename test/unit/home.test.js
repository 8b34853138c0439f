import { mkdirSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, relative } from 'node:path';
import { readClusterSettings, readSettings } from '#platform/config';
import { tryToLock } from '../../cli/connection/home-lock.ts';
import { homeFolder, writeHomeFile } from '../../cli/connection/home.ts';
import { SessionState } from '../../cli/hook/session-state.ts';
import { transcriptFolders } from '../../cli/watcher/discovery.ts';
import { lockHome } from '../../server/embedded/lock.ts';
import { environmentOf, savedSecret, settingsWarnings } from '../../server/home.ts';
import { modelFilesOf } from '../../services/memory/embedding/model-files.ts';
import { scratchFolder } from '../support/processes.js';
import { createRepository, git, writeFiles } from '../support/shell.js';

const [environment, folder] = [{ ...process.env }, process.cwd()];
afterEach(() => {
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, environment);
  process.chdir(folder);
});

describe('a path that no shell has expanded', () => {
  test.each(['~/mem', ' ~/mem', '$HOME/mem', '${HOME}/mem'])('MEMORY_HOME=%j is under the home folder', (given) => {
    process.env.MEMORY_HOME = given;
    expect(homeFolder()).toBe(join(homedir(), 'mem'));
  });

  test.each(['~ann/mem', '$NO_SUCH_NAME/mem', '%NO_SUCH_NAME%/mem'])('MEMORY_HOME=%j is refused', (given) => {
    process.env.MEMORY_HOME = given;
    expect(homeFolder).toThrow(/^MEMORY_HOME begins with .* Give the whole path/);
  });

  describe('in another setting', () => {
    test('is expanded', () => {
      Object.assign(process.env, { CLAUDE_CONFIG_DIR: '~/c', CODEX_HOME: '~/x' });
      const stores = { DATABASE_URL: 'postgres://db/a', NATS_URL: 'nats://bus', TEMPORAL_TLS_KEY_FILE: '~/key.pem' };
      const paths = [
        ...transcriptFolders()
          .filter((folder) => !/gemini|opencode/.test(folder))
          .sort(),
        readSettings({ MEMORY_MODEL_CACHE: '~/models' }).MEMORY_MODEL_CACHE,
        readClusterSettings(stores).TEMPORAL_TLS_KEY_FILE,
      ];
      expect(paths.map((path) => relative(homedir(), path))).toEqual(['c/projects', 'x/sessions', 'models', 'key.pem']);
    });

    test("is expanded in the name of a model's folder", () => {
      expect(() => modelFilesOf('~/no-model', undefined, {})).toThrow(`there is no ${join(homedir(), 'no-model')}`);
    });

    test("is refused if it names another user's home", () => {
      expect(() => readSettings({ MEMORY_MODEL_CACHE: '~ann' })).toThrow('MEMORY_MODEL_CACHE: it begins with ~ann');
    });
  });

  test('does not hide the store that an earlier release made under a folder named ~', () => {
    process.chdir(scratchFolder());
    mkdirSync('~/no-such-home/data', { recursive: true });
    process.env.MEMORY_HOME = '~/no-such-home';
    expect(homeFolder).toThrow(`its store is in ${join(process.cwd(), '~/no-such-home')}`);
  });
});

describe('a home inside a repository', () => {
  const untracked = async (repository) => (await git(repository, 'status', '--porcelain', '-uall')).stdout;

  test.each([
    ['the server', (home) => lockHome(home)()],
    ['a saved secret', (home) => savedSecret(home, 'admin-token')],
    ['a login', () => writeHomeFile('login.json', { token: 'secret' })],
    ['a hook', () => new SessionState('session').set('key', 'value')],
    ['a watcher', () => tryToLock('watcher.lock')()],
  ])('is ignored by git when %s makes it', async (_, make) => {
    const repository = await createRepository();
    make((process.env.MEMORY_HOME = join(repository, 'mem')));
    expect(await untracked(repository)).toBe('');
  });

  test('is ignored by git when an earlier release made it', async () => {
    const repository = await createRepository();
    writeFiles(repository, { 'mem/admin-token': 'secret', 'mem/data/PG_VERSION': '19' });
    lockHome(join(repository, 'mem'))();
    expect(await untracked(repository)).toBe('');
  });

  test("hides none of the user's own files in the same folder", async () => {
    const repository = await createRepository({ files: { '.gitignore': 'built' } });
    writeFiles(repository, { 'mine.md': 'Mine', built: '' });
    savedSecret(repository, 'admin-token');
    expect(await untracked(repository)).toBe(' M .gitignore\n?? mine.md\n');
  });
});

describe('settings.env', () => {
  function homeWith(content) {
    const home = scratchFolder('home');
    writeFiles(home, { 'settings.env': content });
    return home;
  }

  test.each([
    ['a line of spaces', 'A=1\n   \nMEMORY_PORT=1234\n'],
    ['an indented comment', "A=1\n  # it's a comment\nMEMORY_PORT=1234"],
    ['an empty value', 'A=\nMEMORY_PORT=1234\n'],
    ['a value of several lines', 'A=\'{\n  MEMORY_PORT=1\n}\' # JSON\n\texport MEMORY_PORT = "1234"\n'],
    ["Windows' line ends", '\ufeff# Mine\r\n\t\r\nMEMORY_PORT=1234 # ours\r\n'],
  ])('loses no setting after %s', (_, content) => {
    const home = homeWith(content);
    expect(environmentOf(home).MEMORY_PORT).toBe('1234');
    expect(settingsWarnings(home)).toEqual([]);
  });

  test('keeps what is inside quotes', () => {
    expect(environmentOf(homeWith(`A="query: "\nB='{\n"a": "#1"}'\nC=a=b c\nD="x\\ny"`))).toMatchObject({
      A: 'query: ',
      B: '{\n"a": "#1"}',
      C: 'a=b c',
      D: 'x\ny',
    });
  });

  describe('with lines that cannot be read', () => {
    const read = () => environmentOf(homeWith('A="1\n2"\nMEMORY_PORT: 1234\nsk-hidden\nB=\'open\nC=1\n'));

    test('names each line', () => {
      expect(read).toThrow('Cannot read line 3, line 4, line 5 of');
    });

    test('quotes none', () => {
      expect(read).not.toThrow('hidden');
    });
  });

  test('is refused in UTF-16', () => {
    expect(() => environmentOf(homeWith(Buffer.from('\ufeffMEMORY_PORT=1', 'utf16le')))).toThrow('Save it as UTF-8');
  });

  test('warns of each line that will not do what it seems to', () => {
    const home = homeWith('OTHER=1\nMEMORY_PROT=1\nmemory_port=1\nMEMORY_PROJECT=shop\nMEMORY_LLM_API_KEY=ab#cd');
    expect(settingsWarnings(home)).toEqual(
      [
        'line 2: MEMORY_PROT is not a setting',
        'line 3: memory_port is not a setting',
        'line 4: MEMORY_PROJECT has no effect',
        'line 5: the value of MEMORY_LLM_API_KEY ends',
      ].map((words) => expect.stringContaining(words)),
    );
  });
});
