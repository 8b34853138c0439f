import { describedByModel } from '../../services/loops/catalogue/context-pack-refresh/layout.ts';
import { factKey, readFileFacts } from '../../checkout/facts/read-files.ts';
import { receiptOf, reconcile } from '../../services/loops/catalogue/context-pack-refresh/reconcile.ts';
import { staleWarnings } from '../../services/loops/catalogue/context-pack-refresh/stale.ts';
import { survey } from '../../services/loops/catalogue/context-pack-refresh/survey.ts';
import { modulesOf } from '../../services/loops/catalogue/modules.ts';
import { anyText, fc, holds, holdsAsync } from '../support/properties.js';

const remote = 'github.com/acme/shop';
const FILES = {
  'package.json': JSON.stringify(
    { name: 'shop', engines: { node: '>=20' }, scripts: { pretest: 'tsc', test: 'jest' } },
    null,
    2,
  ),
  'pnpm-lock.yaml': '',
  'api/pyproject.toml':
    '[project]\nname = "api"\nrequires-python = ">=3.11"\n\n[tool.poetry]\n[tool.pytest.ini_options]\n',
  'go.mod': 'module github.com/acme/shop\n\ngo 1.22\n',
  'Cargo.toml': '[workspace]\nmembers = ["crates/*"]\n',
  'pom.xml':
    '<project>\n<parent><artifactId>boot</artifactId></parent>\n<artifactId>shop</artifactId>\n<java.version>21</java.version>\n</project>',
  'build.gradle.kts': 'plugins { java }\ntasks.register("smoke") {}\n',
  gradlew: '',
  Makefile: 'CC := gcc\n.PHONY: lint\nlint: ## Check the style\n\truff .\ndocs:\n\t@echo hi\n\tmkdocs build\n',
  '.github/workflows/ci.yml':
    'on: [push]\njobs:\n  a:\n    steps:\n      - run: |\n          pnpm install\n          pnpm test\n',
  '.github/workflows/stale.yml': 'on: schedule\njobs:\n  a:\n    steps:\n      - run: make test-stale\n',
  'AGENTS.md': '# Shop\n\nIt sells things.\n\n## Style\n\n- Never use `var`.\n',
  'src/ui/page.ts': "import { rows } from '../db/rows.ts';\n",
  'src/db/rows.ts': "import pg from 'pg';\n",
  'test/page.test.ts': "import '../src/ui/page.ts';\n",
};

const surveyOf = (files, commits = []) =>
  survey({
    remote,
    files: async () => Object.keys(files).map((path) => ({ path, bytes: files[path].length })),
    text: async (path) => files[path] ?? null,
    log: async () => commits,
  });
const textsOf = ({ facts }) => Object.fromEntries(facts.map(({ key, text }) => [key, text]));

describe('the survey', () => {
  test('reads commands, rules and layout', async () => {
    const found = await surveyOf(FILES);
    const expected = {
      'commands:package.json': /`pnpm install`\n- `pnpm run test`: `jest`$/,
      'commands:api/pyproject.toml': /in `api`:\n- `poetry install`\n- `poetry run pytest`$/,
      'commands:go.mod': /go test \.\/\.\.\./,
      'commands:Cargo.toml': /cargo test --workspace/,
      'commands:build.gradle.kts': /\.\/gradlew smoke/,
      'commands:Makefile': /:\n- `make lint`: Check the style\n- `make docs`: `mkdocs build`$/,
      'project:pom.xml': /project `shop`\n- It needs Java `21`/,
      'ci:.github/workflows/ci.yml': /commands:\n- `pnpm test`$/,
      'rules:AGENTS.md': /:\n## Style\n- Never use `var`\.$/,
      imports: /`src\/db` imports none of the others\n- `src\/ui` imports `src\/db`/,
      'habit-tests': /`\*\.test\.ts` and lie under `test\/`/,
    };
    for (const [key, text] of Object.entries(expected)) expect(textsOf(found)[key]).toMatch(text);
  });

  test('passes over a workflow that does not run on a change', async () => {
    expect(textsOf(await surveyOf(FILES))['ci:.github/workflows/stale.yml']).toBeUndefined();
  });

  test.each([
    ['it is not UTF-8 text', 10, null],
    ['it is larger than 256 KB', 2 ** 22, null],
    ['it is larger than 256 KB', 2 ** 19, '#'.repeat(2 ** 19)],
  ])('says of an unreadable file that %s (%#)', async (reason, bytes, text) => {
    const code = { files: async () => [{ path: 'Makefile', bytes }], text: async () => text };
    expect((await readFileFacts(code, ['Makefile'])).unreadable).toEqual([{ path: 'Makefile', reason }]);
  });

  test('anchors a rule to its lines', async () => {
    expect((await surveyOf(FILES)).facts.find(({ key }) => key === 'rules:AGENTS.md').places).toEqual([
      { path: 'AGENTS.md', startLine: 7, endLine: 7 },
    ]);
  });

  test('is the same with CRLF, a new version and another source file', async () => {
    const changed = {
      ...FILES,
      'package.json': FILES['package.json'].replace('{', '{\n  "version": "2.0.0",'),
      'src/ui/more.ts': '',
    };
    const saved = Object.fromEntries(
      Object.entries(changed).map(([path, text]) => [path, text.replaceAll('\n', '\r\n')]),
    );
    expect(textsOf(await surveyOf(saved))).toEqual(textsOf(await surveyOf(FILES)));
  });

  test('reads the other files, whatever one of them holds', () =>
    holdsAsync(
      fc.constantFrom(...Object.keys(FILES).filter((path) => path !== 'Makefile')),
      fc.oneof(anyText, fc.json()),
      async (path, text) => {
        const found = await surveyOf({ ...FILES, [path]: text });
        expect(found.unreadable.filter((file) => file.path !== path)).toEqual([]);
        expect(textsOf(found)).toHaveProperty(['commands:Makefile']);
      },
    ));

  const commits = Array(8).fill({ subject: 'fix(ui): a thing', paths: ['src/ui/page.ts', 'CHANGELOG.md'] });
  const habits = async (history) => Object.keys(textsOf(await surveyOf({ 'CHANGELOG.md': '' }, history)));

  test('takes habits from history', async () => {
    expect(await habits(commits)).toEqual(['habit-commits', 'habit-change-notes']);
  });

  test('takes no habit from too short a history', async () => {
    expect(await habits(commits.slice(1))).toEqual([]);
  });

  test('looks through folders that only wrap the modules', () => {
    expect(
      modulesOf(['src/main/java/com/acme/web/A.java', 'src/main/java/com/acme/db/B.java', 'examples/a.js']),
    ).toEqual(['src/main/java/com/acme/db', 'src/main/java/com/acme/web']);
  });

  test("keeps a model's words for a module only if it cites one of that module's files", async () => {
    const { facts, paths } = await surveyOf(FILES);
    const modules = ['src/db', 'src/ui'].map((path) => ({ path, purpose: 'Reads rows', file: 'src/db/rows.ts' }));
    const can = { askModel: async () => JSON.stringify({ modules }) };
    expect(
      await describedByModel(
        can,
        facts.find(({ key }) => key === 'modules'),
        paths,
      ),
    ).toMatch(/`src\/db`: Reads rows\n- `src\/ui`$/);
  });
});

