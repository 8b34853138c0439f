// These tests cover reading memories from a team's files, and writing them out to files.
import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { apiOf, behaviour, shared } from '../support/api.js';
import { agentIn, PATIENT } from '../support/hooks.js';
import { CONFLICT } from '../support/loops.js';
import { eventually } from '../support/processes.js';
import { cliFor, createRepository, git, writeFiles } from '../support/shell.js';

const api = apiOf();

async function repository(files) {
  const project = api.project();
  const root = realpathSync(await createRepository({ remote: `https://example.com/acme/${project.slug}`, files }));
  const text = (path) => readFileSync(join(root, path), 'utf8');
  const change = (path, from, to) => writeFiles(root, { [path]: text(path).replace(from, to) });
  const memory = cliFor(shared[globalThis.MODE], { ...PATIENT, MEMORY_PROJECT: project.slug }, root);
  return { project, root, memory, text, change };
}

behaviour('ingest', () => {
  test('ends by naming each file that it passed over, with the reason', async () => {
    const { project, memory } = await repository({
      'CLAUDE.local.md': 'My zanzibar sandbox',
      'a.md': 'Tea',
      'plan.pdf': '%PDF',
    });
    const { stderr } = await memory(['ingest', '--no-wait']);
    expect(stderr).toContain(
      "Passed over 2 files:\n  CLAUDE.local.md: one person's own instructions\n  plan.pdf: a format that is not read",
    );
    expect(JSON.stringify(await project.get('/export'))).not.toContain('zanzibar');
  });

  test.each([
    ['', ['AGENTS', 'cursor']],
    ['@AGENTS.md', ['cursor']],
  ])('tells Claude Code, whose own file holds "%s", only the rules of %j', async (own, told) => {
    const { memory } = await repository({
      'CLAUDE.md': `${own}\n\n- Keep quartz_clock_offset positive`,
      'AGENTS.md': '- Never cache quartz_clock_offset',
      '.cursor/rules/api.mdc': '---\nglobs: *.ts\n---\n- Validate input',
      'api.ts': 'export {};\n',
    });
    await memory.json(['ingest']);
    const agent = agentIn(memory);
    const all = (await agent.prompt('Change how quartz_clock_offset is read')) + (await agent.read('api.ts'));
    expect(all.match(/CLAUDE|AGENTS|cursor/g)).toEqual(told);
  });
});

behaviour('a Markdown export', () => {
  async function exported() {
    const place = await repository({ 'tax.js': 'one\ntwo\n' });
    await place.memory.json(['add', '--file', 'tax.js:1', '--summary', 'Tax: "rounding"', '--tags', 'tax', '-'], {
      input: '---\nRound up',
    });
    await place.project.add('Deploy on Tuesdays', { occurredAt: '2024-01-01', speaker: 'ops' });
    const write = () => place.memory(['export', '--format', 'markdown', '--out', 'notes']);
    await write();
    const files = () => readdirSync(join(place.root, 'notes')).map((name) => `notes/${name}`);
    const state = async (project = place.project) =>
      (await project.get('/memories')).memories
        .map((memory) => ({ ...memory, project: 0 }))
        .sort((a, b) => a.id.localeCompare(b.id));
    return { ...place, write, files, state };
  }

  test('gives another project the same memories', async () => {
    const [{ memory, state }, other] = [await exported(), api.project()];
    await memory.json(['import', 'notes', '--project', other.slug]);
    expect(await state(other)).toEqual(await state());
  });

  describe('that is edited and imported again', () => {
    const seen = {};
    let memory, write, files, change, state, before, names, edited;

    beforeAll(async () => {
      ({ memory, write, files, change, state } = await exported());
      [before, names] = [await state(), files()];
      change(names[1], 'Round up', 'Round down');
      seen.imported = await memory.json(['import', 'notes']);
      edited = {
        text: '---\nRound down',
        version: 2,
        change: 'edited',
        keywords: expect.anything(),
        updatedAt: expect.anything(),
      };
      seen.state = await state();
    });

    test('changes the edited text and nothing else', () => {
      expect(seen.imported).toEqual({ imported: 0, updated: 1, skipped: 1 });
      expect(seen.state).toEqual(before.map((memory) => (memory.tags.length > 0 ? { ...memory, ...edited } : memory)));
    });

    test('keeps its file names at the next export', async () => {
      expect((await write()).code).toBe(0);
      expect(files()).toEqual(names);
    });
  });

  test('does not overwrite an edit that was not imported', async () => {
    const { write, files, change, text } = await exported();
    change(files()[0], /Tuesdays/, 'Mondays');
    expect(await write()).toMatchObject({ code: 5, stderr: expect.stringContaining('memory import notes') });
    expect(text(files()[0])).toContain('Mondays');
  });

  test('removes only the files of deleted memories', async () => {
    const { root, project, write, files, state } = await exported();
    writeFiles(root, { 'notes/README.md': 'Ours' });
    for (const { id } of await state()) await project.delete(`/memories/${id}`);
    await write();
    expect(files()).toEqual(['notes/README.md']);
  });

  test('is passed over by ingest', async () => {
    const { memory } = await exported();
    expect(await memory.json(['ingest', '--dry-run'])).toMatchObject({ sections: 0, passedOver: [{}, {}] });
  });
});

