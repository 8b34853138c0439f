// Checks the transcript reader's token totals against jq's, and measures the watcher manager. See docs/benchmarks.md.
import { appendFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { CLI, eventually, mustRun, scratchFolder, start, stop } from '../test/support/processes.js';
import { cliFor, createRepository } from '../test/support/shell.js';
import { claudeRecords, jsonLines } from '../test/support/transcripts.js';

const [SESSIONS, REPEATS, OLD_FILES, IDLE_SECONDS] = [20, 10, 2000, 60];

const COUNT_IN_JQ = {
  claude: `[.[] | select(.type == "assistant" and .message.usage).message] | group_by(.id) as $replies
    | def total(field): [$replies[] | map(.usage | field // 0) | max] | add;
    {input: total(.input_tokens), cacheRead: total(.cache_read_input_tokens),
     cacheWrite: total(.cache_creation_input_tokens), output: total(.output_tokens)}`,
  codex: `[.[] | select(.payload.type == "token_count").payload.info.total_token_usage // empty] | max_by(.total_tokens)
    | {input: (.input_tokens - .cached_input_tokens - (.cache_write_input_tokens // 0)), cacheRead: .cached_input_tokens,
       cacheWrite: (.cache_write_input_tokens // 0), output: .output_tokens}`,
};

function transcriptsIn(folder) {
  return ['claude', 'codex'].flatMap((agent) =>
    readdirSync(join(folder, 'transcripts', agent)).map((name) => ({
      agent,
      name: basename(name, '.gz'),
      text: gunzipSync(readFileSync(join(folder, 'transcripts', agent, name))).toString(),
    })),
  );
}

/** Returns a watched repository, and a way to put a transcript where its agent would, as if it had worked there. */
async function machine(server) {
  const home = scratchFolder();
  const cwd = await createRepository();
  const memory = cliFor(server, { CLAUDE_CONFIG_DIR: home, CODEX_HOME: home }, cwd);
  await memory.json(['watcher', 'enable']);
  const place = (path, text) => {
    mkdirSync(join(home, path, '..'), { recursive: true });
    appendFileSync(join(home, path), text.replace(/"cwd": ?"[^"]*"/g, `"cwd":${JSON.stringify(cwd)}`));
  };
  return { home, cwd, memory, place };
}

export async function checkTokens(server, folder) {
  const figures = { transcripts: 0, matching: 0, tokens: 0, entries: 0 };
  for (const { agent, name, text } of transcriptsIn(folder)) {
    const { memory, place } = await machine(server);
    place(join(agent === 'claude' ? 'projects' : 'sessions', name), text);
    await memory.json(['watcher', 'run', '--once']);
    const [{ tokens, counts }] = (await memory.json(['watcher', 'sessions'])).sessions;
    const { total, ...ours } = tokens;
    const counted = JSON.parse((await mustRun('jq', ['-s', COUNT_IN_JQ[agent]], { input: text })).stdout);
    if (isDeepStrictEqual(ours, counted)) figures.matching++;
    else console.error(`${name}: ${JSON.stringify(ours)}, but jq counts ${JSON.stringify(counted)}`);
    figures.transcripts++;
    figures.tokens += total;
    figures.entries += counts.entries;
  }
  return figures;
}

/** This works only on Linux, because it reads /proc. */
export async function measureManager(server, folder) {
  const { home, cwd, memory, place } = await machine(server);
  await memory.json(['watcher', 'disable']);
  for (let index = 0; index < OLD_FILES; index++) place(`projects/old-${index % 100}/${index}.jsonl`, '{}\n');
  await memory.json(['watcher', 'enable']);
  const texts = transcriptsIn(folder).filter(({ name }) => /^[\da-f]{8}-/.test(name));
  const { user } = claudeRecords({ cwd });
  let bytes = 0;
  for (let index = 0; index < SESSIONS; index++) {
    const { text } = texts[index % texts.length];
    // Each repeat is a year of its own, so that its entries are new.
    const repeats = Array.from({ length: REPEATS }, (_, year) =>
      text.replace(/("timestamp": ?")\d{4}/g, `$1${2000 + year}`),
    );
    const image = { type: 'image', source: { data: 'A'.repeat(index === 0 ? 50e6 : 0) } };
    const content = repeats.join('') + jsonLines([user([image, { type: 'text', text: 'See this' }])]);
    place(`projects/live/${index}.jsonl`, content);
    bytes += Buffer.byteLength(content);
  }
  writeFileSync(join(home, 'projects/live/empty.jsonl'), '');

  const started = performance.now();
  const manager = start(process.execPath, [CLI, 'watcher', 'manager', 'run'], { env: memory.env });
  try {
    const stateFile = join(memory.env.MEMORY_HOME, 'watcher.json');
    await eventually(() => manager.output.stderr);
    await eventually(() => {
      const { sessions, waiting } = JSON.parse(readFileSync(stateFile));
      return sessions === SESSIONS && waiting === 0;
    });
    const seconds = (performance.now() - started) / 1000;
    const proc = (file) => readFileSync(`/proc/${manager.pid}/${file}`, 'utf8');
    const ticks = () => {
      const [user, system] = proc('stat').split(') ')[1].split(' ').slice(11, 13);
      return Number(user) + Number(system);
    };
    const before = ticks();
    await sleep(IDLE_SECONDS * 1000);
    return {
      'MB read': bytes / 2 ** 20,
      seconds,
      'peak MB': Number(/VmHWM:\s+(\d+)/.exec(proc('status'))[1]) / 1024,
      'idle % of a core': (ticks() - before) / IDLE_SECONDS,
    };
  } finally {
    await stop(manager);
  }
}
