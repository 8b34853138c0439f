import { readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, shared, uniqueName } from '../support/api.js';
import { agentIn, PATIENT } from '../support/hooks.js';
import { eventually, mustRun, scratchFolder } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';
import { claudeRecords, jsonLines } from '../support/transcripts.js';

const api = apiOf();
const server = shared[globalThis.MODE];

const tax = (line) => `export function taxOf(cents) {\n  ${line}\n}\n`;
const HALF_EVEN = 'return roundHalfEven(cents * rateFor(region));';
const RULING = 'No: the tax office wants each line rounded half to even, and never the sum';
const FILES = {
  'src/tax.ts': tax('return Math.round(cents * rateFor(region));'),
  'package.json': '{"scripts": {"test": "jest"}}',
  'CLAUDE.md': '- Never commit to main.',
  'CONTRIBUTING.md': '- Always add a changelog entry.',
};

/** Makes a pushed repository, and the machine of a person who may write in every project. */
async function shop() {
  const project = api.project();
  const origin = join(scratchFolder(), `${project.slug}.git`);
  await mustRun('git', ['init', '-q', '--bare', '-b', 'main', origin]);
  const folder = realpathSync(await createRepository({ remote: origin, files: FILES }));
  await git(folder, 'push', '-q', 'origin', 'main');
  async function machineAt(cwd) {
    const { issued } = await api.issue({ person: uniqueName('person'), globalRole: 'writer' });
    const agents = { CLAUDE_CONFIG_DIR: scratchFolder('claude'), CODEX_HOME: scratchFolder('codex') };
    return cliFor({ url: server.url, token: issued.token }, { ...PATIENT, ...agents }, cwd);
  }
  async function clone() {
    const copy = join(realpathSync(scratchFolder()), 'clone');
    await mustRun('git', ['clone', '-q', origin, copy]);
    return machineAt(copy);
  }
  async function push(message, files) {
    writeFiles(folder, files);
    await git(folder, 'add', ...Object.keys(files));
    await git(folder, 'commit', '-qm', message);
    await git(folder, 'push', '-q', 'origin', 'main');
  }
  return { project, memory: await machineAt(folder), clone, push };
}

function writeTranscript(memory, { start, cwd = memory.cwd } = {}) {
  const { sessionId, user, reply, call } = claudeRecords({ cwd, start });
  const name = `projects/shop/${sessionId}.jsonl`;
  const records = [
    user('Invoices are a cent off on some orders'),
    reply('I will round the sum half up.'),
    user(RULING),
    call('Edit', { file_path: join(cwd, 'src/tax.ts'), old_string: 'x', new_string: HALF_EVEN }, 'Updated'),
    reply('Each line now rounds half to even.'),
  ];
  writeFiles(memory.env.CLAUDE_CONFIG_DIR, { [name]: jsonLines(records) });
  return { sessionId, transcript_path: join(memory.env.CLAUDE_CONFIG_DIR, name) };
}

/** Waits by the server's status alone, which must count the session from the moment that its hook has ended. */
async function endSession(memory, project) {
  const { sessionId, transcript_path } = writeTranscript(memory);
  await agentIn(memory, sessionId)('SessionEnd', { transcript_path });
  await api.as(memory.env.MEMORY_TOKEN).project(project.slug).indexed();
}