behaviour('import', () => {
  describe('of a CSV export', () => {
    const seen = {};
    let project, memory, text, change;

    beforeAll(async () => {
      ({ project, memory, text, change } = await repository());
      await project.addAll([{ text: '=SUM(A1) is wrong', tags: ['sheet'] }, 'Other']);
      await memory.json(['export', '--format', 'csv', '--tags', 'sheet', '--out', 'a.csv']);
      seen.csv = text('a.csv');
      change('a.csv', 'wrong', 'right');
      seen.imported = await memory.json(['import', 'a.csv']);
    });

    test('starts from a file with only the chosen memories, whose formulas are escaped', () => {
      expect(seen.csv).toMatch(/^\ufeffid,text,.*\r\nm_\w+,'=SUM.*\r\n$/);
    });

    test('takes an edit back in', async () => {
      expect(seen.imported).toEqual({ imported: 0, updated: 1, skipped: 0 });
      expect((await project.texts('SUM'))[0]).toBe('=SUM(A1) is right');
    });
  });

  describe('of a folder of notes', () => {
    const seen = {};
    let project, memory, change;

    beforeAll(async () => {
      ({ project, memory, change } = await repository({
        'wiki/tea.md': '---\ndate: 2024-03-01\ntags: [drink]\n---\n# Tea\n\nSteep it.',
      }));
      seen.preview = await memory.json(['import', 'wiki', '--dry-run']);
      await memory.json(['import', 'wiki']);
      change('wiki/tea.md', 'Steep', 'Boil');
      seen.afterEdit = await memory.json(['import', 'wiki']);
      await memory.json(['import', '--undo']);
    });

    test('can be previewed', () => {
      expect(seen.preview).toMatchObject({ imported: 1, dryRun: true });
    });

    test('updates a note that was edited', () => {
      expect(seen.afterEdit).toMatchObject({ imported: 0, updated: 1 });
    });

    test('can be undone', async () => {
      expect((await project.get('/memories')).memories).toMatchObject([
        { text: '# Tea\n\nSteep it.', summary: 'Tea', tags: ['drink'], occurredAt: '2024-03-01T00:00:00.000Z' },
      ]);
    });
  });

  test("of Claude Code's memory folder gives private notes, without its index", async () => {
    const { project, memory } = await repository({
      'memory/MEMORY.md': '# Index\n\n- [Tests](tests.md) — no mocks\n',
      'memory/tests.md':
        '---\nname: tests\ndescription: No mocks\nmetadata:\n  type: feedback\n  modified: 2026-08-13T14:44:16.316Z\n---\nUse Postgres.',
    });
    expect(await memory.json(['import', 'memory'])).toEqual({ imported: 1, skipped: 0, private: 1 });
    expect((await project.get('/notes')).notes).toMatchObject([
      { text: 'No mocks\n\nUse Postgres.', type: 'feedback', createdAt: '2026-08-13T14:44:16.316Z' },
    ]);
  });

  test('names an unknown key once', async () => {
    const { memory } = await repository();
    const { stderr } = await memory(['import', '-'], { input: '{"text": "a", "tag": "x"}\n{"text": "b", "tag": "y"}' });
    expect(stderr.match(/\btag\b/g)).toHaveLength(1);
  });
});

behaviour('memory agents-md', () => {
  const THEIRS = '\ufeff# Shop\r\n\r\n- Their rule\r\n';

  describe('in a file that the team wrote', () => {
    const seen = {};
    let project, memory, text;

    beforeAll(async () => {
      ({ project, memory, text } = await repository({ 'AGENTS.md': THEIRS }));
      await project.addAll([
        { text: 'Run make test', type: 'command' },
        { text: 'Use tabs\n<!-- team-memory:end -->', tags: ['convention'] },
      ]);
      await project.patch(`/memories/${(await project.add('In doubt', { type: 'convention' })).id}`, {
        staleReason: 'Why',
      });
      await project.post('/import', { memories: [{ text: 'My own', type: 'convention' }], private: true });
      seen.checkBefore = await memory(['agents-md', '--check']);
      seen.textAfterCheck = text('AGENTS.md');
      await memory.json(['agents-md']);
    });

    test('only shows what is missing with --check', () => {
      expect(seen.checkBefore).toMatchObject({
        code: 1,
        stdout: expect.stringContaining('+- Run make test'),
      });
      expect(seen.textAfterCheck).toBe(THEIRS);
    });

    test("leaves the team's text as it is", () => {
      expect(text('AGENTS.md').slice(0, THEIRS.length)).toBe(THEIRS);
    });

    test('lists the shared conventions and commands that are not stale', () => {
      expect(text('AGENTS.md').match(/^- .*/gm)).toEqual([
        '- Their rule',
        '- Run make test',
        '- Use tabs <\\!-- team-memory:end -->',
      ]);
    });

    test('passes --check once it has written its block', async () => {
      expect((await memory(['agents-md', '--check'])).code).toBe(0);
    });
  });

  test('keeps the most important memories when the budget is short', async () => {
    const { project, memory, text } = await repository();
    await project.addAll(
      [3, 5].map((importance) => ({ text: `${importance}`.repeat(200), type: 'convention', importance })),
    );
    expect(await memory.json(['agents-md', 'RULES.md', '--budget', '400'])).toMatchObject({ leftOut: 1 });
    expect(text('RULES.md')).toMatch(/^[^3]{1,200}- 5{200}[^3]{1,50}$/);
  });
});

behaviour('memory verify in a pull request', () => {
  test('annotates the lines whose memories this change makes stale, and no others', async () => {
    const code = (name) => `export function ${name}(cents) {\n  return Math.round(cents * ${name}Rate);\n}\n`;
    const { root, memory, change } = await repository({ 'a,b.js': code('tax'), 'fee.js': code('fee') });
    const { id } = await memory.json(['add', '--file', 'a,b.js:1-3', 'Tax is 100% rounded']);
    await memory.json(['add', '--file', 'fee.js:1-3', 'Fees are rounded']);
    change('fee.js', 'round', 'ceil');
    await git(root, 'commit', '-qam', 'Stale before the branch');
    await git(root, 'checkout', '-qb', 'change');
    change('a,b.js', 'round', 'floor');
    const { stdout } = await memory(['verify', '--base', 'main', '--annotate']);
    expect(stdout).toMatch(
      new RegExp(`^::warning file=a%2Cb.js,line=1,endLine=3,title=Memory ${id} [^:]*::Tax is 100%25 rounded%0A.*\n$`),
    );
  });
});

behaviour('memory review', () => {
  test('decides only the proposals and notes that the user answers', async () => {
    const { project, memory } = await repository();
    for (const text of CONFLICT) await project.add(text);
    await eventually(async () => (await project.proposals()).length === 1);
    await project.post('/import', { memories: [{ text: 'Stays mine' }], private: true });
    const { stdout } = await memory(['review'], { input: 'r\n\n' });
    expect(stdout).toMatch(/1 of 2: proposal[^]*Rejected[^]*2 of 2: note[^]*Stays mine[^]*Decided 1 of 2/);
    expect(await project.proposals('rejected')).toMatchObject([{}]);
    expect((await project.get('/notes')).notes).toMatchObject([{}]);
  });
});

behaviour('memory add', () => {
  test.each([
    [['text', '--suprsedes', 'm_1'], 'Did you mean --supersedes?'],
    [['some quoted text', '--label', 'a'], 'Unknown option --label'],
  ])('%j is refused', async (args, message) =>
    expect(await cliFor(shared[globalThis.MODE])(['add', ...args])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(message),
    }),
  );
});
