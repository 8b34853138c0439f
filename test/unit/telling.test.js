import { join } from 'node:path';
import { definedIn, namedIn } from '#checkout/names';
import { CONTEXT_HEADING } from '#contracts/vocabulary';
import { BUDGET, renderContext } from '../../cli/agents/context.ts';
import { memorySection, requestSection } from '../../cli/agents/entries.ts';
import { readEvent } from '../../cli/hook/event.ts';
import { filesReadBy } from '../../cli/hook/shell-files.ts';
import { chooseCommits, chooseNotes } from '../../services/memory/suggestions/file-choice.ts';
import { scratchFolder } from '../support/processes.js';
import { anyText, fc, holds, prose } from '../support/properties.js';
import { writeFiles } from '../support/shell.js';

describe('reading', () => {
  const cwd = scratchFolder();
  writeFiles(cwd, { 'src/tax.ts': '', 'src/my rates.ts': '', 'out.txt': '' });
  const pathsOf = (command) => filesReadBy(command, cwd).map(({ file }) => file.slice(cwd.length + 1));

  test.each([
    ['cat src/tax.ts', ['src/tax.ts']],
    ['cd src && head -n 20 tax.ts | wc -l', ['src/tax.ts']],
    ['rg -n "rate|tax" "src/my rates.ts" src/tax.ts', ['src/my rates.ts', 'src/tax.ts']],
    [`/bin/bash -lc 'nl -ba src/tax.ts'`, ['src/tax.ts']],
    ['LC_ALL=C grep -c rate < src/tax.ts', ['src/tax.ts']],
    ['echo start\ngit blame src/tax.ts', ['src/tax.ts']],
    ['cat src/tax.ts > out.txt', ['src/tax.ts']],
    ['cat > out.txt <<EOF\ncat src/tax.ts\nEOF', []],
    ['rm src/tax.ts', []],
    ['rg rate src', []],
    ['cat ${', []],
  ])('%j reads %j', (command, paths) => {
    expect(pathsOf(command)).toEqual(paths);
  });

  test('a sed command gives the lines that it reads', () => {
    expect(filesReadBy("sed -n '10,40p' src/tax.ts", cwd)[0].lines).toEqual({ from: 10, to: 40 });
  });

  test('no command makes it fail', () => {
    holds(fc.array(fc.oneof(anyText, fc.constantFrom('cat ', 'cd ', 'sh -c ', '"', '$(', '|', '\0'))), (parts) =>
      expect(filesReadBy(parts.join(''), cwd)).toBeInstanceOf(Array),
    );
  });

  test.each([
    ['PreToolUse', 'Read', { file_path: join(cwd, 'src/tax.ts') }],
    ['PostToolUse', 'Read', { file_path: join(cwd, 'src/tax.ts') }],
    ['PreToolUse', 'Grep', { pattern: 'rate', path: 'src/tax.ts' }],
    ['PreToolUse', 'Bash', { command: 'cat src/tax.ts' }],
    ['PostToolUse', 'Bash', { command: 'cat src/tax.ts' }],
    ['PostToolUse', 'exec_command', { cmd: 'cat tax.ts', workdir: 'src' }],
  ])('%s of %s with %j is a read', (hook_event_name, tool_name, tool_input) => {
    const event = readEvent(JSON.stringify({ hook_event_name, tool_name, tool_input, cwd }));
    expect(event).toMatchObject({ kind: 'read', files: [{ file: join(cwd, 'src/tax.ts') }] });
  });
});

describe('names', () => {
  test.each([
    ['def merge_rows(a, b):', 'merge_rows'],
    ['export async function totalOf(lines) {', 'totalOf'],
    ['export const rateFor = (region) => {', 'rateFor'],
    ['func (s *Server) Close() error {', 'Close'],
    ['pub fn parse(input: &str) {', 'parse'],
    ['MAX_TRIES = 7', 'MAX_TRIES'],
    ['  public int size() {', 'size'],
    ['  const local = 1;', undefined],
    ['  while (open) {', undefined],
  ])('%j defines %j', (line, name) => {
    expect(definedIn([line])[0]).toBe(name);
  });

  describe('a text', () => {
    const text =
      'See ./src/tax.ts:12 and /home/me/shop/rates.py, e.g. `bucket`, close() or max_age. Not https://example.com/a_b.html, or v1.2.';

    test('names files', () => {
      expect(namedIn(text).files).toEqual(['src/tax.ts', 'rates.py']);
    });

    test('names words only where they are written as code', () => {
      expect(namedIn(text)).toEqual({ files: expect.any(Array), symbols: ['bucket', 'close', 'max_age'] });
    });
  });
});

