// Ingests this repository into a throw-away home, asks it three questions, shows what one session leaves for the next, and cleans up.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';

const QUESTIONS = [
  'Can an agent approve its own proposal?',
  'What happens if the embedded store is damaged?',
  'Why does the embedding model run in a child process?',
];

const EARLIER_SESSION = [
  ['user', 'Invoice totals are a cent off on some orders. Can you look at totalOf?'],
  ['assistant', 'It rounds the sum of the lines once. I can round half up there instead of down.'],
  [
    'user',
    'No. Round each line to whole cents first, half to even, and then add them up. The tax office checks every line.',
  ],
  ['assistant', 'Settled: totalOf rounds each line half to even, and sums the rounded lines.'],
];
const LATER_PROMPT = 'Add a discount line to invoices, and include it in the total';

const root = resolve(import.meta.dirname, '..');
const home = mkdtempSync(join(tmpdir(), 'memory-demo-'));
// The demo must never use the user's own server or project.
const env = {
  MEMORY_HOME: home,
  MEMORY_PORT: '0',
  MEMORY_URL: '',
  MEMORY_TOKEN: '',
  MEMORY_PROJECT: 'demo',
  MEMORY_HOOK_TIMEOUT_MS: '30000',
};

async function memory(args, stdout = 'inherit', { cwd = root, input = '' } = {}) {
  const options = { cwd, env, input, stdout, stderr: 'inherit', reject: false };
  const result = await execa(process.execPath, [join(root, 'dist/cli/memory.js'), ...args], options);
  if (result.failed) throw new Error(`"memory ${args[0]}" failed.`);
  return result.stdout;
}

async function show(...args) {
  console.log(`\n$ memory ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  await memory(args);
}

/** Sends the events that Claude Code would, in a small repository of its own. No coding agent runs. */
async function showTwoSessions() {
  const cwd = join(home, 'shop');
  mkdirSync(cwd);
  writeFileSync(join(cwd, 'invoice.js'), 'export function totalOf(lines) {}\n');
  await execa('git', ['init', '--quiet'], { cwd });
  const inShop = (args, input) => memory([...args, '--project', 'shop', '--json'], 'pipe', { cwd, input });
  const hook = async (event) => JSON.parse(await inShop(['hook'], JSON.stringify({ cwd, ...event })));
  await inShop(['setup', 'claude', '--local']);

  console.log('\nIn another repository, a session ends. Nobody writes anything down:\n');
  const records = EARLIER_SESSION.map(([type, text]) => {
    console.log(`  ${type}: ${text}`);
    const message = { role: type, content: [{ type: 'text', text }] };
    return `${JSON.stringify({ type, sessionId: 'earlier', cwd, timestamp: new Date().toISOString(), message })}\n`;
  });
  const transcript_path = join(home, 'earlier.jsonl');
  writeFileSync(transcript_path, records.join(''));
  await hook({ hook_event_name: 'SessionEnd', session_id: 'earlier', transcript_path });
  await inShop(['status', '--wait']);

  console.log(
    `\nA later session is asked "${LATER_PROMPT}", and reads invoice.js. Before it edits, it has been told:\n`,
  );
  const read = { hook_event_name: 'PreToolUse', tool_name: 'Read', tool_input: { file_path: join(cwd, 'invoice.js') } };
  for (const event of [{ hook_event_name: 'UserPromptSubmit', prompt: LATER_PROMPT }, read]) {
    const { hookSpecificOutput } = await hook({ ...event, session_id: 'later' });
    if (hookSpecificOutput) console.log(hookSpecificOutput.additionalContext);
  }
}

// Ctrl-C ends the running command, and the clean-up below still happens.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);

try {
  // The README is left out, since it holds an example exchange that is no decision of this project.
  await show('ingest', '--exclude', 'README.md');
  const { model } = JSON.parse(await memory(['status', '--json'], 'pipe')).indexing;
  if (model.state !== 'ready') throw new Error(`The demo needs the embedding model, but ${model.reason}.`);
  for (const question of QUESTIONS) await show('query', question);
  await showTwoSessions();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await memory(['down'], 'ignore');
  rmSync(home, { recursive: true, force: true });
}
