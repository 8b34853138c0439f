import { existsSync, rmSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import { readSettings } from '#platform/config';
import { concernsOf } from '../../services/loops/drafts/judge.ts';
import { changesOf, commitPatch, packOf } from '../../services/loops/drafts/patch.ts';
import { Mirror } from '../../services/loops/repositories/mirror.ts';
import { agentOf } from '../../services/runner/agents.ts';
import { doJob } from '../../services/runner/job.ts';
import { scratchFolder } from '../support/processes.js';
import { createRepository, git } from '../support/shell.js';

let folder, mirror, base;
beforeAll(async () => {
  folder = await createRepository({ files: { 'a.js': 'one\n', 'old.js': 'two\n' } });
  await git(folder, 'checkout', '-qb', 'unmerged');
  await git(folder, 'commit', '-qm', 'Not on the default branch', '--allow-empty');
  mirror = new Mirror(scratchFolder());
  base = await mirror.fetch({ url: pathToFileURL(folder).href, remote: 'local/shop' });
});

async function resultOf(command, { minutes = 1, environment = {} } = {}) {
  const settings = readSettings({ MEMORY_RUNNER_PASS_ENV: 'AGENT_KEY' });
  const agent = agentOf(command, settings, { PATH: process.env.PATH, ...environment });
  const job = { task: 'Task', commit: base, branch: 'memory/draft-1', checks: [], mostPatchBytes: 100_000 };
  return doJob(job, [await packOf(mirror, base)], { agent, minutes, signal: new AbortController().signal });
}
const commitOf = (patch) => commitPatch(mirror, Buffer.from(patch), { base, message: 'Draft', at: '2025-01-01' });

test("a folder's mirror follows its default branch, whatever is checked out", async () => {
  expect(`${base}\n`).toBe((await git(folder, 'rev-parse', 'main')).stdout);
  expect(await mirror.defaultBranch()).toBe('main');
});

describe('the mirror of a folder', () => {
  const seen = {};
  let head;

  beforeAll(async () => {
    const [other, copy] = [scratchFolder(), new Mirror(scratchFolder())];
    const url = pathToFileURL(other).href;
    const fetch = () => copy.fetch({ url, remote: 'local/shop' });
    await git(other, 'init', '-q');
    seen.whileEmpty = await fetch();
    await git(other, 'fetch', '-q', '--depth=1', pathToFileURL(folder).href, 'unmerged');
    await git(other, 'checkout', '-q', 'FETCH_HEAD');
    head = await fetch();
    seen.detachedHead = (await git(other, 'rev-parse', 'HEAD')).stdout;
    const patch = '--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-one\n+1\n';
    const commit = await commitPatch(copy, Buffer.from(patch), { base: head, message: 'Draft', at: '2025-01-01' });
    await copy.pushNewBranch(url, undefined, { branch: 'memory/draft-1', commit });
    seen.afterPush = await fetch();
    rmSync(other, { recursive: true });
    seen.failure = await fetch().then(
      () => undefined,
      (error) => error,
    );
  });

  test('has no head while the folder is empty', () => {
    expect(seen.whileEmpty).toBe(null);
  });

  test('follows a shallow, detached head', () => {
    expect(`${head}\n`).toBe(seen.detachedHead);
  });

  test('does not follow a draft that was pushed there', () => {
    expect(seen.afterPush).toBe(head);
  });

  test('says that the folder is gone', () => {
    expect(seen.failure).toMatchObject({ code: 'not_found' });
  });
});

describe("an agent's patch", () => {
  let patch, commit;

  beforeAll(async () => {
    ({ patch } = await resultOf(
      `echo more >> a.js; rm old.js; ln -s /etc/passwd link; printf '\\0' > blob; echo 'DROP TABLE users' > b.js; echo x > userAuth.js`,
    ));
    commit = await commitOf(Buffer.from(patch, 'base64'));
  });

  test('gives the same commit each time', async () => {
    expect(await commitOf(Buffer.from(patch, 'base64'))).toBe(commit);
  });

  test('has its sensitive changes read from the commit', async () => {
    expect(
      concernsOf((await changesOf(mirror, commit, 100_000)).files).map(({ path, area }) => `${path} ${area}`),
    ).toEqual(['b.js deletion', 'blob unreadable', 'link unreadable', 'old.js deletion', 'userAuth.js auth']);
  });

  test('is refused if its diff is over the limit', async () => {
    await expect(changesOf(mirror, commit, 100)).rejects.toThrow('its diff is over');
  });
});

test.each(['.github/workflows/unit_test.yml', '.github/actions/docs/action.yml', 'AGENTS.md', '.claude/settings.json'])(
  'a change of %s is held',
  (path) => expect(concernsOf([{ path, mode: '100644', lines: ['+x'] }])).toMatchObject([{ area: 'infrastructure' }]),
);

test('a file whose name is not UTF-8 does not pass unread', async () => {
  const [before, after] = ['"a/caf\\351.sql"', '"b/caf\\351.sql"'];
  const patch = `diff --git ${before} ${after}\nnew file mode 100644\n--- /dev/null\n+++ ${after}\n@@ -0,0 +1 @@\n+DROP TABLE users\n`;
  await expect(changesOf(mirror, await commitOf(patch), 100_000)).rejects.toThrow('not UTF-8');
});

test.each(['../outside', '.git/hooks/pre-push'])('a patch that writes %s is thrown away', async (path) => {
  const patch = `diff --git a/${path} b/${path}\nnew file mode 100755\n--- /dev/null\n+++ b/${path}\n@@ -0,0 +1 @@\n+x\n`;
  await expect(commitOf(patch)).rejects.toThrow('thrown away');
  expect(existsSync(`${mirror.folder}/${path}`)).toBe(false);
});

describe('a push', () => {
  const push = (branch) => mirror.pushNewBranch(pathToFileURL(folder).href, undefined, { branch, commit });
  let commit;

  beforeAll(async () => {
    commit = await commitOf(Buffer.from((await resultOf('echo more >> a.js')).patch, 'base64'));
  });

  test('never moves a branch that exists', async () => {
    await expect(push('main')).rejects.toMatchObject({ code: 'forbidden' });
    expect((await git(folder, 'rev-parse', 'main')).stdout).toBe(`${base}\n`);
  });

  test('of a new branch may be repeated', async () => {
    await push('memory/draft-1');
    await push('memory/draft-1');
    expect((await git(folder, 'rev-parse', 'main', 'memory/draft-1')).stdout).toBe(`${base}\n${commit}\n`);
  });
});

describe('the agent', () => {
  const environment = { AGENT_KEY: 'a-key-of-its-own', OTHER: 'other' };

  test('is stopped when its time is up', async () => {
    expect((await resultOf('sleep 600', { minutes: 0.02 })).failure).toContain('ran out of time');
  });

  test('gets only the key that is passed to it, which is masked in what it says', async () => {
    expect((await resultOf('echo "$AGENT_KEY $OTHER."', { environment })).said).toBe('[secret] .');
  });

  test('fails if it writes its key into a file', async () => {
    expect((await resultOf('echo "$AGENT_KEY" > a.js', { environment })).failure).toContain("runner's own secrets");
  });
});

test("a daemon that keeps the agent's output open does not use up its time", async () => {
  const daemon = `child_process.spawn('sleep', ['60'], { detached: true, stdio: 'inherit' })`;
  const { said } = await resultOf(`node -p "const daemon = ${daemon}; daemon.unref(); daemon.pid"`, { minutes: 0.3 });
  expect(process.kill(Number(said))).toBe(true);
});
