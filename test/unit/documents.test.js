import { isOwnDocument } from '#checkout/document-files';
import { documentMemories } from '#checkout/documents';
import { isForAny } from '#contracts/globs';
import { BLOCK_END, BLOCK_START } from '#contracts/own-files';
import { termsOf } from '../../services/memory/text/analyse.ts';

const read = (path, text) => documentMemories({ remote: 'example.com/shop' }, path, text);
const textsOf = async (path, text) => (await read(path, text)).map((memory) => memory.text);

describe('a rules file', () => {
  test.each([
    '.cursor/rules/api.mdc',
    '.cursorrules',
    '.claude/rules/web/forms.md',
    'GEMINI.md',
    '.github/copilot-instructions.md',
    '.github/instructions/api.instructions.md',
    '.windsurf/rules/a.md',
    '.clinerules',
    '.kiro/steering/tech.md',
  ])('%s gives conventions', async (path) => {
    expect(isOwnDocument(path)).toBe(true);
    expect(await read(path, 'Use tabs.')).toMatchObject([{ text: 'Use tabs.', type: 'convention' }]);
  });

  test('gives one memory for each rule, on its own lines', async () =>
    expect(
      await read('AGENTS.md', '# AGENTS.md\n\nIt sells tea.\n\n- Use tabs\n- Round late\n  - and half to even\n'),
    ).toMatchObject([
      { text: '# AGENTS.md\n\nIt sells tea.' },
      { text: 'Use tabs', sources: [{ startLine: 5, endLine: 5 }] },
      { text: 'Round late\n  - and half to even', sources: [{ startLine: 6, endLine: 7 }] },
    ]));

  test('keeps with a rule the words that turn it round', async () =>
    expect(await textsOf('CLAUDE.md', '## Forbidden\n\n- Using any\n\n## Git\n\nNever:\n\n- force a push\n')).toEqual([
      'Forbidden: Using any',
      'Git: Never: force a push',
    ]));

  test('keeps numbered steps together', async () =>
    expect(await textsOf('AGENTS.md', '## Release steps\n\n1. Tag\n2. Push')).toHaveLength(1));

  test("keeps a rule's key when another is added above it", async () => {
    const keyIn = async (text) => (await read('AGENTS.md', text)).at(-1).externalId;
    expect(await keyIn('- New\n- One\n- Two')).toBe(await keyIn('- One\n- Two'));
  });

  test.each([
    [
      '.cursor/rules/a.mdc',
      'description: API\nglobs: *.ts,src/**/*.{js,jsx}\nalwaysApply: false',
      ['**/*.ts', 'src/**/*.{js,jsx}'],
    ],
    ['web/.cursor/rules/a.mdc', 'globs: ["pages/**"]', ['web/pages/**']],
    ['.claude/rules/a.md', 'paths:\n  - "src/api/**"\n  - **/*.sql', ['src/api/**', '**/*.sql']],
    ['.github/instructions/a.instructions.md', "applyTo: '**/*.py, docs/'", ['**/*.py', 'docs/**']],
    ['.github/instructions/a.instructions.md', 'applyTo: "**"', undefined],
    ['.cursor/rules/a.mdc', 'globs: *.ts\nalwaysApply: true', undefined],
  ])('%s with %j is for %j', async (path, matter, globs) =>
    expect((await read(path, `---\n${matter}\n---\n- Use tabs`))[0].sources[0].globs).toEqual(globs),
  );

  test("matches a route's folder in parentheses", () =>
    expect(isForAny(['app/(shop)/**'], ['app/(shop)/page.tsx'])).toBe(true));

  test('is read without the block that we wrote into it', async () =>
    expect(await textsOf('AGENTS.md', `- Theirs\n\n${BLOCK_START}\n- Ours\n${BLOCK_END}\n`)).toEqual(['Theirs']));
});

