import fc from 'fast-check';
import { commandsIn, recoveriesIn } from '#contracts/commands';
import { skillFile } from '#contracts/skill';
import { commandsInText, companionsIn } from '../../services/loops/catalogue/skill-mining/from-changes.ts';
import { routinesIn } from '../../services/loops/catalogue/skill-mining/from-sessions.ts';
import { holds } from '../support/properties.js';

const ok = (text) => ({ kind: 'command', text, outcome: 'ok' });
const failed = (text, output) => ({ kind: 'command', text, outcome: 'failed', output });
const edit = (file) => ({ kind: 'edit', text: '', outcome: 'ok', files: [file] });

test.each([
  ['cd /home/me/shop && make fmt && make lint 2>&1 | tail -20', ['make fmt', 'make lint']],
  ['cd web && npm  test', ['(cd web && npm test)']],
  ['pytest -k "a && b" 2>/dev/null; echo done', ['pytest -k "a && b"']],
  ['make &>/dev/null && cd web && npm ci > /dev/null 2>&1', ['make', '(cd web && npm ci)']],
  ['git status && cat a | grep b', []],
  ['cd /tmp/try && npm init -y', []],
  ['node /tmp/scratch.js', []],
  ['git fetch origin 4f2a9c1e', []],
  ['python - <<EOF\nprint(1)\nEOF', []],
])('the commands worth keeping of %j are %j', (line, commands) => expect(commandsIn(line)).toEqual(commands));

test.each([
  ['another program', [failed('python a.py'), ok('python3 a.py')], { kind: 'instead', items: ['python3 a.py'] }],
  [
    'a flag',
    [failed('npm ci'), ok('npm ci --legacy-peer-deps')],
    { kind: 'instead', items: ['npm ci --legacy-peer-deps'] },
  ],
  [
    'a command before',
    [failed('make'), ok('ls'), ok('./configure'), ok('make')],
    { kind: 'first', items: ['./configure'] },
  ],
  ['an edit', [failed('make'), edit('a.c'), ok('make')], { kind: 'edit', items: ['a.c'] }],
  ['a plain second try', [failed('make'), ok('make')], undefined],
  ['fewer tests', [failed('npm test'), ok('npm test --bail')], undefined],
  ['no success', [failed('make'), ok('./configure'), failed('make')], undefined],
])('the remedy is read from a failure that is followed by %s', (_, steps, remedy) =>
  expect(recoveriesIn(steps)[0]?.remedy).toEqual(remedy),
);

test('a routine is the longest run of commands that several sessions share', () => {
  const routine = [edit('a.go'), ok('make test'), ok('git diff'), ok('make fmt && make lint')];
  const sessions = [
    routine,
    [edit('b.md'), ...routine],
    [ok('make fmt'), edit('c.go'), ok('make docs')],
    [ok('make fmt'), ok('make docs')],
  ];
  expect(routinesIn(sessions.map((entries, id) => ({ id, entries })))).toMatchObject([
    { commands: ['make test', 'make fmt', 'make lint'], conditions: expect.stringContaining('editing `*.go` files') },
  ]);
});

describe('files that change together', () => {
  const commits = (count, ...paths) => Array.from({ length: count }, (_, id) => ({ id: String(id), paths }));
  const stepsOf = (history) =>
    companionsIn(history, new Set(history.flatMap(({ paths }) => paths))).map(({ steps }) => steps);

  test('make a recipe', () => {
    expect(stepsOf(commits(5, 'api.proto', 'api.pb.go'))).toEqual([
      ['Change `api.proto`.', 'Generate `api.pb.go` again.'],
    ]);
  });

  test.each([
    ['they are the settings of tools', commits(9, '.ci/a.yml', '.ci/b.yml')],
    ["one is the other's own test", commits(5, 'tax.js', 'test/tax.js')],
    ['they change apart as often', [...commits(5, 'a.js', 'b.js'), ...commits(5, 'a.js'), ...commits(5, 'b.js')]],
  ])('make no recipe if %s', (_, history) => expect(stepsOf(history)).toEqual([]));
});

test("a template's comments and unticked boxes name no command", () => {
  const body =
    '<!-- run `make all` -->\r\n- [ ] `make docs`\r\n- [x] `make test`, see `go`\r\n```sh\r\n$ make proto\r\n```';
  expect(commandsInText(body)).toEqual(['make test', 'make proto']);
});

describe('whatever a skill says, its file', () => {
  const always = (check) =>
    holds(
      fc.string({ unit: 'binary', maxLength: 200 }),
      fc.string({ unit: 'binary', maxLength: 2000 }),
      fc.boolean(),
      (title, conditions, isTaken) => {
        const memory = { id: 'm_1a', text: `# ${title}\n## When to use\n${conditions}`, summary: title, sources: [] };
        const { name, content } = skillFile(memory, new Set(isTaken ? [skillFile(memory).name] : []));
        check({ name, lines: content.split('\n') });
      },
    );

  test('has a valid name', () => always(({ name }) => expect(name).toMatch(/^(?=.{1,64}$)[a-z\d]+(-[a-z\d]+)*$/)));

  test('has a description of at most 1,024 characters', () =>
    always(({ lines }) => expect(JSON.parse(lines[2].slice('description: '.length)).length).toBeLessThanOrEqual(1024)));

  test('has front matter that nothing breaks out of', () => always(({ lines }) => expect(lines[5]).toBe('---')));
});
