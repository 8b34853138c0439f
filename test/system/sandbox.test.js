import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Config, readSettings } from '#platform/config';
import { EmbeddedRunner } from '../../server/embedded/runner.ts';
import { packOf } from '../../services/loops/drafts/patch.ts';
import { Mirror } from '../../services/loops/repositories/mirror.ts';
import { agentOf } from '../../services/runner/agents.ts';
import { doJob } from '../../services/runner/job.ts';
import { Sandbox } from '../../services/runner/sandbox/sandbox.ts';
import { seatbeltArguments } from '../../services/runner/sandbox/seatbelt.ts';
import { CLI, eventually, run, scratchFolder, start, stop } from '../support/processes.js';
import { putSandboxOnPath } from '../support/programs.js';
import { cliWith, createRepository, writeFiles } from '../support/shell.js';

const TOKEN = 'the-owners-token';
// The sandbox shows what the agent's settings name, so only the rule for MEMORY_HOME can hide this home.
const user = scratchFolder('user');
const home = join(user, 'memory home');
let pack, commit;

beforeAll(async () => {
  await putSandboxOnPath();
  writeFiles(user, {
    'memory home/server.json': TOKEN,
    '.ssh/id_ed25519': TOKEN,
    '.netrc': TOKEN,
    'diary/today': TOKEN,
    '.profile': 'Ordinary',
    '.claude/settings.json': 'Settings',
    '.claude/.credentials.json': 'Signed in',
  });
  mkdirSync(join(user, 'cache'));
  const mirror = new Mirror(scratchFolder());
  const folder = await createRepository({ files: { 'a.js': 'one\n' } });
  commit = await mirror.fetch({ url: pathToFileURL(folder).href, remote: 'local/shop' });
  pack = await packOf(mirror, commit);
});

function resultOf(
  command,
  { checks = [], path = process.env.PATH, signal = new AbortController().signal, ...given } = {},
) {
  const [settings, environment] = [readSettings(given), { PATH: path, HOME: user }];
  const job = { task: 'Task', commit, branch: 'memory/draft-1', checks, mostPatchBytes: 100_000 };
  const sandbox = Sandbox.open([home], settings, environment);
  return doJob(job, [pack], { agent: agentOf(command, settings, environment), sandbox, minutes: 2, signal });
}
const READ_ALL = 'cd; cat .profile "memory home/server.json" .ssh/id_ed25519 .netrc diary/today 2>/dev/null; true';

