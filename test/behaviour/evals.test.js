import { once } from 'node:events';
import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { apiOf, behaviour, NOTES, shared, uniqueName } from '../support/api.js';
import { writeSuite } from '../support/evals.js';
import { CLI, eventually, ROOT, scratchFolder, start, stop } from '../support/processes.js';
import { cliFor, createRepository, git } from '../support/shell.js';

const api = apiOf();
const server = shared[globalThis.MODE];
const inNewProject = (env, cwd) => cliFor(server, { MEMORY_PROJECT: uniqueName(), ...env }, cwd);
const runs = async (memory, suite, ...args) => (await memory.json(['eval', 'run', '--suite', suite, ...args])).runs;
const verdictsOf = ({ results }) => results.map(({ success }) => success);
const throwAways = async () => (await api.get('/v1/projects')).projects.filter(({ slug }) => slug.startsWith('eval-'));

const SMOKE = join(ROOT, 'evals/examples/memory-smoke');
const memories = [{ id: 'ledger', text: NOTES[0] }];
const question = {
  eval_type: 'grounded_answer',
  id: 'why',
  question: 'Why PostgreSQL for the ledger?',
  required_assertions: ['ACID'],
};

/** Runs `work` with a chat model on loopback, which restates the first memory and grades everything alike. */
async function withModel(work) {
  const model = createServer(async (request, response) => {
    const {
      answer,
      memories: [first],
    } = JSON.parse((await json(request)).messages.at(-1).content);
    const grades = JSON.stringify({ evidence_use: 0, reasoning_quality: 0, consistency: 0.5, maintainability: 0 });
    const content = answer
      ? `\`\`\`json\n${grades}\n\`\`\``
      : first
        ? `${first.text} [${first.id}]`
        : 'INSUFFICIENT EVIDENCE';
    response
      .writeHead(200, { 'content-type': 'application/json', connection: 'close' })
      .end(
        JSON.stringify({ choices: [{ message: { content } }], usage: { prompt_tokens: 90, completion_tokens: 10 } }),
      );
  });
  await once(model.listen(0, '127.0.0.1'), 'listening');
  await work({ DEEPSEEK_API_KEY: 'test-key', DEEPSEEK_BASE_URL: `http://127.0.0.1:${model.address().port}` }).finally(
    () => model.close(),
  );
}

behaviour('the recall gate', () => {
  describe("run with the manual's lines as typed", () => {
    const seen = {};
    let memory, passed;

    beforeAll(async () => {
      memory = inNewProject({}, await createRepository());
      cpSync(join(ROOT, 'evals'), join(memory.cwd, 'evals'), { recursive: true });
      const typed = (line) => memory(['eval', ...line.split(' ')]);
      const succeeds = async (line) =>
        expect({ line, ...(await typed(line)) }).toEqual({
          line,
          code: 0,
          stdout: expect.any(String),
          stderr: expect.not.stringMatching(/warning|error/),
        });
      const run = 'run --suite evals/suites/memory-improvement-v1 --condition';
      const compare = (baseline) =>
        `compare --baseline target/memory-evals/${baseline}.json --candidate target/memory-evals/full-memory.json --text`;
      const gate = 'gate --comparison target/memory-evals/comparison.json --policy evals/gates/research-v1.toml';

      await succeeds('doctor --suite evals/examples/memory-smoke');
      await succeeds(`${run} full-memory --dry-run`);
      seen.dryRunWroteFiles = existsSync(join(memory.cwd, 'target'));
      seen.earlyComparison = await typed(compare('no-memory'));

      await succeeds(`${run} no-memory --condition grep,full-memory`);
      passed = {};
      for (const baseline of ['no-memory', 'grep']) {
        await succeeds(compare(baseline));
        passed[baseline] = await typed(gate);
      }
      await succeeds(compare('full-memory'));
      seen.againstItself = await typed(gate);
    });

    test('writes nothing in a dry run', () => {
      expect(seen.dryRunWroteFiles).toBe(false);
    });

    test('says what to run first when there is nothing to compare', () => {
      expect(seen.earlyComparison).toMatchObject({
        code: 3,
        stderr: expect.stringContaining('memory eval run'),
      });
    });

    test('passes full-memory against no-memory and against grep', () => {
      for (const baseline of ['no-memory', 'grep'])
        expect(passed[baseline]).toMatchObject({
          code: 0,
          stdout: expect.stringContaining(`Passed: full-memory against ${baseline}`),
        });
    });

    test('fails full-memory against itself', () => {
      expect(seen.againstItself).toMatchObject({ code: 1, stdout: expect.stringContaining('Failed') });
    });

    test('records how a run was made', async () => {
      expect(JSON.parse(readFileSync(join(memory.cwd, 'target/memory-evals/full-memory.json')))).toMatchObject({
        suite_checksum: expect.stringMatching(/^[0-9a-f]{64}$/),
        label_status: 'model-labelled',
        git_head: (await git(memory.cwd, 'rev-parse', 'HEAD')).stdout.trim(),
        models: { embedding: (await api.get('/v1/capabilities')).features.semanticSearch.model, answer: null },
        settings: { corpus: 'suite', search_mode: 'hybrid' },
        summary: { token_usage: { total_tokens: 0 }, latency_ms: { p95: expect.any(Number) } },
      });
    });

    test('keeps its runs and comparisons on the server', async () => {
      const kept = await memory.json(['eval', 'list']);
      expect(kept.runs.map(({ condition }) => condition)).toEqual(['full-memory', 'grep', 'no-memory']);
      expect(kept.comparisons.map((comparison) => comparison.baseline_condition)).toEqual([
        'full-memory',
        'grep',
        'no-memory',
      ]);
    });

    test('leaves no throw-away project', async () => {
      expect(await throwAways()).toEqual([]);
    });
  });
});

