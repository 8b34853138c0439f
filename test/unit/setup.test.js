import { readFileSync } from 'node:fs';
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { ADAPTERS } from '../../cli/adapters/index.ts';
import { addHooks, hooksIn, hooksWithShortTimeout, missingHooks, removeHooks } from '../../cli/setup/hook-entries.ts';
import { addServer, removeServer } from '../../cli/setup/mcp-entries.ts';
import { JsonDocument } from '../../cli/setup/json-document.ts';
import { PORTABLE, shellLine } from '../../cli/setup/launcher.ts';
import { TomlDocument } from '../../cli/setup/toml-document.ts';
import { fc, holds } from '../support/properties.js';

const { claude, codex } = ADAPTERS;
const COMMAND = 'memory hook --agent claude';
const OTHER = { hooks: [{ type: 'command', command: 'other memory hook' }] };
const eols = fc.constantFrom('\n', '\r\n');
const read = (text) => parseJsonc(text, [], { allowTrailingComma: true });

const settings = fc.record(
  {
    model: fc.constant('a // b, "c"'),
    hooks: fc.record({ Stop: fc.subarray([OTHER]), Notification: fc.subarray([OTHER]) }, { requiredKeys: [] }),
    mcpServers: fc.constantFrom({}, { memory: { command: 'npx' } }),
  },
  { requiredKeys: [] },
);
const gaps = fc.infiniteStream(fc.constantFrom('', '', ' ', '\n', '\n\t', '\n    ', ' // a, ] }\n', '/* , */'));

/** Writes JSON with any white space or comment between any two tokens. */
function written(value, gap, trailingCommas) {
  if (typeof value !== 'object') return JSON.stringify(value);
  const isList = Array.isArray(value);
  const entries = Object.entries(value).map(
    ([key, item]) => `${gap()}${isList ? '' : `"${key}":${gap()}`}${written(item, gap, trailingCommas)}${gap()}`,
  );
  const inside = entries.join(',') + (trailingCommas && entries.length ? ',' : '') + gap();
  return isList ? `[${inside}]` : `{${inside}}`;
}

describe('JSON in any layout', () => {
  let cases;

  beforeAll(() => {
    cases = fc.sample(fc.tuple(settings, gaps, fc.boolean(), eols)).map(([value, stream, trailingCommas, eol]) => {
      const gap = () => stream.next().value;
      const text = (gap() + written(value, gap, trailingCommas) + gap()).replaceAll('\n', eol);
      const document = new JsonDocument(text, eol);
      const setUp = () => {
        addServer(document, claude.mcp, PORTABLE, []);
        addHooks(document, claude.hooks, COMMAND);
        return document.text;
      };
      const [once, twice] = [setUp(), setUp()];
      removeHooks(document);
      removeServer(document, claude.mcp);
      return { value, eol, text, once, twice, removed: document.text };
    });
  });

  test('is not changed by a second set-up', () => {
    for (const { once, twice } of cases) expect(twice).toBe(once);
  });

  test('keeps its line ends', () => {
    for (const { once, eol } of cases) expect(once.replaceAll(eol, '')).not.toMatch(/[\r\n]/);
  });

  test('gains our server beside its own', () => {
    const ours = { 'team-memory': { command: 'memory', args: ['mcp', 'run'] } };
    for (const { once, value } of cases) expect(read(once).mcpServers).toEqual({ ...value.mcpServers, ...ours });
  });

  test('gains our hook after its own', () => {
    const ours = { hooks: [{ type: 'command', command: COMMAND, timeout: 5 }] };
    for (const { once, value } of cases) expect(read(once).hooks.Stop).toEqual([...(value.hooks?.Stop ?? []), ours]);
  });

  test('is as before once our entries are removed', () => {
    for (const { text, removed } of cases) expect(removed).toBe(text);
  });
});