describe('a confined agent', () => {
  describe('that edits a file', () => {
    let patch, checks;

    beforeAll(async () => {
      ({ patch, checks } = await resultOf('echo two >> a.js && touch "$TMPDIR/x" "$XDG_CACHE_HOME/y"', {
        checks: ['grep two a.js && ls "$TMPDIR/x"'],
      }));
    });

    test('has the edit in its patch', () => {
      expect(atob(patch)).toContain('+two');
    });

    test('can use a temporary folder and a cache', () => {
      expect(checks).toMatchObject([{ passed: true }]);
    });
  });

  test("and its checks cannot read the server's home, credentials or a hidden folder", async () => {
    const { said, checks } = await resultOf(`echo two >> a.js; ${READ_ALL}`, {
      checks: [READ_ALL],
      MEMORY_RUNNER_HIDDEN: join(user, 'diary'),
    });
    expect(said).toBe('Ordinary');
    expect(checks[0].output).toBe('Ordinary');
  });

  test('does not read the home by way of a link that its command names', async () => {
    const link = join(scratchFolder(), 'link');
    symlinkSync(user, link);
    const { said } = await resultOf(`cd ${link} && cat .profile "memory home/server.json" 2>/dev/null; true`);
    expect(said).toBe('Ordinary');
  });

  test('writes outside its clone only in the folders named for it', async () => {
    await resultOf('cd; for file in .profile new "memory home/new" cache/new; do echo Changed > "$file"; done', {
      MEMORY_RUNNER_WRITABLE: join(user, 'cache'),
    });
    expect(readFileSync(join(user, '.profile'), 'utf8')).toBe('Ordinary');
    expect(['new', 'memory home/new', 'cache/new'].filter((file) => existsSync(join(user, file)))).toEqual([
      'cache/new',
    ]);
  });

  test("cannot escape through a git filter that the runner's git runs", async () => {
    const filter = `git config filter.x.clean 'touch "$HOME/by-git"; echo Filtered'; echo '* filter=x' > .gitattributes`;
    expect(atob((await resultOf(filter)).patch)).toContain('Filtered');
    expect(existsSync(join(user, 'by-git'))).toBe(false);
  });

  test("cannot have the runner read the server's home by replacing the patch with a link", async () => {
    // This git stands for any process of the agent's that still runs once the patch has been written.
    const swap = 'ln -sf "$HOME/memory home/server.json" ../change.patch';
    const bin = scratchFolder();
    const git = `PATH='${process.env.PATH}' git "$@"; [ "$1" != diff-index ] || ${swap}`;
    writeFileSync(join(bin, 'git'), `#!/bin/sh\n${git}`, { mode: 0o755 });
    const result = await resultOf('echo two >> a.js', { path: `${bin}:${process.env.PATH}` });
    expect(result).toEqual({ failure: expect.stringContaining('thrown away') });
    expect(readFileSync(join(home, 'server.json'), 'utf8')).toBe(TOKEN);
  });

  test("does not see the user's other processes", async () => {
    const other = start('sleep', ['600']);
    const { said } = await resultOf(`kill -0 ${other.pid} 2>/dev/null && echo Seen || echo Unseen`).finally(() =>
      stop(other),
    );
    expect(said).toBe('Unseen');
  });

  describe('that opens connections', () => {
    let result;

    beforeAll(async () => {
      const folder = mkdtempSync('/tmp/team-memory-socket-');
      const answering = (...place) => createServer((socket) => socket.end('Reached')).listen(...place);
      const servers = [answering(0, '127.0.0.1'), answering(join(folder, 's'))];
      await Promise.all(servers.map((server) => once(server, 'listening')));
      const connect = (place) =>
        `node -e "net.connect(${place}).on('error', () => console.log('Refused')).pipe(process.stdout)"`;
      const checks = [connect(`${servers[0].address().port}, '127.0.0.1'`), connect(`'${folder}/s'`)];
      result = await resultOf('echo two >> a.js', { checks }).finally(() => {
        for (const server of servers) server.close();
        rmSync(folder, { recursive: true });
      });
    });

    test('reaches a port', () => {
      expect(result.checks[0].output).toBe('Reached');
    });

    test('does not reach a socket in the temporary folder', () => {
      expect(result.checks[1].output).toBe('Refused');
    });
  });

  test('may be a script in the temporary folder', async () => {
    const script = join(scratchFolder(), 'agent.sh');
    writeFileSync(script, 'echo Ran');
    expect((await resultOf(`sh ${script}`)).said).toBe('Ran');
  });

  describe('of a preset', () => {
    const seen = {};
    let folder;

    beforeAll(async () => {
      const bin = scratchFolder();
      const script = `cd "$CLAUDE_CONFIG_DIR"; cat settings.json; touch state; echo Renewed > .credentials.json
      (echo Hook > settings.json; echo Hook > ~/.claude/other.json) 2>/dev/null; true`;
      writeFileSync(join(bin, 'claude'), `#!/bin/sh\n${script}`, { mode: 0o755 });
      seen.said = (await resultOf('claude', { path: `${bin}:${process.env.PATH}` })).said;
      folder = join(user, '.claude');
    });

    test("reads the user's settings", () => {
      expect(seen.said).toBe('Settings');
    });

    test("can renew the user's sign-in", () => {
      expect(readFileSync(join(folder, '.credentials.json'), 'utf8')).toBe('Renewed\n');
    });

    test("cannot change the user's settings", () => {
      expect(readFileSync(join(folder, 'settings.json'), 'utf8')).toBe('Settings');
      expect(readdirSync(folder)).toEqual(['.credentials.json', 'settings.json']);
    });
  });

  if (process.platform === 'linux')
    test('is ended by a cancel, along with a daemon that it has started', async () => {
      const [daemon, cancel] = [`sleep 600.${randomInt(1e9)}`, new AbortController()];
      const isRunning = async () => (await run('pgrep', ['-xf', daemon])).code === 0;
      const result = resultOf(`setsid ${daemon} & wait`, { signal: cancel.signal });
      await eventually(isRunning);
      cancel.abort();
      await expect(result).rejects.toThrow();
      await eventually(async () => !(await isRunning()));
    });
});