behaviour('memory eval', () => {
  describe('with a question that shares no word with its memory', () => {
    let stdout, stderr, lexical, semantic;

    beforeAll(async () => {
      const asked = { eval_type: 'retrieval_qa', question: 'Which relational database holds our accounting?' };
      const suite = writeSuite({
        memories,
        items: [
          { ...asked, id: 'labelled', expected_memory_ids: ['ledger'] },
          { ...asked, id: 'misspelt', expected_memory_id: ['ledger'] },
        ],
      });
      ({ stdout, stderr } = await inNewProject()([
        'eval',
        'run',
        '--suite',
        suite,
        '--condition',
        'lexical,semantic',
        '--json',
      ]));
      [lexical, semantic] = JSON.parse(stdout).runs;
    });

    test('passes it under semantic and not under lexical', () => {
      expect(verdictsOf(lexical)).toEqual([false, null]);
      expect(verdictsOf(semantic)).toEqual([true, null]);
    });

    test('gives no score to an item without labels', () => {
      expect(semantic.results.map(({ scores }) => scores)).toEqual([{ recall_at_k: 1, mrr: 1, ndcg: 1 }, {}]);
    });

    test('warns of a misspelt label', () => {
      expect(stderr).toMatch(/"expected_memory_id" is unknown[^]*neither pass nor fail: misspelt/);
    });
  });

  describe('compare', () => {
    const seen = {};
    let memory;

    beforeAll(async () => {
      memory = inNewProject();
      const suite = writeSuite({ items: [question] });
      for (const [path, out] of [
        [suite, 'a1.json'],
        [suite, 'a2.json'],
        [SMOKE, 'b.json'],
      ])
        await runs(memory, path, '--condition', 'no-memory', '--out', out, '--no-save');
      const compare = ['eval', 'compare', '--baseline', 'a*.json', '--no-save', '--candidate'];
      seen.differentSuites = await memory([...compare, 'b.json']);
      seen.withGlob = await memory.json([...compare, 'a1.json']);
      seen.overItsInput = await memory([...compare, 'a1.json', '--out', './a2.json']);
      const artifact = JSON.parse(readFileSync(join(memory.cwd, 'a2.json')));
      const models = { ...artifact.models, answer: 'groq/large' };
      writeFileSync(join(memory.cwd, 'c.json'), JSON.stringify({ ...artifact, models }));
      seen.differentModels = await memory([...compare, 'c.json']);
    });

    test('refuses runs of different suites', () => {
      expect(seen.differentSuites).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('different suites'),
      });
    });

    test('takes the runs that a glob matches as repeats', () => {
      expect(seen.withGlob).toMatchObject({ paired_items: 1, baseline_runs: { length: 2 } });
    });

    test('refuses to write over one of its inputs', () => {
      expect(seen.overItsInput).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('would replace'),
      });
    });

    test('warns when the runs used different models', () => {
      expect(seen.differentModels).toMatchObject({
        stdout: expect.stringMatching(/metric +items +no-memory +no-memory +change/),
        stderr: expect.stringContaining('(offline, groq/large)'),
      });
    });

    test('stores nothing on the server with --no-save', async () => {
      expect(await memory.json(['eval', 'list'])).toEqual({ runs: [], comparisons: [] });
    });
  });

  describe('with a suite that runs commands', () => {
    const seen = {};
    let memory, suite, without, withMemory;

    beforeAll(async () => {
      memory = inNewProject({ TMPDIR: scratchFolder() });
      suite = join(scratchFolder(), "it's a $(suite)");
      cpSync(join(ROOT, 'evals/examples/agent-build'), suite, { recursive: true });
      seen.notAllowed = await memory(['eval', 'run', '--suite', suite]);
      seen.dryRun = (await memory(['eval', 'run', '--suite', suite, '--dry-run'])).stdout;

      [without, withMemory] = await runs(memory, suite, '--allow-shell', '--condition', 'no-memory,full-memory');
    });

    test('needs --allow-shell', () => {
      expect(seen.notAllowed).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('--allow-shell'),
      });
    });

    test('shows the commands in a dry run', () => {
      expect(seen.dryRun).toContain('$ cp service.env before.env');
    });

    test('gives them memory only under a condition that has it', () => {
      expect(verdictsOf(without)).toEqual([true, false, false]);
      expect(verdictsOf(withMemory)).toEqual([true, true, true]);
    });

    test('runs them in a copy of the fixture, which it removes', () => {
      expect(readdirSync(join(suite, 'fixture'))).toEqual(['service.env']);
      expect(readdirSync(memory.env.TMPDIR)).toEqual([]);
    });
  });

  describe('with an agent that searches by itself', () => {
    let both;

    beforeAll(async () => {
      const report = `echo '{"input_tokens": 7, "output_tokens": 3}' > {run_dir}/token-usage.json`;
      const suite = writeSuite({
        memories,
        files: { 'app/README': '' },
        items: [
          {
            eval_type: 'agent_build_task',
            id: 'search',
            prompt: 'Go',
            fixture: 'app',
            agent_command: `${report}; "$NODE" "$CLI" search ledger > found`,
            required_content: [{ file: 'found', contains: 'ACID' }],
          },
        ],
      });
      both = await runs(
        inNewProject({ NODE: process.execPath, CLI }),
        suite,
        '--allow-shell',
        '--condition',
        'grep,lexical',
      );
    });

    test('lets it find memories only under a memory condition', () => {
      expect(both.map(verdictsOf)).toEqual([[false], [true]]);
    });

    test('counts the tokens that it reports', () => {
      expect(both[1].summary.token_usage.total_tokens).toBe(10);
    });
  });

  describe('with a throw-away project', () => {
    const seen = {};
    let memory;

    beforeAll(async () => {
      memory = inNewProject();
      const suite = writeSuite({
        memories,
        items: [{ eval_type: 'command_task', id: 'wait', command: 'touch started; sleep 600' }],
      });
      const args = ['eval', 'run', '--suite', suite, '--allow-shell'];
      const child = start(process.execPath, [CLI, ...args], { env: memory.env, cwd: memory.cwd });
      await eventually(() => existsSync(join(memory.cwd, 'started')));
      seen.whileRunning = await throwAways();
      seen.interrupted = await stop(child, 'SIGINT');

      const { token } = (await api.issue({ globalRole: 'writer' })).issued;
      seen.asWriter = await memory(args, { env: { MEMORY_TOKEN: token } });
    });

    test('removes the project when the run is interrupted', async () => {
      expect(seen.whileRunning).toHaveLength(1);
      expect(seen.interrupted).toMatchObject({ code: 1, stderr: expect.stringContaining('Interrupted') });
      expect(await throwAways()).toEqual([]);
    });

    test('refuses a token that could not remove the project', () => {
      expect(seen.asWriter).toMatchObject({
        code: 4,
        stderr: expect.stringContaining('--skip-seed'),
      });
    });

    test('writes no result for a run that did not finish', () => {
      expect(readdirSync(join(memory.cwd, 'target/memory-evals'))).toEqual([]);
    });
  });

  describe('with a model', () => {
    const seen = {};
    let memory, bare, full, code, stdout;

    beforeAll(async () => {
      const suite = writeSuite({ memories, items: [question], manifest: 'default_profile = "llm"' });
      const run = ['eval', 'run', '--suite', suite];
      seen.withoutKey = await inNewProject()(run);
      await withModel(async (env) => {
        memory = inNewProject(env);
        [bare, full] = await runs(memory, suite, '--condition', 'no-memory,full-memory', '--llm-judge');
        ({ code, stdout } = await memory([...run, '--repeat', '3', '--max-cost', '150', '--json']));
      });
      seen.failedCode = (await memory([...run, '--out', 'failed'])).code;
    });

    test('needs an API key', () => {
      expect(seen.withoutKey).toMatchObject({ code: 2, stderr: expect.stringContaining('DEEPSEEK_API_KEY') });
    });

    test('has the model answer and judge', () => {
      expect(verdictsOf(bare)).toEqual([false]);
      expect(full).toMatchObject({
        models: { answer: 'deepseek/deepseek-flash', judge: 'deepseek/deepseek-flash' },
        results: [
          {
            success: true,
            memory_ids: ['ledger'],
            scores: { judge_consistency: 0.5 },
            token_usage: { total_tokens: 100 },
          },
        ],
      });
    });

    test('stops at --max-cost', () => {
      expect(code).toBe(1);
      expect(verdictsOf(JSON.parse(stdout).runs[0])).toEqual([true, true, null]);
    });

    test('leaves nothing behind when the model fails', async () => {
      expect(seen.failedCode).toBe(6);
      expect(readdirSync(join(memory.cwd, 'failed'))).toEqual([]);
      expect(await throwAways()).toEqual([]);
    });
  });

  test('doctor fails a suite that cannot run', async () => {
    const memory = inNewProject();
    for (const [suite, name] of [
      ['nowhere', 'suite.load'],
      [writeSuite({ items: [question], manifest: 'min_items = 2' }), 'suite.min_items'],
    ]) {
      const { code, stdout } = await memory(['eval', 'doctor', '--suite', suite, '--json']);
      expect(code).toBe(1);
      expect(JSON.parse(stdout).checks.filter(({ status }) => status === 'fail')).toMatchObject([{ name }]);
    }
  });

  test('run refuses unreviewed labels with --fail-on-unreviewed-labels', async () => {
    const memory = inNewProject();
    expect(await memory(['eval', 'run', '--suite', SMOKE, '--fail-on-unreviewed-labels'])).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('model-labelled'),
    });
  });

  describe('scaffold', () => {
    const seen = {};
    let memory, scaffold, saved;

    beforeAll(async () => {
      const project = api.project();
      memory = cliFor(server, { MEMORY_PROJECT: project.slug });
      scaffold = ['eval', 'scaffold', '--out', 'ours', '--limit', '4'];
      seen.emptyProjectCode = (await memory(scaffold)).code;
      saved = await project.addAll(NOTES);
      await project.indexed();
      for (const query of ['when do deploys go out', 'When do deploys go out?', 'signing certificates', 'invoices PDF'])
        await project.search(query);
      await project.delete(`/memories/${saved[4].id}`);

      await memory.json([...scaffold, '--dry-run']);
      seen.filesAfterDryRun = readdirSync(memory.cwd);
      seen.items = (await memory.json(scaffold)).items;
    });

    test('refuses a project with nothing in it', () => {
      expect(seen.emptyProjectCode).toBe(3);
    });

    test('writes nothing in a dry run', () => {
      expect(seen.filesAfterDryRun).toEqual([]);
    });

    test('drafts items from the commonest queries, and then from memories', () => {
      expect(seen.items).toMatchObject([
        { question: 'When do deploys go out?', expected_memory_ids: [saved[1].id] },
        { question: 'signing certificates', expected_memory_ids: [saved[5].id] },
        { memory_capability: 'keywords' },
        { memory_capability: 'keywords' },
      ]);
    });

    test('does not overwrite a suite', async () => {
      expect((await memory(scaffold)).code).toBe(5);
    });

    test('drafts a suite that passes', async () => {
      for (const [corpus, ...args] of [['suite'], ['project', '--skip-seed']])
        expect(await runs(memory, 'ours', ...args)).toMatchObject([
          { label_status: 'draft', settings: { corpus }, summary: { passed_items: 4 } },
        ]);
    });
  });
});