test.each([
  'CLAUDE.local.md',
  'web/CLAUDE.local.md',
  'requirements-dev.txt',
  'CMakeLists.txt',
  'LICENSE.txt',
  'tests/words.txt',
])('%s is no document of the team', (path) => expect(isOwnDocument(path)).toBe(false));

describe('a document', () => {
  describe('in AsciiDoc', () => {
    let memories;

    beforeAll(async () => {
      const text =
        '= Guide\n\nHello.\n\ninclude::package.json[]\n\n== Deploys\n\n----\n== no title\n----\n\nimage::logo.png[]\n';
      memories = await read('guide.adoc', text);
    });

    test('is split by its titles', () => {
      expect(memories).toMatchObject([
        { summary: 'Guide' },
        { summary: 'Guide › Deploys', text: '== Deploys\n\n----\n== no title\n----' },
      ]);
    });

    test('includes no other file', () => {
      expect(memories[0].text).toBe('= Guide\n\nHello.\n\ninclude::package.json[]');
    });
  });

  test('in MDX loses its imports', async () =>
    expect(await textsOf('a.mdx', "import Tabs from '@theme/Tabs';\n\n# Deploys\n\nOn Tuesdays.")).toEqual([
      '# Deploys\n\nOn Tuesdays.',
    ]));

  test('in plain text is read if it is prose', async () => {
    expect(await textsOf('notes.txt', 'We deploy on Tuesdays.\n# Never on Fridays')).toEqual([
      'We deploy on Tuesdays.\n# Never on Fridays',
    ]);
  });

  test('in plain text is refused if it is data', async () => {
    await expect(read('data.txt', '1,2,3\n4,5,6')).rejects.toThrow('not prose');
  });

  test.each([
    [
      'a description',
      '---\ntitle: A\ndescription: Why: tea is hot\n---\n# Tea\n\nSteep it.',
      ['Why: tea is hot\n\n# Tea\n\nSteep it.'],
    ],
    [
      'prose between two rules',
      '---\nNote: ask first\nand then act.\n---\nThe rest.',
      ['Note: ask first\nand then act.\n\nThe rest.'],
    ],
    ['one sentence between two rules', '---\nWarning: it is hot\n---\n', ['Warning: it is hot']],
  ])('keeps %s', async (_, text, texts) => expect(await textsOf('a.md', text)).toEqual(texts));

  test.each([30_000, 300_000])('loses an inline image of %i characters', async (length) => {
    const data = `data:image/png;base64,${'A'.repeat(length)}`;
    const text = `# Plan\n\nSee ![it](${data}) here. <img alt="x" src="${data}">\n\nThe end.\n\n[logo]: <${data}>`;
    expect(await textsOf('a.md', text)).toEqual(['# Plan\n\nSee here.\n\nThe end.']);
  });

  test('loses badges and logo markup beside its prose', async () => {
    const text =
      '<div align="center">\n  <img src="logo.png">\n  <p>A kettle.</p>\n</div>\n\n# Tea [![CI](ci.svg)](ci)\n\nIt boils.';
    expect(await read('README.md', text)).toMatchObject([
      { text: 'A kettle.' },
      { summary: 'Tea', text: '# Tea\n\nIt boils.' },
    ]);
  });

  test.each(['a.md', 'a.rst', 'a.adoc', 'AGENTS.md'])('%s reads the same with CRLF', async (path) => {
    const text = '---\ndescription: Tea\n---\nTitle\n=====\n\n- One\n- Two\n';
    expect(await read(path, text.replaceAll('\n', '\r\n'))).toEqual(await read(path, text));
  });
});

test.each([
  ['Đường', 'duong'],
  ['Hasło', 'haslo'],
  ['smørrebrød', 'smorrebrod'],
  ['ışık', 'isik'],
  ['ÆBLE', 'aeble'],
  ['Æble', 'aeble'],
  ['Straße', 'strasse'],
  ['STRAẞE', 'strasse'],
])('%s is found as %s', (written, typed) => expect(termsOf(written)).toEqual(termsOf(typed)));
