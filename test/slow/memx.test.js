import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { conversation, haystack, memxWith, verdictsOf } from '../support/memx.js';
import {
  chatReply,
  mem0Service,
  OPEN_SOURCE_MEM0,
  status,
  supermemoryService,
  withServer,
} from '../support/memx-services.js';
import { cliWith } from '../support/shell.js';

const TALK = 'run --dataset locomo --source talk.json --adapter';
const TALKS = 'run --dataset locomo --source talks.json --adapter';
const WORDS = 'my/adapters.mjs:Words';
const stagesOf = ({ questions }) => questions.map(({ diagnosis }) => diagnosis?.stage);
const idsOf = ({ questions }) => questions.map(({ question_id }) => question_id);

describe('a run with no model', () => {
  describe('that is debugged afterwards', () => {
    const seen = {};
    let memx, code, stdout, ingested;

    beforeAll(async () => {
      memx = memxWith();
      ({ code, stdout } = await memx(`${TALK} ${WORDS}`));

      ingested = memx.read('seen.jsonl');
      seen.report = (await memx('debug')).stdout;
      seen.oneQuestion = (await memx('debug talk-1_q0000')).stdout;
      seen.reportAsJson = await memx.json('debug');
      seen.unknownQuestion = await memx('debug q9');
    });

    test('is scored by its evidence', () => {
      expect(code).toBe(0);
      expect(stdout).toMatch(/2 passed, 1 failed, 1 unscored/);
      expect(stdout).toMatch(/multi_hop +1 +0\.000 +\S+ +1\.000 +0\.500 +0\.000/);
      expect(stdout).toMatch(/top 10: 0\.833 \(3 questions\)[^]*Retrieval Failure +1 +100\.0%[^]*No judge model/);
    });

    test('has its failure explained', () => {
      expect(seen.report).toMatch(/1 failure in 4[^]*talk-1_q0002[^]*not retrieved: turn D2:2[^]*4 added/);
      expect(seen.reportAsJson).toMatchObject({ failures: [{ question_id: 'talk-1_q0002', stage: 4 }] });
    });

    test('has a question shown by its id', () => {
      expect(seen.oneQuestion).toMatch(/expected \(gold\): +Biscuit[^]*\nPASS/);
    });

    test('has its ids listed when an unknown one is given', () => {
      expect(seen.unknownQuestion).toMatchObject({ code: 3, stderr: expect.stringContaining('talk-1_q0003') });
    });

    test('is debugged without the adapter', () => {
      expect(memx.read('seen.jsonl')).toBe(ingested);
    });
  });

  describe("with a data set and an adapter of the user's own", () => {
    let memx, run;

    beforeAll(async () => {
      memx = memxWith();
      run = await memx.json('run --dataset mine --source haystack.json --adapter my.adapters:Words');
    });

    test('picks the loader by the shape of the file', () => {
      expect(stagesOf(run)).toEqual([2, undefined]);
      expect(run.summary.headline).toMatchObject({ value: 0, questions: 1 });
    });

    test('shows the adapter no labels', () => {
      expect(memx.read('seen.jsonl')).not.toMatch(/answer|_abs/);
    });
  });

  describe('that draws a question at random', () => {
    let memx, drawn, ingested, again;

    beforeAll(async () => {
      memx = memxWith();
      drawn = await memx.json(`${TALKS} ${WORDS} --limit 1 --random`);
      ingested = memx.read('seen.jsonl');
      again = await memx(`${TALKS} ${WORDS} --limit 1 --random --seed ${drawn.seed} --skip-ingest --json`);
    });

    test("ingests that question's whole history", () => {
      expect(ingested.trim().split('\n')).toHaveLength(2);
    });

    test('draws the same one again from the same seed', () => {
      expect(idsOf(JSON.parse(again.stdout))).toEqual(idsOf(drawn));
    });

    test('ingests nothing with --skip-ingest', () => {
      expect(again.stderr).toMatch(/Drew 1 of 8 questions[^]*Nothing is stored/);
      expect(memx.read('seen.jsonl')).toBe(ingested);
    });
  });

  test('tells a store that lost the facts from one that cannot list them', async () => {
    const memx = memxWith();
    expect(stagesOf(await memx.json(`${TALK} my/adapters:Forgetful --limit 3`))).toEqual([1, 1, 1]);
    expect(stagesOf(await memx.json(`${TALK} my/adapters:Opaque --limit 3`))).toEqual([undefined, undefined, null]);
  });

  test('skips only the case whose adapter never gets ready', async () => {
    const run = await memxWith().json(`${TALKS} my/adapters:Stuck --ready-timeout 0`);
    expect(run.skipped).toEqual([
      { case_id: 'talk-1', questions: 4, reason: expect.stringContaining('--ready-timeout') },
    ]);
    expect(run.questions.map(({ case_id }) => case_id)).toEqual(Array(4).fill('talk-2'));
  });

  test('keeps the results that it saved at Ctrl-C through a later run that scores nothing', async () => {
    const memx = memxWith();
    expect((await memx(`${TALK} my/adapters:Interrupted`)).code).toBe(130);
    await memx(`${TALK} my/adapters:Garbled`);
    expect(JSON.parse(memx.read('.memx/last_run.json'))).toMatchObject({
      complete: false,
      questions: [{ question_id: 'talk-1_q0000' }],
    });
  });

  test('debug refuses a saved run that was cut down', async () => {
    const cut = JSON.stringify({ format: 1, questions: [{ judge_verdict: 'FAIL' }] });
    const { code, stderr } = await memxWith({}, { '.memx/last_run.json': cut })('debug');
    expect(code).toBe(2);
    expect(stderr).toContain('Run "memx run" again');
  });

  test('does not let a data set repaint the terminal', async () => {
    const memx = memxWith({}, { 'talk.json': JSON.stringify([conversation()]).replaceAll('kayak', 'kayak\\u001b[2J') });
    await memx(`${TALK} ${WORDS}`);
    const { stdout } = await memx('debug');
    expect(stdout).toContain('kayak\ufffd[2J');
    expect(stdout).not.toContain('\u001b');
  });
});

