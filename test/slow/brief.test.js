// These tests run the command lines of the product's specification exactly as typed. The TUI's are in tui.test.js.
import { chmodSync, cpSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describeIn, shared } from '../support/api.js';
import { chatReply, supermemoryService, withServer } from '../support/memx-services.js';
import { conversation, MEMX, memxWith } from '../support/memx.js';
import { CLI, ROOT, run, scratchFolder, start, stop, untilPrinted } from '../support/processes.js';
import { createRepository, writeFiles } from '../support/shell.js';

const OLD_ID = 'm_20241213T150000000Z_abc123';
const AT_THE_PROMPT = `add I prefer TypeScript over JavaScript for large projects
add --tags preference,language I prefer TypeScript over JavaScript
add --tags architecture,decision "We chose PostgreSQL for ACID compliance"
add --tags pref I like X # Bad - inconsistent
add --tags preference I like X # Good - consistent
add We use React, TypeScript, Jest, PostgreSQL, and Docker
add --tags stack,frontend We use React 18 with TypeScript
add --tags stack,testing Jest for unit tests
add --tags stack,database PostgreSQL as primary database
add Don't do that thing with the stuff
add --tags antipattern,react Avoid prop drilling - use Context or Zustand
search typescript
search database --limit 5
search "error handling patterns"
search typescript --raw
compress --query "react patterns"
compress --query "authentication" --budget 800
compress --query "database" --budget 1200 --limit 10
compress --query "project decisions" --budget 1000 --llm
compress --query "react" --budget 400
compress --query "react" --budget 2000
compress --query "react" --budget 600 --llm
delete ${OLD_ID}
purge --id ${OLD_ID}
purge --tag temporary
purge --match "test data"
purge --match "test" --dry-run
export
stats
help
/learning
/learning-sensitivity
/reflections
/reflect
/tools-connect
/tools-cancel
/dream`;
const HOSTED = 'memx run --dataset locomo --adapter supermemory --limit 20 --random --seed 2925260458 \\\n';

