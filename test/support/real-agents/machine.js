import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { CLI, freePort, scratchFolder } from '../processes.js';
import { findAgent } from '../programs.js';
import { cliWith } from '../shell.js';
import { DRIVERS } from './drivers.js';
import { startScriptedModel } from './scripted-model.js';

/** Makes a machine with an empty home and `memory` on its PATH. Without `server`, it uses an embedded server. */
export async function newMachine(server, settings = {}) {
  const [HOME, bin] = [scratchFolder('user'), scratchFolder('bin')];
  symlinkSync(CLI, join(bin, 'memory'));
  // Nothing listens there, so an agent that wants anything but loopback fails at once.
  const nowhere = `http://127.0.0.1:${await freePort()}`;
  const env = {
    HOME,
    PATH: [bin, dirname(process.execPath), '/usr/bin', '/bin'].join(delimiter),
    MEMORY_HOOK_TIMEOUT_MS: '30000',
    HTTP_PROXY: nowhere,
    HTTPS_PROXY: nowhere,
    NO_PROXY: '127.0.0.1,localhost',
    ...(server && { MEMORY_URL: server.url, MEMORY_TOKEN: server.token }),
    ...settings,
  };

  /** Runs one prompt. `script` gets the agent's calls, and gives the model's replies. */
  async function run(agent, root, prompt, script = () => [], { cwd = root, more = [], ...options } = {}) {
    const [program, driver] = [await findAgent(agent), DRIVERS[agent]];
    const model = await startScriptedModel(script(driver.calls(root)));
    try {
      const launch = await driver.prepare({ url: model.url, prompt, program, root, cwd, env, ...options });
      const child = spawn(program, [...launch.args, ...more], {
        cwd,
        env: { ...env, ...launch.env, PWD: cwd },
        stdio: ['ignore', 'pipe', 'pipe'],
      });
      const [stdout, stderr, [code]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, 'close'),
      ]);
      if (code !== 0) throw new Error(`${agent} exited with ${code}:\n${stdout}${stderr}`);
      return { ...model, stdout, stderr };
    } finally {
      model.stop();
    }
  }

  return { env, bin, run, memoryIn: (cwd) => cliWith(env, cwd) };
}