test.each([
  ['debug', 3, 'Run "memx run" here first'],
  ['datasets pull nothing', 3, 'Choose from: locomo'],
  ['datasets pul locomo', 2, '"pul" is not expected'],
  ['run --dataset locomo', 2, '--adapter'],
  [`run --dataset mine --adapter ${WORDS}`, 2, '--source'],
  [`run --dataset locomo --source gone.json --adapter ${WORDS}`, 3, 'no file gone.json'],
  [`run --dataset locomo --source my --adapter ${WORDS}`, 2, 'Cannot read my'],
  [`${TALK} ${WORDS} --random`, 2, '--random needs --limit'],
  [`${TALK} ${WORDS} --limit 0`, 2, 'Give 1 or more'],
  [`${TALK} ${WORDS} --judge-model anthropic/claude`, 2, 'ANTHROPIC_API_KEY'],
  [`${TALK} ${WORDS} --answer-model acme/model`, 2, 'no provider "acme"'],
  [`${TALK} zep`, 2, 'MODULE:CLASS'],
  [`${TALK} supermemory`, 4, 'SUPERMEMORY_API_KEY'],
  [`${TALK} mem0`, 4, 'MEM0_API_KEY'],
  [`${TALK} gone.js:Words`, 3, 'no module gone.js'],
  [`${TALK} my/adapters:Other`, 2, 'It exports: Forgetful'],
  [`${TALK} my/adapters:Incomplete`, 2, 'lacks ingest_session, export_state'],
  [`${TALK} my/adapters:Garbled`, 1, 'retrieved_facts.0.fact_id'],
])('memx %s exits with %d and says why', async (line, exitCode, words) => {
  const { code, stdout, stderr } = await memxWith()(`${line} --json`);
  expect(code).toEqual(exitCode);
  expect(JSON.parse(stdout).error.detail).toContain(words);
  expect(stderr).not.toMatch(/^\s+at /m);
});