/** Simulates a project whose queue of proposals is about one fact. */
function team(key = 'commands:Makefile') {
  const [memories, proposals] = [[], []];
  return {
    memories,
    run(text, more) {
      const changes = reconcile({
        remote,
        facts: text ? [{ key, text }] : [],
        unreadable: [],
        memories,
        proposals,
        ...more,
      });
      for (const change of changes) {
        const memoryIds = change.memoryId ? [change.memoryId] : [];
        proposals.unshift({
          id: `p${proposals.length}`,
          type: change.type,
          status: 'pending',
          evidence: [receiptOf(remote, change)],
          memoryIds,
          text,
        });
      }
      return changes.map(({ type }) => type);
    },
    decide(decision, index = 0) {
      const proposal = proposals[index];
      if (proposal?.status !== 'pending' || decision === 'wait') return;
      proposal.status = decision === 'reject' ? 'rejected' : 'approved';
      if (decision === 'reject') return;
      const text = decision === 'edit' ? 'In my words' : proposal.text;
      proposal.memoryIds = ['m'];
      if (proposal.type === 'add')
        memories[0] ??= { id: 'm', externalId: factKey(remote, key), status: 'active', text };
      else
        Object.assign(memories[0], proposal.type === 'update' ? { text, status: 'active' } : { status: 'deprecated' });
    },
  };
}

describe('what is proposed', () => {
  test('is nothing on a second run, whatever came before and whatever was decided', () =>
    holds(
      fc.array(fc.tuple(fc.constantFrom('a', 'b', 'c', null), fc.constantFrom('wait', 'approve', 'edit', 'reject'))),
      (steps) => {
        const { run, decide } = team();
        for (const [text, decision] of steps) {
          if (run(text).length > 0) decide(decision);
          expect(run(text)).toEqual([]);
        }
      },
    ));

  test('follows a fact that changes, changes back, goes and returns', () => {
    const { run, decide } = team();
    const step = (text) => [run(text), decide('approve')][0];
    expect(['a', 'b', 'a', null, 'a'].flatMap(step)).toEqual(['add', 'update', 'update', 'deprecate', 'update']);
  });

  test('updates the older of two additions that were both approved', () => {
    const { run, decide } = team();
    expect(run('a')).toEqual(['add']);
    expect(run('b')).toEqual(['add']);
    [1, 0].forEach((index) => decide('approve', index));
    expect(run('b')).toEqual(['update']);
  });

  test('is nothing for the memory of a broken file', () => {
    const { run, decide } = team();
    run('a');
    decide('approve');
    expect(run(null, { unreadable: ['Makefile'] })).toEqual([]);
  });

  test('is nothing for a memory that was deleted', () => {
    const { run, decide, memories } = team();
    run('a');
    decide('approve');
    memories[0].status = 'deleted';
    expect(run('b')).toEqual([]);
  });

  test('is nothing if only a habit has changed', () => {
    const { run } = team('habit-commits');
    expect(run('a')).toEqual(['add']);
    expect(run('b')).toEqual([]);
  });

  test('is nothing for rules that are already ingested', () => {
    const { run, memories } = team('rules:AGENTS.md');
    memories.push({ id: 'd', status: 'active', externalId: `doc:${remote}:AGENTS.md#Style#` });
    expect(run('a')).toEqual([]);
  });
});

test('a memory is stale if it is marked or has lost its file in this repository', () => {
  const sources = [
    { path: 'src' },
    { path: 'old.ts' },
    { path: 'old.ts', repository: 'github.com/acme/other' },
    { path: 'src/a.ts' },
  ];
  const memories = sources.map((source, id) => ({
    id,
    status: 'active',
    sources: [source],
    staleReason: id === 3 ? 'Changed' : null,
  }));
  expect(staleWarnings(memories, { remote, paths: ['src/a.ts'] }).map(({ memoryId }) => memoryId)).toEqual([1, 3]);
});
