// These tests are particular to Claude Code and Codex. The tests that all agents share are in common-suite.js.
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { agentIn } from '../support/hooks.js';
import { eventually, ROOT } from '../support/processes.js';
import { colleagueEdits, connected, firstSent, KNOWN, PROMPT, ROUNDING } from '../support/real-agents/common-suite.js';
import { patchOf } from '../support/real-agents/drivers.js';
import { createRepository } from '../support/shell.js';

describe('Claude Code, in a repository that was set up', () => {
  let place;
  beforeAll(async () => (place = await connected('claude')), 300_000);
  const plugin = ['--plugin-dir', join(ROOT, 'plugin')];
  const tellingsOf = async ({ project }) =>
    (await project.get('/tellings')).tellings.filter(({ via }) => via === 'briefing');

  test('is briefed when it is started in a subfolder', async () => {
    const model = await place.run('Hello there', undefined, { cwd: join(place.root, 'src') });
    expect(firstSent(model, KNOWN.important)).toBe(0);
  });

  test("is briefed only once when both the user's hooks and the plugin are loaded", async () => {
    const before = await tellingsOf(place);
    const model = await place.run('Hello there', undefined, { more: plugin });
    expect(model.sent[0].split(KNOWN.important)).toHaveLength(2);
    expect(await tellingsOf(place)).toHaveLength(before.length + 1);
  });

  test('leaves another repository alone', async () => {
    const other = await createRepository();
    const model = await place.machine.run('claude', other, PROMPT, undefined, { more: plugin });
    expect(model.sent[0]).not.toContain("team's memory");
    expect(readdirSync(join(other, '.git'))).not.toContain('team-memory.json');
  });

  test('can search without asking the user for permission', async () => {
    const model = await place.run('Hello there', ({ shell, mcp }) => [
      shell('true'),
      mcp('memory_search', { query: 'auditors demand', limit: '1', tags: null }),
    ]);
    expect(firstSent(model, KNOWN.atPrompt)).toBe(2);
  });

  describe('with a subagent', () => {
    let model;

    beforeAll(async () => {
      const subagent = {
        name: 'Agent',
        input: { description: 'Look', prompt: 'Look around', subagent_type: 'general-purpose' },
      };
      model = await place.run('Hello there', () => [subagent, { text: PROMPT }, { text: PROMPT }]);
    });

    test('has the subagent briefed', () => {
      expect(model.sent.find((request) => !request.includes('Hello there'))).toContain(KNOWN.important);
    });

    test("does not have the subagent's notice taken for a prompt", () => {
      expect(firstSent(model, KNOWN.atPrompt)).toBe(-1);
    });
  });

  test('anchors a memory to a new file in the worktree that it has entered', async () => {
    await place.run('Hello there', ({ shell, mcp }) => [
      { name: 'EnterWorktree', input: { name: 'fees' } },
      shell('echo "export const fee = 1;" > src/fee.js'),
      mcp('memory_write', { text: 'The fee is flat', files: ['src/fee.js'] }),
    ]);
    expect((await place.project.get('/memories')).memories[0]).toMatchObject({
      text: 'The fee is flat',
      sources: [{ path: 'src/fee.js' }],
    });
  });

  test('does not take itself for a colleague once its session has a new id, as after /clear', async () => {
    const own = agentIn(place.memory);
    await own('SessionStart', { source: 'clear' });
    await own('PreToolUse', { tool_name: 'mcp__team-memory__who_is_working', tool_use_id: 'call' });
    const params = { name: 'who_is_working', arguments: {}, _meta: { 'claudecode/toolUseId': 'call' } };
    const input = `${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`;
    const { stdout } = await place.memory(['mcp', 'run'], { input, env: { CLAUDE_CODE_SESSION_ID: 'before' } });
    await own('SessionEnd');
    expect(JSON.parse(stdout).result.structuredContent).toMatchObject({ coworkers: [] });
  });

  test('is briefed by the plugin where no other hook is loaded', async () => {
    rmSync(join(place.machine.env.HOME, '.claude/settings.json'));
    const model = await place.run('Hello there', undefined, { cwd: join(place.root, 'src'), more: plugin });
    expect(firstSent(model, KNOWN.important)).toBe(0);
  });

  test("gets the hooks' context for an edit at `sed -i`", async () => {
    await colleagueEdits(place);
    const model = await place.run('Hello there', ({ shell }) => [shell('sed -i s/region/area/ src/tax.js')]);
    expect(firstSent(model, KNOWN.onFile)).toBe(1);
    expect(firstSent(model, 'Another agent is changing this too')).toBe(1);
  });

  test('is not stopped at an edit if it was warned when it read the file', async () => {
    const model = await place.run('Hello there', ({ read, edit }) => [
      read('src/tax.js'),
      edit('src/tax.js', ...ROUNDING),
    ]);
    expect(firstSent(model, 'Another agent is changing this:')).toBe(1);
    expect(readFileSync(join(place.root, 'src/tax.js'), 'utf8')).toContain('Math.ceil');
  });
});

describe('Codex, in a repository that was set up', () => {
  let place;
  beforeAll(async () => (place = await connected('codex')), 300_000);

  describe('with hooks that are not trusted', () => {
    const seen = {};

    beforeAll(async () => {
      seen.firstBriefed = firstSent(await place.run('Hello there', undefined, { trustsHooks: false }), KNOWN.important);
      seen.doctor = (await place.memory(['doctor'])).stdout;
    });

    test('skips the hooks', () => {
      expect(seen.firstBriefed).toBe(-1);
    });

    test('is reported by doctor', () => {
      expect(seen.doctor).toContain('Codex skips hooks that are not trusted');
    });
  });

  test("is told a file's memory at a patch in a shell", async () => {
    const model = await place.run('Hello there', ({ shell }) => [
      shell(`apply_patch <<'EOF'\n${patchOf('src/tax.js', ...ROUNDING)}\nEOF`),
    ]);
    expect(firstSent(model, KNOWN.onFile)).toBe(1);
  });

  test("records a parent's calls once, though a forked subagent's file repeats them", async () => {
    const call = (name, input) => ({
      item: { type: 'function_call', namespace: 'collaboration', name, arguments: JSON.stringify(input) },
    });
    // Both agents ask next, and the parent must not end before the subagent has begun.
    const late = async () => (await sleep(2000), { text: 'Done.' });
    await place.run('Fork now', ({ shell }) => [
      shell('echo parent'),
      call('spawn_agent', { task_name: 'look', message: 'Look', fork_turns: 'all' }),
      late,
      late,
    ]);
    const entries = await eventually(async () => {
      const [{ id, state }] = (await place.project.get('/sessions')).sessions;
      const { entries } = await place.project.get(`/sessions/${id}/entries`);
      return state === 'done' && entries.some(({ text }) => text === 'Fork now') && entries;
    });
    expect(entries.filter(({ kind }) => kind === 'command' || kind === 'tool').map(({ text }) => text)).toEqual([
      'echo parent',
      'spawn_agent',
    ]);
  });
});
