// Ingests this repository into a throw-away home, asks it three questions, and cleans up.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const QUESTIONS = [
  'Can an agent approve its own proposal?',
  'What happens if the embedded store is damaged?',
  'Why does the embedding model run in a child process?',
];

const root = resolve(import.meta.dirname, '..');
const home = mkdtempSync(join(tmpdir(), 'memory-demo-'));
// Never the user's own server or project.
const env = {
  ...process.env,
  MEMORY_HOME: home,
  MEMORY_PORT: '0',
  MEMORY_URL: '',
  MEMORY_TOKEN: '',
  MEMORY_PROJECT: 'demo',
};

async function memory(args, stdout = 'inherit') {
  const child = spawn(process.execPath, [join(root, 'dist/cli/memory.js'), ...args], {
    cwd: root,
    env,
    stdio: ['ignore', stdout, 'inherit'],
  });
  let output = '';
  child.stdout?.on('data', (chunk) => (output += chunk));
  const [code] = await once(child, 'close');
  if (code !== 0) throw new Error(`"memory ${args[0]}" failed.`);
  return output;
}

async function show(...args) {
  console.log(`\n$ memory ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}`);
  await memory(args);
}

// Ctrl-C ends the running command, and the clean-up below still happens.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => undefined);

try {
  // The README quotes this demo, and would answer its questions with themselves.
  await show('ingest', '--exclude', 'README.md');
  const { model } = JSON.parse(await memory(['status', '--json'], 'pipe')).indexing;
  if (model.state !== 'ready') throw new Error(`The demo needs the embedding model, but ${model.reason}.`);
  for (const question of QUESTIONS) await show('query', question);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  await memory(['down'], 'ignore');
  rmSync(home, { recursive: true, force: true });
}
