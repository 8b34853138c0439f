import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, isAlive } from '../support/processes.js';
import { commonSuite, firstSent, KNOWN, PROMPT } from '../support/real-agents/common-suite.js';
import { newMachine } from '../support/real-agents/machine.js';
import { createRepository } from '../support/shell.js';

describe('Codex', () => commonSuite('codex'));
describe('Gemini CLI', () => commonSuite('gemini'));
describe('opencode', () => commonSuite('opencode'));

describe("the README's path, with Claude Code and an empty home", () => {
  let machine, root, memory;
  const serverPid = () => JSON.parse(readFileSync(join(machine.env.HOME, '.team-memory/server.json'))).pid;
  beforeAll(async () => {
    machine = await newMachine(undefined, {
      MEMORY_PORT: '0',
      MEMORY_MODEL_CACHE: process.env.MEMORY_MODEL_CACHE ?? join(process.env.HOME, '.cache/team-memory/models'),
    });
    root = await createRepository({ files: { 'invoice.js': 'export const total = (lines) => sum(lines);\n' } });
    memory = machine.memoryIn(root);
    await memory.json(['setup', 'claude']);
  }, 300_000);
  afterAll(() => memory(['down']));

  test('tells one session what an earlier one settled', async () => {
    const ruling =
      'Round each invoice line half to even before the total is summed, since the tax office checks every line';
    await machine.run('claude', root, ruling, ({ read, edit }) => [
      read('invoice.js'),
      edit('invoice.js', 'sum(lines)', 'sum(lines.map(round))'),
    ]);
    await memory.json(['status', '--wait']);
    const model = await machine.run('claude', root, 'Add a discount line', ({ read }) => [read('invoice.js')]);
    expect(model.sent[1]).toContain(ruling);
  });

  test('starts a server that has died, in time to answer the first prompt', async () => {
    await memory.json(['add', KNOWN.atPrompt, '--occurred-at', '2020-01-01']);
    await memory.json(['status', '--wait']);
    const pid = serverPid();
    process.kill(pid, 'SIGKILL');
    await eventually(async () => !(await isAlive(pid)));
    const model = await machine.run('claude', root, PROMPT, undefined, { more: ['--strict-mcp-config'] });
    expect(firstSent(model, KNOWN.atPrompt)).toBe(0);
  });

  test('after `memory down`, tells what was missed once something else has started the server', async () => {
    await memory.json(['down']);
    const script = ({ shell }) => [async () => (await memory.json(['status', '--wait']), shell('true'))];
    const model = await machine.run('claude', root, PROMPT, script, { more: ['--strict-mcp-config'] });
    expect(firstSent(model, 'The memory_search tool finds them')).toBe(1);
    expect(firstSent(model, KNOWN.atPrompt)).toBe(1);
  });
});
