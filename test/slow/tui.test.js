import stringWidth from 'string-width';
import { apiOf, describeIn, NOTES } from '../support/api.js';
import { deploy } from '../support/deployment.js';
import { loopOf } from '../support/loops.js';
import { CLI } from '../support/processes.js';
import { cliWith } from '../support/shell.js';
import { openTerminal } from '../support/terminal.js';

describeIn('cluster', 'the TUI, in tmux', () => {
  let deployment, project, terminal;
  const launch = (before, options) =>
    terminal.keys(`clear; ${before} '${process.execPath}' '${CLI}' tui ${options}; echo "ended $?"`, 'Enter');
  const press = async (key, text) => (await terminal.keys(key), terminal.shows(text));
  const screenFlags = () => terminal.tmux('display', '-p', '#{alternate_on} #{cursor_flag}');

  beforeAll(async () => {
    deployment = await deploy('embedded', { MEMORY_EMBEDDING_MODEL: 'off' });
    project = apiOf(deployment).project('memory');
    await project.addAll([...NOTES, `${'缓存😀'.repeat(40)} \x1b]0;retitled\x07\x1b[2J`]);
    await project.post('/workspaces', {
      repository: 'r',
      hostname: 'h',
      worktreePath: '/w',
      branch: 'main',
      task: 'Round the tax',
    });
    terminal = await openTerminal({ MEMORY_HOME: deployment.home, CI: 'true' });
    await launch('NO_COLOR=1', '--project memory');
  }, 600_000);
  afterAll(() => Promise.all([terminal?.close(), deployment?.remove()]));

  test('fits wide characters into 80 columns', async () => {
    const screen = await terminal.shows('Rotate the signing');
    expect(screen).toMatch(/^\[Memories\][^]*› .*缓存😀.*…[^]*q quit/);
    expect(Math.max(...screen.split('\n').map((line) => stringWidth(line)))).toBe(80);
  });

  test('has no colour with NO_COLOR', async () => {
    await terminal.shows('Rotate the signing');
    expect(await terminal.tmux('capture-pane', '-p', '-e')).not.toContain('\x1b');
  });

  test('obeys no escape sequence in stored text', async () => {
    await terminal.shows('Rotate the signing');
    expect(await terminal.tmux('display', '-p', '#{pane_title}')).not.toContain('retitled');
  });

  test('shows every tab', async () => {
    const tabs = [
      'ask a question',
      'Nothing waits',
      'Round the tax',
      'No session',
      'memory_hygiene',
      'memory.',
      'pgvector',
      'No errors',
      '8 active',
    ];
    for (const text of tabs) await press('Tab', text);
  });

  test('answers a question with its evidence', async () => {
    await press('s', 'Ask>');
    await terminal.keys('who renders invoices');
    expect(await press('Enter', 'billing worker [1]')).toContain('[Query]');
    await press('j', 'Stages: BM25');
  });

  describe('with a proposal and an approval that arrive while the inbox is open', () => {
    const seen = {};

    beforeAll(async () => {
      await press('3', 'Nothing waits');
      await project.post('/proposals', {
        action: { type: 'add', memory: { text: 'Refunds need two approvers' } },
        reason: 'It came up',
      });
      await terminal.shows('add: Refunds need two');
      await terminal.keys('aaa');
      await press('h', 'Esc back');
      seen.pendingAfterPaste = await project.proposals();
      await press('q', 'a approve');
      await press('a', 'is now approved');
      seen.afterApproval = await project.texts('refunds');
      await press('u', 'is now undone');
      seen.afterUndo = await project.texts('refunds');

      const loop = loopOf(project, 'skill_mining');
      await loop.post('enable');
      await terminal.shows('is pending');
      await press('a', 'Press y');
      await press('n', 'a approve');
      seen.enabledAfterNo = (await loop.settings()).enabled;
      await press('a', 'Press y');
      await press('y', 'is now approved');
      seen.enabledAfterYes = (await loop.settings()).enabled;
      await loop.post('disable');
    });

    test('does not take pasted letters for keys', () => {
      expect(seen.pendingAfterPaste).toHaveLength(1);
    });

    test('approves the proposal in place', () => {
      expect(seen.afterApproval).toHaveLength(1);
    });

    test('undoes that approval', () => {
      expect(seen.afterUndo).toEqual([]);
    });

    test('enables a loop only once the person has confirmed it', () => {
      expect(seen.enabledAfterNo).toBe(false);
      expect(seen.enabledAfterYes).toBe(true);
    });
  });

  test('asks before it approves a proposal that was edited while it was on the screen', async () => {
    const adding = (text) => ({ type: 'add', memory: { text } });
    const { id } = await project.post('/proposals', { action: adding('Exports run nightly'), reason: 'It came up' });
    await terminal.shows('add: Exports run nightly');
    const editor = await apiOf(deployment).issue({ person: 'editor', globalRole: 'writer' });
    await editor.project(project.slug).patch(`/proposals/${id}`, { action: adding('Exports run hourly') });
    await terminal.shows('add: Exports run hourly');
    await press('a', 'editor has edited');
    expect(await project.proposals()).toHaveLength(1);
    await press('y', 'is now approved');
    await press('u', 'is now undone');
  });

  describe('at a slash', () => {
    let menu;

    beforeAll(async () => {
      menu = await press('/', '/reflections');
    });

    test('offers only the commands that the server advertises', () => {
      expect(menu).not.toContain('/tools-connect');
    });

    test("holds a command's dialogue", async () => {
      await terminal.keys('dr', 'Tab');
      await press('Enter', 'Answer>');
      await terminal.keys('user');
      await press('Enter', /> user\n\S(?![^]*Working)[^]*Esc back/);
    });
  });

  test('follows a resize', async () => {
    await press('1', '[Memories]');
    await terminal.tmux('resize-window', '-x', '150', '-y', '40');
    await terminal.shows(/^\[1 Memories\].*\n.*\n.*│/);
    await terminal.tmux('resize-window', '-x', '50', '-y', '12');
    expect((await terminal.shows(/^\[Memories\].*\n8 memories.*memory\n/)).trimEnd().split('\n')).toHaveLength(11);
    await terminal.tmux('resize-window', '-x', '80', '-y', '24');
  });

  test('outlives a restart of its server', async () => {
    await deployment.stop('SIGKILL');
    await terminal.shows(/The server is away[^]*Rotate the signing/);
    await deployment.start();
    await project.add('Written after the restart');
    expect(await terminal.shows('Written after the restart')).not.toContain('is away');
  });

  describe('when it is ended and started again', () => {
    const seen = {};

    beforeAll(async () => {
      await terminal.tmux('resize-window', '-x', '150', '-y', '40');
      await terminal.shows(/^\[1 Memories\][^]*│/);
      await press('q', 'ended 0');
      seen.flagsAfterQuit = await screenFlags();
      seen.scrollback = await terminal.tmux('capture-pane', '-p', '-S', '-');
      await launch('', '');
      await terminal.shows('[1 Memories]');
      seen.colouredScreen = await terminal.tmux('capture-pane', '-p', '-e');
      await terminal.tmux('run-shell', 'pkill -TERM -P #{pane_pid}');
      await terminal.shows('ended 1');
      seen.flagsAfterSignal = await screenFlags();
    });

    test('restores the terminal after q', () => {
      expect(seen.flagsAfterQuit).toBe('0 1\n');
      expect(seen.scrollback).not.toContain('│');
    });

    test('has colour without NO_COLOR', () => {
      expect(seen.colouredScreen).toContain('\x1b');
    });

    test('restores the terminal after a signal', () => {
      expect(seen.flagsAfterSignal).toBe('0 1\n');
    });
  });

  test('refuses to run without a terminal', async () => {
    expect(await cliWith({})(['tui'])).toMatchObject({ code: 2, stderr: expect.stringContaining('needs a terminal') });
  });
});