describe('the budget', () => {
  const words = (length, word) => `${word} `.repeat(length / (word.length + 1)).trim();
  const entry = (key, length) => ({ key, text: words(length, key), rest: `memory_get ${key}` });
  const tracking = (claimed = new Set()) => ({
    has: (key) => claimed.has(key),
    claim: (key) => !claimed.has(key) && !!claimed.add(key),
  });

  test('goes to the best entry whole, leaving a pointer for the next', () => {
    const text = renderContext([{ title: 'T', entries: [entry('one', 3500), entry('two', 3500)] }]);
    expect(text.split('\n').slice(2)).toEqual([
      `- ${words(3500, 'one')}`,
      expect.stringMatching(/^- two .{100,130}\[… cut; memory_get two\]$/),
    ]);
  });

  test('replaces the middle of an overlong entry with a pointer', () => {
    const text = renderContext([
      { title: 'T', entries: [{ text: `Start ${words(9000, 'x')} end`, rest: 'memory_get it' }] },
    ]);
    expect(text).toMatch(/- Start .*\[… cut; memory_get it\].* end$/);
  });

  test('leaves an entry that was cut to be told whole later', () => {
    const told = tracking();
    renderContext([{ title: 'T', entries: [{ ...entry('one', 2000), longest: 300 }] }], told);
    expect(renderContext([{ title: 'T', entries: [entry('one', 2000)] }], told)).toContain(words(2000, 'one'));
  });

  test('gives a reminder only of what was told elsewhere', () => {
    const told = tracking();
    const withReminder = (key) => ({ ...entry(key, 20), reminder: { key: `${key} again`, text: `${key} was told` } });
    const read = () =>
      renderContext([{ title: 'T', entries: ['one', 'two'].map(withReminder) }], told).match(/^- .*/gm);
    renderContext([{ title: 'T', entries: [entry('one', 20)] }], told);
    expect(read()).toEqual(['- one was told', `- ${words(20, 'two')}`]);
  });

  test('gives a reminder once', () => {
    const told = tracking();
    const withReminder = (key) => ({ ...entry(key, 20), reminder: { key: `${key} again`, text: `${key} was told` } });
    const read = () =>
      renderContext([{ title: 'T', entries: ['one', 'two'].map(withReminder) }], told).match(/^- .*/gm);
    renderContext([{ title: 'T', entries: [entry('one', 20)] }], told);
    read();
    expect(read()).toBeNull();
  });

  describe('with any entries', () => {
    const text = fc.oneof(prose(900), anyText);
    const any = fc.record({
      text,
      lead: anyText,
      key: fc.uuid(),
      keepsLines: fc.boolean(),
      rest: fc.option(fc.constant('get it'), { nil: undefined }),
    });
    const section = fc.record({
      title: anyText.map((title) => `T${title}`),
      entries: fc.array(any, { maxLength: 12, size: 'max' }),
    });
    let cases;

    beforeAll(() => {
      cases = fc.sample(fc.array(section, { maxLength: 4 })).map((sections) => {
        const used = [];
        return { used, rendered: renderContext(sections, { has: () => false, claim: (key) => !!used.push(key) }) };
      });
    });

    test('is kept', () => {
      for (const { rendered } of cases) expect(rendered.length).toBeLessThanOrEqual(BUDGET);
    });

    test('splits no character', () => {
      for (const { rendered } of cases) expect(rendered).toBe(rendered.toWellFormed());
    });

    test('lets no text pose as another entry', () => {
      for (const { rendered, used } of cases) expect(rendered.match(/^- /gm) ?? []).toHaveLength(used.length);
    });
  });
});

