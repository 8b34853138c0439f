import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { ProblemError } from '#contracts/errors';
import { makeHome } from '#contracts/make-home';
import { pathSetting } from '#contracts/path-setting';
import { homeFolder } from '../connection/home.ts';
import { note, warn } from '../render/notes.ts';
import { plain } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { runningManager } from './manager-lock.ts';
import { LAUNCHD_LABEL, launchdPlist, systemdUnit, UNIT, type ServiceCommand } from './service-files.ts';
import { watchedRepositories } from './watched.ts';

const PATHS_PASSED_ON = ['CLAUDE_CONFIG_DIR', 'CODEX_HOME', 'NODE_EXTRA_CA_CERTS'];

type CommandLine = [program: string, ...args: string[]];

interface Service {
  manager: 'systemd' | 'launchd';
  file: string;
  content: string;
  /** This command succeeds if the user has such a service manager. */
  probe: CommandLine;
  /** This command may fail if the service is not loaded. */
  stop: CommandLine;
  start: CommandLine[];
}

export function userService(): Service {
  const command = serviceCommand();
  if (process.platform === 'darwin') {
    const file = join(homedir(), 'Library/LaunchAgents', `${LAUNCHD_LABEL}.plist`);
    const domain = `gui/${process.getuid?.()}`;
    return {
      manager: 'launchd',
      file,
      content: launchdPlist(command, join(homeFolder(), 'watcher.log')),
      probe: ['launchctl', 'print', domain],
      stop: ['launchctl', 'bootout', `${domain}/${LAUNCHD_LABEL}`],
      start: [['launchctl', 'bootstrap', domain, file]],
    };
  }
  const systemctl = (...args: string[]): CommandLine => ['systemctl', '--user', ...args];
  return {
    manager: 'systemd',
    file: join(pathSetting('XDG_CONFIG_HOME') ?? join(homedir(), '.config'), 'systemd/user', UNIT),
    content: systemdUnit(command),
    probe: systemctl('show-environment'),
    stop: systemctl('disable', '--now', UNIT),
    start: [systemctl('daemon-reload'), systemctl('enable', '--now', UNIT)],
  };
}

/**
 * A service inherits nothing from the shell, so variables are copied. The token is not, since others may read the
 * service's file.
 */
function serviceCommand(): ServiceCommand {
  const { PATH, MEMORY_URL } = process.env;
  const environment: Record<string, string> = {
    MEMORY_HOME: homeFolder(),
    ...(PATH && { PATH }),
    ...(MEMORY_URL && { MEMORY_URL }),
  };
  for (const name of PATHS_PASSED_ON) {
    const path = pathSetting(name);
    if (path) environment[name] = path;
  }
  const script = fileURLToPath(new URL('memory.js', import.meta.url));
  return { args: [process.execPath, script, 'watcher', 'manager', 'run'], environment };
}

export async function enableService(session: Session, dryRun = false): Promise<void> {
  const { manager, file, content, probe, stop, start } = userService();
  if (!dryRun) {
    const errorText = await failureOf(probe);
    if (errorText)
      throw new ProblemError(
        'unavailable',
        `There is no user service manager here (${errorText}). Run "memory watcher manager run" in a terminal, or from whatever starts programs on this machine.`,
      );
    if (existsSync(file)) await stopService(stop);
    makeHome(homeFolder());
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content);
    for (const command of start) {
      const failure = await failureOf(command);
      if (failure)
        throw new ProblemError(
          'unavailable',
          `The service in ${file} did not start (${failure}). Fix that, and run this again.`,
        );
    }
  }
  const commands = start.map((command) => command.join(' '));
  session.print({ manager, file, content, commands, dryRun }, () =>
    plain(
      dryRun
        ? `Would write ${file}:\n\n${content}\nand run:\n${commands.join('\n')}`
        : `The manager is enabled, now and at each login: ${file}`,
    ),
  );
  if (process.env.MEMORY_TOKEN) warn('The service does not get MEMORY_TOKEN. Save the token with "memory login URL".');
  if (watchedRepositories().length === 0) note('No repository is watched yet. Run "memory watcher enable" in one.');
}

export async function disableService(session: Session, dryRun = false): Promise<void> {
  const { manager, file, stop } = userService();
  const wasEnabled = existsSync(file);
  if (wasEnabled && !dryRun) {
    await stopService(stop);
    rmSync(file);
  }
  session.print({ manager, file, wasEnabled, dryRun }, () =>
    wasEnabled ? plain(`${dryRun ? 'Would remove' : 'Removed'} ${file}`) : 'The manager is not enabled.',
  );
  const left = !dryRun && runningManager();
  if (left) warn(`A manager still runs, as process ${left.pid}. End it where it was started.`);
}

/** launchctl may return before the process has gone. */
async function stopService(stop: CommandLine): Promise<void> {
  if (await failureOf(stop)) return;
  for (let waits = 0; waits < 40 && runningManager(); waits++) await sleep(100);
}

async function failureOf([program, ...args]: CommandLine): Promise<string | undefined> {
  const { failed, stderr, shortMessage } = await execa(program, args, { timeout: 30_000, reject: false });
  return failed ? `${program}: ${stderr.trim() || shortMessage}` : undefined;
}
