import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { copyEmptyStore } from '../support/deployment.js';
import { mustRun, ROOT, scratchFolder, start, untilPrinted } from '../support/processes.js';

test('the demo answers three questions with citations, and leaves nothing behind', async () => {
  const temporary = scratchFolder();
  const { stdout } = await mustRun('npm', ['run', 'demo'], { cwd: ROOT, env: { TMPDIR: temporary } });
  const answers = stdout.split('$ memory query').slice(1);
  expect(answers).toEqual(Array(3).fill(expect.stringMatching(/^\[1\] docs\/\S+\.md:\d+/m)));
  expect(readdirSync(temporary).filter((name) => name.startsWith('memory-demo'))).toEqual([]);
});

test('npm start serves until it is stopped', async () => {
  const home = scratchFolder('home');
  copyEmptyStore(home);
  const npm = start('npm', ['start'], { cwd: ROOT, env: { MEMORY_HOME: home, MEMORY_PORT: '0' } });
  await untilPrinted(npm, 'stdout', /running at/);
  const { url, pid } = JSON.parse(readFileSync(join(home, 'server.json')));
  expect((await fetch(`${url}/readyz`)).status).toBe(200);
  process.kill(pid, 'SIGINT');
  expect((await npm.ended).code).toBe(0);
});