test('our hook is taken out from among others, wherever it has been moved', () => {
  const ours = { type: 'command', command: COMMAND };
  const groups = fc.shuffledSubarray([OTHER, { hooks: [ours] }, { hooks: [ours, ...OTHER.hooks] }], { minLength: 3 });
  holds(groups, gaps, fc.boolean(), (Stop, stream, trailingCommas) => {
    const text = written({ hooks: { Stop } }, () => stream.next().value, trailingCommas);
    const document = new JsonDocument(text, '\n');
    removeHooks(document);
    expect(read(document.text)).toEqual({ hooks: { Stop: [OTHER, OTHER] } });
  });
});

test('a hook is known for ours by any path', () => {
  const launcher = { words: ['/opt/my node', "/it's here/dist/cli/memory.js"], home: '/a b' };
  const document = new JsonDocument('', '\n');
  addHooks(document, codex.hooks, shellLine(launcher, ['hook', '--agent', 'codex', '--project', 'shop']));
  expect(hooksIn(document)).toHaveLength(codex.hooks.events.length);
});

test('the plugin has every hook that set-up gives Claude Code', () => {
  const document = new JsonDocument(readFileSync('plugin/hooks/hooks.json', 'utf8'), '\n');
  expect(missingHooks(document, claude.hooks)).toEqual([]);
});

test("Cursor's file gets its version with our hooks", () => {
  const document = new JsonDocument('', '\n');
  addHooks(document, ADAPTERS.cursor.hooks, 'memory hook --agent cursor');
  expect(read(document.text)).toMatchObject({
    version: 1,
    hooks: { sessionStart: [{ command: 'memory hook --agent cursor' }] },
  });
});

test("Cursor's file loses its version with our hooks", () => {
  const document = new JsonDocument('', '\n');
  addHooks(document, ADAPTERS.cursor.hooks, 'memory hook --agent cursor');
  removeHooks(document, ADAPTERS.cursor.hooks);
  expect(document.text).toBe('');
});

test('a timeout that ends before the deadline of its hook is raised', () => {
  const document = new JsonDocument(
    JSON.stringify({ hooks: { Stop: [{ hooks: [{ command: COMMAND, timeout: 1 }] }] } }),
    '\n',
  );
  expect(hooksWithShortTimeout(document, claude.hooks)).toHaveLength(1);
  addHooks(document, claude.hooks, COMMAND);
  expect(hooksWithShortTimeout(document, claude.hooks)).toEqual([]);
});

describe('TOML', () => {
  const pieces = [
    '# note',
    '',
    '',
    'model = "a" # why',
    '[mcp_servers.other]\nargs = [\n  ["x"],\n]',
    '[tui]\nbig = 9223372036854775807',
  ];

  const always = (check) =>
    holds(fc.shuffledSubarray(pieces), eols, (lines, eol) => {
      const text = lines.join('\n').replaceAll('\n', eol);
      const document = new TomlDocument(text, eol);
      addServer(document, codex.mcp, { words: ['C:\\node "x"', 'memory.js'], home: '/h' }, []);
      addServer(document, codex.mcp, PORTABLE, ['--project', 'shop']);
      check(document, text);
    });

  test('gains our table once', () =>
    always((document) => {
      expect(parseToml(document.text, { integersAsBigInt: true }).mcp_servers['team-memory']).toEqual({
        command: 'memory',
        args: ['mcp', 'run', '--project', 'shop'],
        ...codex.mcp.fields,
      });
    }));

  test('is as before once our table is removed', () =>
    always((document, text) => {
      removeServer(document, codex.mcp);
      expect(document.text).toBe(text);
    }));

  test('keeps the comment of the table that follows ours', () => {
    const document = new TomlDocument(
      'a = 1\n\n[mcp_servers."team-memory"]\n\nargs = [\n"x",\n]\n\n# Theirs\n[b]\n',
      '\n',
    );
    removeServer(document, codex.mcp);
    expect(document.text).toBe('a = 1\n\n# Theirs\n[b]\n');
  });

  test.each(['mcp_servers = { other = { command = "x" } }', 'a = """\n[mcp_servers.team-memory]\nb\n[c]"""'])(
    'is refused where an edit would change something else: %j',
    (text) => expect(() => addServer(new TomlDocument(text, '\n'), codex.mcp, PORTABLE, [])).toThrow('edited safely'),
  );
});