describeIn('cluster', 'the brief', () => {
  let options;
  beforeAll(async () => {
    const [bin, cwd, home] = [scratchFolder('bin'), await createRepository(), scratchFolder('home')];
    for (const [name, script] of Object.entries({ memory: CLI, memx: MEMX })) {
      writeFiles(bin, { [name]: `#!/bin/sh\nexec '${process.execPath}' '${script}' "$@"\n` });
      chmodSync(join(bin, name), 0o755);
    }
    cpSync(join(ROOT, 'evals'), join(cwd, 'evals'), { recursive: true });
    const env = {
      ...memxWith().env,
      PATH: bin + delimiter + process.env.PATH,
      HOME: home,
      XDG_CONFIG_HOME: home,
      CLAUDE_CONFIG_DIR: home,
      CODEX_HOME: home,
      MEMORY_URL: shared.embedded.url,
      MEMORY_TOKEN: shared.embedded.token,
      MEMORY_PROJECT: 'memory',
      NODE_EXTRA_CA_CERTS: undefined,
    };
    options = { cwd, env };
  });

  async function typed(line, expected, { code = 0, env } = {}) {
    const result = await run('sh', ['-c', line], { ...options, env: { ...options.env, ...env } });
    expect({ line, code: result.code, output: result.stdout + result.stderr }).toEqual({
      line,
      code,
      output: expect.stringMatching(expected),
    });
    return result.stdout;
  }

  test('the lines at the prompt of `npm run dev` run as typed', async () => {
    writeFiles(options.env.HOME, { 'old.json': JSON.stringify([{ id: OLD_ID, text: 'An old note' }]) });
    await typed('memory import ~/old.json', /1/);
    const { stdout, stderr } = await run('npm', ['run', 'dev'], {
      ...options,
      cwd: ROOT,
      input: `${AT_THE_PROMPT}\nexit\n`,
    });
    expect(stdout).toMatch(/Loaded 1 memories[^]*Avoid prop drilling[^]*In short:[^]*total=11 active=11 deleted=0/);
    // This is somebody else's server, with no workspace services, on which no agent has worked.
    expect(stderr.match(/^error: .*/gm)).toEqual(
      [/operator/, /operator/, /session/, /not offer/, /not offer/].map(expect.stringMatching),
    );
    await typed('echo quit | memory', /memory> /);
  });

  test('the `memory agent` lines run as typed', async () => {
    await typed('memory agent start --project memory --task "Graph UI follow-up"', /active/);
    await typed('memory agent status --project memory', /Graph UI follow-up/);
    await typed('memory agent finish --project memory --summary "Pushed graph UI follow-up"', /completed/);
    await typed('memory agent finish --project memory --abandoned --summary "Superseded by main"', /abandoned/);
    await typed('memory agent status --project memory --include-finished --json', /Superseded by main/);
  });

  test('the `memory watcher` lines run as typed', async () => {
    await typed('memory watcher manager enable --dry-run', /watcher/);
    await typed('memory watcher manager status', /not running/);
    const watcher = start('sh', ['-c', 'exec memory watcher run --project memory'], options);
    await untilPrinted(watcher, 'stderr', /./);
    await typed(
      'until memory watcher status --project memory | grep "1 healthy"; do sleep 0.2; done',
      /healthy/,
    ).finally(() => stop(watcher));
  });

  test('the `memory status` and `memory automation` lines run as typed', async () => {
    await typed('memory status --project memory', /memories: +11 active/);
    await typed('memory automation status --project memory', /0 jobs/);
    await typed('memory automation flush --project memory --dry-run', /queue|job/i);
  });

  test('the `memory mcp` lines run as typed', async () => {
    await typed(
      `echo '{"jsonrpc":"2.0","id":1,"method":"tools/list"}' | memory mcp run --project memory`,
      /^\{.*memory_search.*\}\n$/,
    );
    await typed('memory mcp status --project memory', /memory_write/);
    await typed('memory mcp status --project memory --json', /^\{/);
  });

  test('the `memory loops` lines run as typed', async () => {
    await typed('memory loops list', /draft_pr/);
    await typed('memory loops show memory_hygiene --project memory', /disabled/);
    await typed(
      'memory loops enable memory_hygiene --project memory --mode suggest_only --explicit-user-approval',
      /state: +enabled/,
    );
    await typed(
      'memory loops pause memory_hygiene --project memory --until 2026-06-16T09:00:00Z',
      /has already passed/,
      { code: 2 },
    );
    await typed(
      'memory loops disable memory_hygiene --project memory --reason "pause while reviewing output quality"',
      /disabled/,
    );
    await typed(
      'memory loops run memory_hygiene --project memory --dry-run --reason "inspect cleanup candidates"',
      /nothing was filed/,
    );
    const [id] = /run_\w+/.exec(await typed('memory loops runs --project memory', /succeeded/));
    await typed(`memory loops inspect ${id}`, /succeeded \(dry run[^]*Timeline[^]*context_pack[^]*read_memory allowed/);
    await typed('memory loops approvals --project memory', /No approvals/);
    await typed('memory loops memory-proposals --project memory --status pending', /No proposals/);
  });

  test('the `memory eval` lines run as typed', async () => {
    await typed('memory eval doctor --suite evals/examples/memory-smoke', /memory-smoke/);
    await typed(
      'memory eval run --suite evals/suites/memory-improvement-v1 --condition full-memory --dry-run',
      /nothing was run/,
    );
    await typed(
      'memory eval run --suite evals/suites/memory-improvement-v1 --condition no-memory --condition full-memory',
      /Passed/,
    );
    await typed(
      'memory eval compare --baseline target/memory-evals/no-memory.json --candidate target/memory-evals/full-memory.json --text',
      /McNemar/,
    );
    await typed(
      'memory eval gate --comparison target/memory-evals/comparison.json --policy evals/gates/research-v1.toml',
      /pass/i,
    );
  });

  test('the `memx` lines run as typed, with hosted services on loopback', () => {
    const supermemory = supermemoryService();
    const answer = (request) =>
      request.route.endsWith('.json')
        ? [conversation()]
        : request.route.endsWith('/chat/completions')
          ? chatReply('{"verdict":"PASS","reasoning":"x"}')
          : supermemory(request);
    return withServer(answer, async (url) => {
      const env = { MEMX_DATASETS_URL: url, SUPERMEMORY_BASE_URL: url, SUPERMEMORY_API_KEY: 'key' };
      const withModel = { env: { ...env, OPENAI_BASE_URL: url, OPENAI_API_KEY: 'key' } };
      await typed('memx --help', /datasets/);
      await typed('memx datasets list', /longmemeval-m/);
      await typed('memx datasets pull locomo', /locomo10/, { env });
      // These two downloads are checked against the published files, which the stand-in does not have.
      await typed('memx datasets pull longmemeval', /checksum/, { env, code: 6 });
      await typed('memx datasets pull longmemeval-s --force', /checksum/, { env, code: 6 });
      await typed('memx run --dataset locomo --adapter supermemory --limit 5 --random', /recall/i, { env });
      await typed('memx debug', /expected \(gold\)/);
      await typed(`${HOSTED}--answer-model gpt-5-mini --judge-model gpt-4o-mini`, /gpt-4o-mini/, withModel);
      await typed(
        `${HOSTED}--skip-ingest --answer-model gpt-5-mini --judge-model gpt-4o-mini`,
        /gpt-4o-mini/,
        withModel,
      );
    });
  });
});
