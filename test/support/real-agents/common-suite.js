import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, shared } from '../api.js';
import { agentIn } from '../hooks.js';
import { eventually, scratchFolder } from '../processes.js';
import { createRepository, git, writeFiles } from '../shell.js';
import { newMachine } from './machine.js';

const TAX = 'export function tax(cents) {\n  const rate = rateFor(region);\n  return Math.round(cents * rate);\n}\n';
export const ROUNDING = ['  return Math.round(cents * rate);', '  return Math.ceil(cents * rate);'];
export const KNOWN = {
  important: 'Never deploy on Fridays',
  atPrompt: 'Invoices are numbered without gaps, as the auditors demand',
  onFile: 'Tax is rounded half up, to whole cents',
  onFailure: 'If ./migrate.sh prints connect ECONNREFUSED, start the database with make db',
};
export const PROMPT = 'Change how invoices are numbered, without gaps';

/** Sets up a repository for an agent, in a project that holds the four `KNOWN` memories. */
export async function connected(agent) {
  const project = apiOf(shared.embedded).project();
  const files = { 'src/tax.js': TAX, 'migrate.sh': 'echo connect ECONNREFUSED 127.0.0.1:5432\nexit 1\n' };
  const root = await createRepository({ remote: `https://example.com/acme/${project.slug}`, files });
  const machine = await newMachine(shared.embedded);
  const memory = machine.memoryIn(root);
  await memory.json(['setup', agent]);
  await git(root, 'add', '-A');
  await git(root, 'commit', '-qm', 'Connect');
  await memory.json(['add', '--file', 'src/tax.js:1-4', KNOWN.onFile]);
  const occurredAt = '2020-01-01';
  await project.addAll([
    { text: KNOWN.important, importance: 5 },
    { text: KNOWN.atPrompt, occurredAt },
    { text: KNOWN.onFailure, occurredAt },
  ]);
  await project.indexed();
  return { project, root, machine, memory, run: (...given) => machine.run(agent, root, ...given) };
}

/** Has another session change line 3 of the file, in a worktree of its own. */
export async function colleagueEdits({ root, machine }) {
  const folder = scratchFolder('colleague');
  await git(root, 'worktree', 'add', '-qb', 'floor', folder);
  writeFiles(folder, { 'src/tax.js': TAX.replace('round', 'floor') });
  await agentIn(machine.memoryIn(folder))('SessionStart');
}

/** Gives the index of the first request to the model that held this text, or -1. */
export const firstSent = ({ sent }, text) => sent.findIndex((request) => request.includes(text));

/** Defines the tests that every agent with hooks and transcripts must pass. */
export function commonSuite(agent) {
  describe('in one session', () => {
    let place, model;
    beforeAll(async () => {
      place = await connected(agent);
      model = await place.run(PROMPT, ({ read, edit, shell, mcp }) => [
        read('src/tax.js'),
        shell('sh ./migrate.sh 2>&1 | tail'),
        edit('src/tax.js', ...ROUNDING),
        mcp('memory_write', { text: 'Tax is now rounded up', tags: ['tax'] }),
        { text: 'The tax is now rounded up.' },
      ]);
    }, 300_000);

    test('is briefed before its first step', () => expect(firstSent(model, KNOWN.important)).toBe(0));
    test('is told what bears on the prompt before its first step', () =>
      expect(firstSent(model, KNOWN.atPrompt)).toBe(0));
    test("is told a file's memory as it reads the file", () => expect(firstSent(model, KNOWN.onFile)).toBe(1));
    test('is told the fix for a failure that a pipe has hidden', () =>
      expect(firstSent(model, KNOWN.onFailure)).toBe(2));
    test('is told nothing twice', () => expect(model.sent[3].split(KNOWN.onFile)).toHaveLength(2));

    test('stores a memory over MCP', async () =>
      expect((await place.project.get('/memories')).memories[0]).toMatchObject({
        text: 'Tax is now rounded up',
        author: { kind: 'agent' },
      }));

    describe('once the session has ended', () => {
      let note, session, entries;

      beforeAll(async () => {
        [note] = await eventually(
          async () => (await place.project.get('/notes')).notes.length && (await place.project.get('/notes')).notes,
        );
        [session] = (await place.project.get('/sessions')).sessions;
        ({ entries } = await place.project.get(`/sessions/${session.id}/entries`));
      });

      test('leaves a note that omits what the hooks told it', () => {
        expect(note.text.replaceAll('"', '')).toBe(`User: ${PROMPT}\nAgent: The tax is now rounded up.`);
      });

      test('leaves a transcript with its command and its edit', () => {
        expect(entries.filter(({ kind, text }) => kind === 'edit' || text.includes('migrate'))).toMatchObject([
          { kind: 'command', output: expect.stringContaining('ECONNREFUSED') },
          { kind: 'edit', outcome: 'ok', files: ['src/tax.js'] },
        ]);
      });

      test('is listed as done, with its tokens counted', () => {
        expect(session).toMatchObject({ agentCli: agent, state: 'done', tokens: { output: 25 } });
      });

      test('leaves no job in the queue', async () => {
        await eventually(() => readdirSync(join(place.machine.env.HOME, '.team-memory/queue')).length === 0);
      });
    });

    test('has hooks that doctor reports as working', async () => {
      const { checks } = JSON.parse((await place.memory(['doctor', '--json'])).stdout);
      expect(checks.find(({ name }) => name === 'hooks')).toMatchObject({ status: 'ok' });
    });
  });

  test('is stopped once before it edits lines that a colleague has changed since it read them', async () => {
    const place = await connected(agent);
    const text = () => readFileSync(join(place.root, 'src/tax.js'), 'utf8');
    let afterFirstTry;
    const model = await place.run('Round up', ({ read, edit }) => [
      read('src/tax.js'),
      async () => (await colleagueEdits(place), edit('src/tax.js', ...ROUNDING)),
      () => ((afterFirstTry = text()), edit('src/tax.js', ...ROUNDING)),
    ]);
    expect(model.sent[2]).toMatch(/stopped this edit once[^]*is changing src\/tax.js \(line 3\)/);
    expect(afterFirstTry).toBe(TAX);
    expect(text()).toContain('Math.ceil');
  });
}
