import { frontMatterOf } from '#checkout/front-matter';
import { outlineOf, sectionsOf } from '#checkout/sections';
import { splitLine } from '../../cli/repl/split-line.ts';
import { csvHeader, csvRow } from '../../cli/transfer/csv.ts';
import { readRecords } from '../../cli/transfer/records.ts';
import { anyText, fc, holdsAsync } from '../support/properties.js';

async function entriesOf(text, chunkLength = 1000) {
  async function* chunks() {
    const letters = [...text];
    for (let start = 0; start < letters.length; start += chunkLength)
      yield letters.slice(start, start + chunkLength).join('');
  }
  const entries = [];
  for await (const entry of readRecords(chunks())) entries.push(entry);
  return entries;
}

describe('import files', () => {
  const FORMS = [
    (records) => JSON.stringify(records),
    (records) => JSON.stringify({ usage: [{ text: 'no record' }], records }, null, 2),
    (records) => JSON.stringify({ memories: records, nextCursor: null }),
    (records) => records.map((record) => JSON.stringify(record)).join('\r\n'),
    (records) => records.map((record) => JSON.stringify(record, null, 2)).join('\n'),
  ];

  test('every form gives the same records, however it arrives', () =>
    holdsAsync(
      fc.array(
        fc.record({ text: fc.oneof(anyText, fc.constant('"records": [')), tags: fc.array(anyText, { maxLength: 2 }) }),
      ),
      fc.constantFrom(...FORMS),
      fc.integer({ min: 1, max: 50 }),
      async (records, form, chunkLength) => {
        expect((await entriesOf(form(records), chunkLength)).map(({ record }) => record)).toEqual(
          JSON.parse(JSON.stringify(records)),
        );
      },
    ));

  test.each(FORMS)('a file longer than its opening is read to the end (%#)', async (form) => {
    const records = Array.from({ length: 3000 }, (_, index) => ({ text: `Record number ${index} of many` }));
    expect((await entriesOf(form(records))).map(({ record }) => record)).toEqual(records);
  });

  test('a record that has a list named like a wrapper is still a record', async () => {
    const records = [{ text: 'a', records: [] }, { text: 'b', memories: ['x'] }, { text: 'c' }];
    for (const form of FORMS)
      expect((await entriesOf(form(records))).map(({ record }) => record)).toEqual(
        records.map(({ text }) => ({ text })),
      );
  });

  test('name the keys that a memory does not have', async () =>
    expect(await entriesOf('{"text": "a", "tag": "b", "date": "2024-01-01", "keywords": []}')).toEqual([
      { place: 'line 1', record: { text: 'a' }, ignored: ['tag', 'date'] },
    ]));

  const DATE = '2024-07-20T12:00:00Z';
  const recordsOf = async (text) => (await entriesOf(text)).flatMap(({ record }) => record ?? []);

  test('of mem0 keep dates and categories', async () => {
    const results = [
      {
        id: 'a1',
        memory: 'Likes tea',
        categories: ['food'],
        created_at: DATE,
        updated_at: null,
        relations: [{ source: 'e1' }],
      },
    ];
    expect(await recordsOf(JSON.stringify({ count: 1, results }))).toEqual([
      { id: 'a1', text: 'Likes tea', tags: ['food'], createdAt: DATE, updatedAt: null },
    ]);
  });

  test('of the MCP memory server give a memory for each observation and relation', async () => {
    const lines = [
      { type: 'entity', name: 'Ledger', entityType: 'service', observations: ['Runs on Postgres', 'Is in Go'] },
      { type: 'relation', from: 'Billing', to: 'Ledger', relationType: 'depends_on' },
    ];
    expect(await recordsOf(lines.map((line) => JSON.stringify(line)).join('\n'))).toEqual([
      { text: 'Ledger: Runs on Postgres', tags: ['service'] },
      { text: 'Ledger: Is in Go', tags: ['service'] },
      { text: 'Billing depends on Ledger' },
    ]);
  });

  describe('of claude-mem', () => {
    let entries;

    beforeAll(async () => {
      const row = { id: 1, memory_session_id: 's', project: 'shop', created_at: DATE };
      const file = {
        exportedAt: DATE,
        observations: [
          { ...row, type: 'bugfix', title: 'Tax', text: null, facts: '["Half to even"]', concepts: '["gotcha"]' },
        ],
        sessions: [{ ...row, user_prompt: 'Fix it' }],
        summaries: [{ ...row, request: 'Fix the tax', learned: 'It is rounded twice' }],
      };
      entries = await entriesOf(JSON.stringify(file, null, 2));
    });

    test('give an observation as a private memory', () => {
      expect(entries[0]).toMatchObject({
        isPrivate: true,
        record: { text: 'Tax\n\n- Half to even', type: 'bugfix', tags: ['gotcha', 'shop'], createdAt: DATE },
      });
    });

    test('give a summary as a private memory', () => {
      expect(entries[2]).toMatchObject({
        isPrivate: true,
        record: { text: 'Request: Fix the tax\n\nLearned: It is rounded twice' },
      });
    });

    test('leave its log of prompts out', () => {
      expect(entries).toHaveLength(3);
      expect(entries[1]).toMatchObject({ ignored: ['sessions'] });
    });
  });

  test.each([
    ['commas', 'text,tags,confidence\n"Tea, hot\nand strong","a,b",0.5\n'],
    ['semicolons and a decimal comma', 'Text;Tags;Confidence\r\n"Tea, hot\r\nand strong";a,b;0,5\r\n;;\r\n'],
    ['tabs and another order', 'confidence\ttags\tmemory\n\n0.5\ta;b\t"Tea, hot\nand strong"'],
    [
      'a title above the header',
      'sep=,\nOur notes,,\n,,\n"text", tags ,confidence,\n"Tea, hot\nand strong","a,b",0.5,\n',
    ],
  ])('CSV with %s gives the same record', async (_, text) =>
    expect(await recordsOf(text)).toEqual([{ text: 'Tea, hot\nand strong', tags: ['a', 'b'], confidence: 0.5 }]),
  );

  test('a CSV row with more cells than its header is refused', async () =>
    expect(await entriesOf('text\nTea, hot')).toEqual([
      { place: 'row 2', failure: expect.stringContaining('double quotes') },
    ]));

  test('CSV without a column for the text says so', () =>
    expect(entriesOf('name,age\na,1')).rejects.toThrow('names a column "text"'));

  describe('our own CSV', () => {
    const always = (check) =>
      holdsAsync(fc.constantFrom('', '=', '+', '-', '@', "'", "'="), anyText, async (start, rest) => {
        const text = `${start}${rest.toWellFormed().replaceAll('\r', '')}.`.trim();
        const row = csvRow({ id: 'm', text, summary: 'Own', tags: [], sources: [], relations: [], thread: null });
        await check(row, text);
      });

    test('has no cell that begins as a formula does', () => always((row) => expect(row).not.toMatch(/^m,"?[=+\-@]/)));

    test('gives any text back', () =>
      always(async (row, text) => expect(await recordsOf(csvHeader().slice(1) + row)).toMatchObject([{ text }])));
  });

  test('nesting without end is refused', async () => {
    await expect(entriesOf('['.repeat(200_000))).rejects.toThrow(/nested/);
  });
});

const sectionsIn = async (text, path = 'a.md') => sectionsOf(await outlineOf(path, frontMatterOf(text).body));

describe('Markdown sections', () => {
  test('begin only at real headings that have text under them', async () => {
    const markdown =
      '---\ntitle: x\n---\nIntro\n\nTitle\n=====\n## Empty\n### Deep\n```\n# code\n```\n\n## Next\n<!-- nothing -->\n## Last\ntext';
    expect(
      (await sectionsIn(markdown)).map(({ headings, startLine, endLine }) => [headings.join('>'), startLine, endLine]),
    ).toEqual([
      ['', 4, 4],
      ['Title>Empty>Deep', 9, 12],
      ['Title>Last', 16, 17],
    ]);
  });

  test('of reStructuredText take their depth from the order of their styles', async () => {
    const text =
      '.. _top:\n\n=====\nTitle\n=====\nIntro\n\nPart\n----\n\n::\n\n    Code\n    ----\n\nDeep\n~~~~\nAnd so on\n...\n\n----\n\n\nCI\n--\n.. note:: C';
    const sections = await sectionsIn(text, 'a.rst');
    expect(sections.map(({ headings, startLine, endLine }) => [headings.join('>'), startLine, endLine])).toEqual([
      ['Title', 3, 6],
      ['Title>Part', 8, 14],
      ['Title>Part>Deep', 16, 21],
      ['Title>CI', 24, 26],
    ]);
  });

  describe('of any document', () => {
    const block = fc.constantFrom(
      '# One',
      '## Two',
      'BODY text',
      `BODY ${'long '.repeat(200)}`,
      '- BODY item\n- other',
      '```\n# BODY\n```',
    );
    const always = (check) =>
      holdsAsync(
        fc.array(block, { maxLength: 20, size: 'max' }),
        fc.constantFrom('a.md', 'a.rst'),
        async (blocks, path) => {
          const lines = blocks.join('\n\n').split('\n');
          const sections = await sectionsIn(lines.join('\n'), path);
          check(sections, lines);
        },
      );

    test('cite exactly their lines', () =>
      always((sections, lines) => {
        for (const { text, startLine, endLine } of sections)
          expect(text).toBe(lines.slice(startLine - 1, endLine).join('\n'));
      }));

    test('hold every paragraph once', () =>
      always((sections, lines) => {
        const texts = sections.map(({ text }) => text);
        expect(texts.join().match(/BODY/g)).toEqual(lines.join().match(/BODY/g));
      }));
  });
});

test.each([
  [`add Don't do that, it's wrong`, ['add', "Don't", 'do', 'that,', "it's", 'wrong']],
  [`search "error handling"  --limit 5`, ['search', 'error handling', '--limit', '5']],
  [`add --tags a Set it to "x y" now`, ['add', '--tags', 'a', 'Set', 'it', 'to', '"x y"', 'now']],
  [`memory Add Set it to "x y" now`, ['Add', 'Set', 'it', 'to', '"x y"', 'now']],
  [`search 'it's fine' "say \\"hi\\""`, ['search', "it's fine", 'say "hi"']],
  [`compress --query="a b" “c d”`, ['compress', '--query=a b', 'c d']],
  [`search linter: "C++ D:\\ws`, ['search', 'linter:', '"C++', 'D:\\ws']],
])('the REPL splits %s', (line, words) => expect(splitLine(line)).toEqual(words));

test('a section leaves out only logos and badges', async () => {
  const badge = '[![Build](https://example.com/ci.svg)](https://example.com/ci)';
  const document = `<p align="center">\n  <img src="logo.png">\n</p>\n\nA kettle.\n\n${badge}\n${badge}\n\nSee ![the plan](plan.png) too.\n\n<b>It whistles.</b>`;
  expect(await sectionsIn(document)).toMatchObject([
    { text: 'A kettle.\n\nSee ![the plan](plan.png) too.\n\n<b>It whistles.</b>', startLine: 5, endLine: 12 },
  ]);
});
