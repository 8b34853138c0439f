import { chmodSync, rmSync } from 'node:fs';
import { scratchFolder } from '../test/support/processes.js';

export function report(title, figures) {
  const rounded = Object.entries(figures).map(([name, value]) => `${name} ${Number(value.toPrecision(3))}`);
  console.log(`${title}: ${rounded.join(', ')}`);
}

/** The stores live in a folder that Postgres's user can enter, and that is removed afterwards. */
export async function inScratch(work) {
  process.env.TEST_SCRATCH = scratchFolder('team-memory-bench');
  chmodSync(process.env.TEST_SCRATCH, 0o755);
  try {
    return await work();
  } finally {
    rmSync(process.env.TEST_SCRATCH, { recursive: true, force: true });
  }
}
