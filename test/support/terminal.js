import { join } from 'node:path';
import { eventually, mustRun, run, scratchFolder } from './processes.js';
import { findProgram } from './programs.js';

/** Opens an 80 by 24 shell in a tmux server of its own. */
export async function openTerminal(env) {
  const [program, cwd] = [await findProgram('tmux'), scratchFolder('terminal')];
  const own = ['-u', '-f', '/dev/null', '-S', join(cwd, 'socket')];
  const tmux = async (...args) =>
    (await mustRun(program, [...own, ...args], { cwd, env: { ...env, LC_ALL: 'C.UTF-8' } })).stdout;
  await tmux('new-session', '-d', '-x', '80', '-y', '24', 'sh');
  const terminal = {
    tmux,
    keys: (...keys) => tmux('send-keys', ...keys),
    /** Gives the screen once it holds the text. */
    async shows(wanted) {
      let screen;
      const holds = () => (wanted.test ? wanted.test(screen) : screen.includes(wanted));
      await eventually(async () => ((screen = await tmux('capture-pane', '-p')), holds())).catch(() => {
        throw new Error(`The screen never showed ${wanted}:\n${screen}`);
      });
      return screen;
    },
    close: () => run(program, [...own, 'kill-server']),
  };
  return terminal;
}
