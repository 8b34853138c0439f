// Installs at once what the tests would each install when they first need it. It needs no npm package.
import { CONDA_PACKAGES, findChromium, findNats, findPostgres, findProgram } from './programs.js';

async function fromConda() {
  await findPostgres();
  for (const name of Object.keys(CONDA_PACKAGES)) await findProgram(name);
}

await Promise.all([fromConda(), findNats().then(findChromium)]);