describe('models', () => {
  const dataOf = ({ body }) => JSON.parse(body.messages[1].content);

  describe('that answer and judge', () => {
    const seen = {};
    let run;

    beforeAll(() => {
      const answer = (request) => {
        const { facts, candidate_answer, gold_answer } = dataOf(request);
        if (facts) return chatReply('Biscuit');
        if ('temperature' in request.body)
          return (response) =>
            response
              .writeHead(400, { 'content-type': 'application/json' })
              .end('{"error": {"message": "Unsupported value: temperature"}}');
        const verdict = candidate_answer === gold_answer ? 'pass' : 'FAIL';
        return chatReply(`\`\`\`json\n${JSON.stringify({ verdict, reasoning: 'Compared.' })}\n\`\`\``);
      };
      return withServer(answer, async (url, requests) => {
        const memx = memxWith({ OPENAI_API_KEY: 'one', OPENAI_BASE_URL: url, GROQ_API_KEY: 'two', GROQ_BASE_URL: url });
        run = await memx.json(`${TALK} ${WORDS} --limit 3 --answer-model groq/meta/llama`);
        seen.firstRequests = requests.slice(0, 2);
        seen.askedAt = dataOf(requests[0]).asked_at;
        seen.withTemperature = requests.filter(({ body }) => 'temperature' in body);
      });
    });

    test("decide each question's verdict", () => {
      expect(verdictsOf(run)).toEqual(['PASS', 'FAIL', 'FAIL']);
      expect(stagesOf(run)).toEqual([undefined, 0, 4]);
    });

    test("are each called with their own provider's key", () => {
      expect(seen.firstRequests).toMatchObject([
        { key: 'Bearer two', body: { model: 'meta/llama' } },
        { key: 'Bearer one', body: { model: 'gpt-4o-mini', temperature: 0, response_format: { type: 'json_object' } } },
      ]);
    });

    test('are told when the question was asked', () => {
      expect(seen.askedAt).toBe('2024-06-02T00:05:00.000Z');
    });

    test('are not sent an option again once they have refused it', () => {
      expect(seen.withTemperature).toHaveLength(1);
    });
  });

  describe('that misbehave', () => {
    const seen = {};

    beforeAll(() => {
      const answer = (request) => (dataOf(request).question.includes('greyhound') ? chatReply('Yes!') : status(401));
      return withServer(answer, async (url) => {
        const memx = memxWith({ OPENAI_API_KEY: 'one', OPENAI_BASE_URL: url });
        seen.failedRun = await memx(`${TALK} ${WORDS}`);
        seen.verdicts = verdictsOf(JSON.parse(memx.read('.memx/last_run.json')));
        seen.judgeModel = (await memx.json(`${TALK} ${WORDS} --judge-model none`)).judge_model;
      });
    });

    test('end the run when they refuse the key', () => {
      expect(seen.failedRun).toMatchObject({
        code: 6,
        stderr: expect.stringContaining('check the API key'),
      });
    });

    test('leave a question unscored if their verdict is unreadable', () => {
      expect(seen.verdicts).toEqual(['UNSCORED']);
    });

    test('can be turned off with --judge-model none', () => {
      expect(seen.judgeModel).toBeNull();
    });
  });
});

describe('other systems', () => {
  describe('hosted Mem0', () => {
    const seen = {};
    let run, refused;

    beforeAll(() => {
      return withServer(mem0Service(), async (url, requests) => {
        run = await memxWith({ MEM0_API_KEY: 'key', MEM0_BASE_URL: url }).json(`${TALK} mem0 --limit 2`);
        seen.firstAddition = requests.find(({ route }) => route.endsWith('/add/')).body;
        refused = await memxWith({ MEM0_API_KEY: 'wrong', MEM0_BASE_URL: url })(`${TALKS} mem0`);
      });
    });

    test('has its retired memory named as the cause of a failure', () => {
      expect(verdictsOf(run)).toEqual(['PASS', 'FAIL']);
      expect(run.questions[1].diagnosis).toMatchObject({
        stage: 4,
        rationale: expect.stringContaining('No longer active'),
      });
    });

    test('is listed to its last page', () => {
      expect(run.cases[0].diff.counts.added).toBe(4);
    });

    test("is sent each turn's date and speaker", () => {
      expect(seen.firstAddition).toMatchObject({
        messages: [{ role: 'user', content: expect.stringMatching(/^\[2024-05-08 13:56\] Ines: I adopted/) }, {}],
        timestamp: Date.UTC(2024, 4, 8, 13, 56) / 1000,
      });
    });

    test('ends the run with advice if its key is wrong', () => {
      expect(refused).toMatchObject({ code: 4, stderr: expect.stringContaining('Check MEM0_API_KEY') });
    });
  });

  describe('open-source Mem0', () => {
    let memx, run;

    beforeAll(async () => {
      memx = memxWith({ OPENAI_API_KEY: 'key', MEM0_LLM_MODEL: 'small', MEM0_TELEMETRY: undefined }, OPEN_SOURCE_MEM0);
      run = await memx.json(`${TALK} mem0 --limit 2 --judge-model none`);
    });

    test('is loaded from the working folder', () => {
      expect(run.adapter).toBe('mem0 (open source)');
      expect(stagesOf(run)).toEqual([undefined, 4]);
    });

    test('gets the chosen model, with telemetry off', () => {
      expect(JSON.parse(memx.read('mem0.json'))).toMatchObject({
        llm: { config: { model: 'small' } },
        telemetry: 'false',
      });
    });
  });

  describe('Supermemory', () => {
    const seen = {};
    let run;

    beforeAll(() => {
      return withServer(supermemoryService(), async (url) => {
        const memx = memxWith({ SUPERMEMORY_API_KEY: 'key', SUPERMEMORY_BASE_URL: url });
        const line = 'run --dataset longmemeval --source haystack.json --adapter supermemory --limit 1';
        run = await memx.json(line);
        seen.stages = stagesOf(await memx.json(`${line} --skip-ingest --top-k 1`));
      });
    });

    test('is retried and waited for until it has every turn', () => {
      expect(run.cases[0].diff.counts.added).toBe(6);
    });

    test('has its chunks counted as hits', () => {
      expect(verdictsOf(run)).toEqual(['PASS']);
      expect(run.summary.headline.value).toBe(1);
    });

    test('has a failed update shown by its links', () => {
      expect(seen.stages).toEqual([3]);
    });
  });
});