describe("a file's commits", () => {
  const commit = (memoryId, fields) => ({
    memoryId,
    commit: memoryId,
    kind: 'other',
    hasBody: true,
    silentSubject: null,
    fileCount: 1,
    symbols: [],
    ...fields,
  });
  const long = (...first) => [...first, ...Array.from({ length: 30 }, (_, index) => commit(`old${index}`))];
  const chosen = (commits, related, focus = []) =>
    chooseCommits(commits, { focus, related: related && new Map(Object.entries(related)) }).map(({ commit }) => commit);

  test('reverts and fixes come first', () => {
    const commits = [commit('feature'), commit('fix', { kind: 'fix' }), commit('revert', { kind: 'revert' })];
    expect(chosen(commits)).toEqual(['revert', 'fix', 'feature']);
  });

  test('a short history is told whatever the task', () => {
    expect(chosen([commit('reason')], {})).toEqual(['reason']);
  });

  test('a long history is silent on a task that it has nothing to do with', () => {
    expect(chosen(long(), {})).toEqual([]);
  });

  test('a long history gives its recent reverts after what bears on the task', () => {
    expect(chosen(long(commit('revert', { kind: 'revert' })), { old20: 0.6, old3: 0.1 })).toEqual(['old20', 'revert']);
  });

  test('a long history gives what changed the lines that are read', () => {
    expect(chosen(long(commit('here', { symbols: ['totalOf'] })), {}, ['totalOf'])).toEqual(['here']);
  });

  test.each([
    ['a bare subject', { hasBody: false }],
    ['a sweeping commit', { fileCount: 200 }],
    ['the silent commit that made the file', { silentSubject: 'wip', isCreation: true }],
  ])('%s is not told', (_, fields) => {
    expect(chosen([commit('it', fields)])).toEqual([]);
  });
});

describe("a file's notes", () => {
  const notes = (...ties) => ties.map((tie, index) => ({ id: `${tie}${index}`, tie }));
  const chosen = (all, related) => chooseNotes(all, { related: new Map(Object.entries(related)) }).map(({ id }) => id);

  test('of many, those that bear on the task come with the last that edited it', () => {
    expect(chosen(notes('named', 'edited', 'edited', 'named'), { named3: 0.4, named0: 0.1 })).toEqual([
      'named3',
      'edited1',
    ]);
  });

  test('a name that other files have too is not enough', () => {
    expect(chosen(notes('ambiguous'), {})).toEqual([]);
  });
});

describe('the lines that a context reports', () => {
  const entry = fc.record({ text: fc.oneof(anyText, prose(300)), rest: fc.constant('ask'), keepsLines: fc.boolean() });
  const sections = fc.array(fc.record({ title: anyText, entries: fc.array(entry) }));
  const always = (check) =>
    holds(fc.tuple(sections, fc.integer({ min: 100, max: 2000 })), ([sections, budget]) => {
      let count = 0;
      for (const { entries } of sections) for (const entry of entries) entry.lead = `(m_${count++})`;
      const lines = [];
      const text = renderContext(
        sections,
        { has: () => false, claim: () => true, add: (line) => lines.push(line) },
        budget,
      );
      check(lines, text);
    });

  test('are those that it holds', () =>
    always((lines, text) => {
      expect(lines.map(({ entry }) => entry.lead)).toEqual(text.match(/(?<=^- )\(m_\d+\)/gm) ?? []);
    }));

  test('add up to its length', () =>
    always((lines, text) => {
      const headingLength = text ? CONTEXT_HEADING.length : 0;
      expect(lines.reduce((sum, { characters }) => sum + characters, headingLength)).toBe(text.length);
    }));
});

test('a memory from the briefing is named again, once, at a prompt that it bears on', () => {
  const keys = new Set();
  const told = { has: (key) => keys.has(key), claim: (key) => !keys.has(key) && !!keys.add(key) };
  const author = { kind: 'person', name: 'owner' };
  const memories = [{ id: 'm_1', text: 'Mail goes through Postmark', occurredAt: '2025-03-01', sources: [], author }];
  renderContext([memorySection('Learned lately:', memories)], told);
  const atPrompt = () => renderContext([requestSection('About this request:', memories)], told);
  expect(atPrompt()).toContain('(m_1) Told above: Mail goes through Postmark');
  expect(atPrompt()).toBe('');
});