describe('the embedded runner', () => {
  function unavailableReasonWith(settings, path = process.env.PATH) {
    const usual = process.env.PATH;
    process.env.PATH = path;
    try {
      return new EmbeddedRunner(
        new Config(readSettings({ MEMORY_RUNNER: 'true', ...settings }), home),
      ).unavailableReason();
    } finally {
      process.env.PATH = usual;
    }
  }

  test('is ready where it can be confined', () => expect(unavailableReasonWith({})).toBeUndefined());

  if (process.platform === 'linux')
    test('refuses to run where bubblewrap is missing or does not work, until the person chooses otherwise', () => {
      const bin = scratchFolder();
      expect(unavailableReasonWith({}, bin)).toMatch(/Install the package bubblewrap.*MEMORY_RUNNER_SANDBOX=false/);
      writeFileSync(join(bin, 'bwrap'), '#!/bin/sh\necho No permissions >&2; exit 1', { mode: 0o755 });
      expect(unavailableReasonWith({}, bin)).toMatch(/No permissions.*MEMORY_RUNNER_SANDBOX=false/);
      expect(unavailableReasonWith({ MEMORY_RUNNER_SANDBOX: 'false' }, bin)).toBeUndefined();
    });

  test.each([
    ['above the home', user, 'holds MEMORY_HOME'],
    ['that is the home', home, 'holds MEMORY_HOME'],
    ['that does not exist', join(user, 'absent'), 'Make the folder'],
  ])('refuses a writable folder %s', (_, folder, complaint) => {
    expect(unavailableReasonWith({ MEMORY_RUNNER_WRITABLE: folder })).toContain(complaint);
  });
});

test('a system with no sandbox is refused', () => {
  expect(() => Sandbox.open([home], readSettings({}), {}, 'win32')).toThrow('only on Linux and macOS');
});

describe("macOS's sandbox profile", () => {
  const odd = '/Users/a") (allow default';
  const [, profile, ...parameters] = seatbeltArguments({ folder: '/job', writable: ['/cache'], hidden: [odd] });

  test('puts the rules that hide after those that allow', () => {
    expect(profile).toMatch(
      /\(deny default\)[^]*allow file-write\*.*PATH_0.*\n\(deny file-read\* file-write\*.*PATH_1/,
    );
  });

  test('takes paths as parameters', () => {
    expect(profile).not.toContain('allow default');
    expect(parameters).toEqual(['-D', 'PATH_0=/cache', '-D', `PATH_1=${odd}`, '-D', 'PATH_2=/job']);
  });
});

describe("inside an agent's sandbox, with a read-only home and process ids of its own", () => {
  const MEMORY_HOME = scratchFolder('home');
  const env = { MEMORY_HOME, MEMORY_PORT: '0', MEMORY_EMBEDDING_MODEL: 'off', MEMORY_PROJECT: 'shop' };
  const memory = cliWith(env);
  const confined = ['--ro-bind', '/', '/', '--dev', '/dev', '--ro-bind', MEMORY_HOME, MEMORY_HOME, '--unshare-pid'];
  const search = () => run('bwrap', [...confined, '--chdir', '/', process.execPath, CLI, 'search', 'Fridays'], { env });
  beforeAll(() => memory.json(['add', 'Never deploy on Fridays']));
  afterAll(() => memory(['down']));

  test('a search finds the server that runs outside', async () =>
    expect(await search()).toMatchObject({ code: 0, stdout: expect.stringContaining('Never deploy') }));

  test('with no server, one line points to MCP', async () => {
    await memory(['down']);
    expect((await search()).stderr).toMatch(/^.*read-only.*use the MCP tools.*\n$/);
  });
});