describe('downloads', () => {
  const cached = (memx) => readdirSync(join(memx.cwd, 'cache/datasets'));

  describe('of a data set that a run needs', () => {
    const seen = {};
    let memx;

    beforeAll(() => {
      let file = [conversation()];
      return withServer(
        () => file,
        async (url, requests) => {
          memx = memxWith({ MEMX_DATASETS_URL: url });
          seen.questionIds = idsOf(await memx.json(`run --dataset locomo --adapter ${WORDS} --limit 1`));
          seen.secondPull = await memx.json('datasets pull LoCoMo');
          seen.routes = requests.map(({ route }) => route);
          seen.cached = (await memx.json('datasets list')).datasets.map(({ cached }) => cached);
          file = status(500);
          seen.forcedCode = (await memx('datasets pull locomo --force')).code;
        },
      );
    });

    test('happen once', () => {
      expect(seen.questionIds).toEqual(['talk-1_q0000']);
      expect(seen.secondPull).toMatchObject({ downloaded: false });
      expect(seen.routes).toEqual(['GET /locomo10.json']);
    });

    test('are shown in the list of data sets', () => {
      expect(seen.cached).toEqual([true, false, false, false]);
    });

    test('keep the old file if --force fails', () => {
      expect(seen.forcedCode).toBe(6);
      expect(JSON.parse(memx.read('cache/datasets/locomo10.json'))).toEqual([conversation()]);
    });
  });

  test.each([
    ['locomo', (response) => response.end('<html>Sign in</html>'), 'not a whole locomo file'],
    [
      'locomo',
      (response) => response.writeHead(200, { 'content-length': 99 }).write('[', () => response.destroy()),
      '--source',
    ],
    ['longmemeval-oracle', [haystack()], 'checksum is wrong'],
  ])('of %s that go wrong (%#) leave nothing', (name, reply, words) =>
    withServer(
      () => reply,
      async (url) => {
        const memx = memxWith({ MEMX_DATASETS_URL: url });
        expect(await memx(`datasets pull ${name}`)).toMatchObject({ code: 6, stderr: expect.stringContaining(words) });
        expect(cached(memx)).toEqual([]);
      },
    ),
  );
});

describe('the memory adapter, with no server running and no embedding model', () => {
  const seen = {};

  beforeAll(async () => {
    const memx = memxWith({ MEMORY_PORT: '0', MEMORY_EMBEDDING_MODEL: 'off' });
    const serverFile = join(memx.cwd, 'home/server.json');
    try {
      seen.output = (await memx(`${TALK} memory --limit 1`)).stdout;
      seen.debug = (await memx('debug talk-1_q0000')).stdout;
    } finally {
      if (existsSync(serverFile)) await cliWith({ MEMORY_HOME: dirname(serverFile) })(['down']);
    }
  });

  test('starts the embedded server and scores by keyword', () => {
    expect(seen.output).toMatch(/1 passed[^]*For 1 question: Searched by keyword/);
  });

  test("keeps the search's warning for debug", () => {
    expect(seen.debug).toMatch(/warning: +Searched by keyword/);
  });
});
