import { rmSync } from 'node:fs';

export default async function stopServers() {
  for (const cleanUp of globalThis.cleanUps.splice(0).reverse()) await cleanUp();
  rmSync(process.env.TEST_SCRATCH, { recursive: true, force: true });
}