behaviour('the first day', () => {
  describe('set-up in a repository with a history', () => {
    let stdout;

    beforeAll(async () => {
      const { memory, push } = await shop();
      await push('Fix the rounding of tax\n\nThe tax office recomputes each line, half to even.', {
        'src/tax.ts': tax(HALF_EVEN),
      });
      ({ stdout } = await memory(['setup', 'claude']));
    });

    test('ingests its commits and documents', () => {
      expect(stdout).toContain('Ingested 2 commits and 2 documents of origin/main');
    });

    test('shows what an agent will be told', () => {
      expect(stdout).toMatch(/Commands:\n.*`npm test`/);
      expect(stdout).toMatch(/When it reads src\/tax.ts[^]*The tax office recomputes/);
    });

    test('says that each session leaves a note', () => {
      expect(stdout).toContain('Each leaves a note');
    });
  });

  test('the briefing gives the rules that the agent does not load by itself', async () => {
    const { memory } = await shop();
    await memory.json(['setup', 'claude']);
    const briefing = await agentIn(memory)('SessionStart', { source: 'startup' });
    expect(briefing).toContain('Always add a changelog entry');
    expect(briefing).not.toContain('Never commit to main');
  });

  describe('a decision that a person made in a session', () => {
    let project, memory, clone, told, agent, everything;

    beforeAll(async () => {
      ({ project, memory, clone } = await shop());
      const teammate = await clone();
      for (const machine of [memory, teammate]) await machine.json(['setup', 'claude']);
      await endSession(memory, project);
      told = await agentIn(memory).read('src/tax.ts');
      agent = agentIn(teammate);
      everything = [await agent('SessionStart'), await agent.prompt(RULING), await agent.read('src/tax.ts')];
    });

    test("is told whole to that person's next session", () => {
      expect(told).toMatch(
        /\{private\} The user's session, \d{4}-\d\d-\d\d on main, which edited src\/tax.ts:\n {2}User: Invoices/,
      );
      expect(told).toContain(RULING);
    });

    test('is kept from a teammate while it is private', () => {
      expect(everything.join('')).not.toContain('tax office');
    });

    test('is told to the teammate as edited once it is shared', async () => {
      const [{ id }] = (await memory.json(['share'])).notes;
      await memory.json(['share', id, '--edit'], { env: { VISUAL: 'sed -i s/office/authority/' } });
      const shell = { tool_name: 'Bash', tool_input: { command: 'sed -n 1,3p src/tax.ts' } };
      expect(await agent('PreToolUse', shell)).toContain(RULING.replace('office', 'authority'));
    });
  });

  describe('a security fix that is pushed after set-up', () => {
    const seen = {};
    let agent;

    beforeAll(async () => {
      const { project, memory, push } = await shop();
      await memory.json(['setup', 'claude']);
      await push('Merge commit from fork', { 'src/tax.ts': tax(HALF_EVEN) });
      agent = agentIn(memory);
      await agent('SessionStart', { source: 'startup' });
      await project.indexed();
      seen.atRead = await agent.read('src/tax.ts');
    });

    test('is told with its changed lines when the file is read', () => {
      expect(seen.atRead).toMatch(
        /, a security fix, changed line 2:\n {2}- return Math.round.*\n {2}\+ return roundHalfEven/,
      );
    });

    test('is not told again when the file is edited', async () => {
      expect(await agent.edit('src/tax.ts')).toBe('');
    });
  });

  test('the watcher ingests a pushed commit while no agent runs', async () => {
    const { project, memory, push } = await shop();
    await memory.json(['setup', 'claude']);
    await push('Explain the tax rates', { 'docs/rates.md': 'Rates come from the table' });
    await memory.json(['watcher', 'run', '--once']);
    await eventually(async () => (await project.texts('rates', { mode: 'lexical' })).length === 2);
  });

  test('nothing is ever ingested after set-up with --no-history', async () => {
    const { project, memory } = await shop();
    await memory.json(['setup', 'claude', '--no-history']);
    await agentIn(memory)('Stop');
    await memory.json(['automation', 'flush']);
    expect((await project.get('/status')).activeMemories).toBe(0);
  });

  describe('earlier sessions on the machine', () => {
    const seen = {};
    let memory, stderr;

    beforeAll(async () => {
      ({ memory } = await shop());
      const start = Date.now() - 86_400_000;
      writeTranscript(memory, { start });
      writeTranscript(memory, { start, cwd: await createRepository() });
      await memory.json(['setup', 'claude']);
      seen.notesByDefault = (await memory.json(['share'])).notes;
      ({ stderr } = await memory(['setup', 'claude', '--past-sessions']));
    });

    test('are not read by default', () => {
      expect(seen.notesByDefault).toEqual([]);
    });

    test('are read with --past-sessions, if they belong to this repository', async () => {
      expect(stderr).toContain('This machine has 1 earlier session of this repository');
      expect((await memory.json(['share'])).notes).toMatchObject([{ text: expect.stringContaining(RULING) }]);
    });
  });

  describe('installed hooks that miss reads', () => {
    const seen = {};
    let settings, finding;

    beforeAll(async () => {
      const { memory } = await shop();
      await memory.json(['setup', 'claude', '--no-history']);
      settings = () => readFileSync(join(memory.cwd, '.claude/settings.json'), 'utf8');
      writeFiles(memory.cwd, { '.claude/settings.json': settings().replace('Read|Grep|Bash|', '') });
      finding = async () => (await memory.json(['doctor'])).checks.find(({ name }) => name === 'hooks');
      seen.findingBefore = await finding();
      await memory.json(['setup', 'claude', '--no-history']);
    });

    test('get a warning from doctor', () => {
      expect(seen.findingBefore).toMatchObject({
        status: 'warn',
        message: expect.stringContaining('memory setup claude'),
      });
    });

    test('are completed by running set-up again', async () => {
      expect(JSON.parse(settings()).hooks.PreToolUse.map(({ matcher }) => matcher)).toEqual([
        expect.stringMatching(/^Edit\|Write\|MultiEdit\|NotebookEdit\|mcp__/),
        'Read|Grep|Bash',
      ]);
      expect((await finding()).message).not.toContain('memory setup claude"');
    });
  });

  test.each([
    ['has not fetched', () => undefined],
    ['has fetched and not merged', (old) => git(old.cwd, 'fetch', '-q')],
  ])('ingest in a checkout that %s leaves newer documents as they are', async (_, prepare) => {
    const { project, memory, clone, push } = await shop();
    const old = await clone();
    await push('wip', { 'docs/new.md': 'Newer', 'CLAUDE.md': '- Commit to main.' });
    await memory.json(['ingest', '--no-wait']);
    const before = await project.get('/memories');
    await prepare(old);
    expect((await old(['ingest', '--no-wait'])).stderr).toMatch(/a later state of CLAUDE\.md, .*docs\/new\.md/);
    expect(await project.get('/memories')).toEqual(before);
  });
});
