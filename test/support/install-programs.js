// This script installs the programs that `npm test` would otherwise install one by one. It needs no npm package.
import { findAgent, findChromium, findNats, findPostgres, findProgram, putSandboxOnPath } from './programs.js';

async function fromConda() {
  await findPostgres();
  for (const name of ['temporal', 'helm', 'tmux']) await findProgram(name);
  await putSandboxOnPath();
}

await Promise.all([fromConda(), findNats().then(findChromium), findAgent('claude')]);
