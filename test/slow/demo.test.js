import { readdirSync } from 'node:fs';
import { mustRun, ROOT, scratchFolder } from '../support/processes.js';

describe('the demo', () => {
  let temporary, answers;

  beforeAll(async () => {
    temporary = scratchFolder();
    const { stdout } = await mustRun('npm', ['run', 'demo'], { cwd: ROOT, env: { TMPDIR: temporary } });
    answers = stdout.split('$ memory query').slice(1);
  });

  test('answers three questions with citations', () => {
    expect(answers).toEqual(Array(3).fill(expect.stringMatching(/^\[1\] docs\/\S+\.md:\d+/m)));
  });

  test('leaves nothing behind', () => {
    expect(readdirSync(temporary).filter((name) => name.startsWith('memory-demo'))).toEqual([]);
  });
});
