// Installs and builds whatever is missing or out of date, so that npm's scripts work on a bare clone.
// With --no-build it only installs, for the tests that run from source.
// It runs before any package is installed, so it can use only Node's own modules.
import { execSync } from 'node:child_process';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';

const SOURCES = ['contracts', 'platform', 'checkout', 'services', 'server', 'cli', 'web', 'scripts'];

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const filesIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
const run = (command) => execSync(command, { stdio: ['ignore', process.stderr, process.stderr] });

try {
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    console.error('Installing dependencies (once)…');
    run('npm ci --include=dev --ignore-scripts --loglevel=error');
  }
  const builtAt = Math.min(changedAt('dist/cli/memory.js'), changedAt('dist/server/main.js'));
  const isStale = ['package.json', ...SOURCES.flatMap(filesIn)].some((path) => changedAt(path) > builtAt);
  if (isStale && !process.argv.includes('--no-build')) {
    console.error('Building…');
    run('node scripts/build.js');
  }
} catch {
  console.error('Set-up failed; the cause is above. Fix it and run the same command again.');
  process.exitCode = 1;
}
