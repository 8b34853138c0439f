import { existsSync } from 'node:fs';
import { mkdir, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import type { Environment } from '#platform/config';
import type { Agent } from './agents.ts';
import type { Sandbox } from './sandbox/sandbox.ts';

/** The environment and the sandbox with which a command is started. */
export interface Shell {
  env: Environment;
  wrapper?: string[];
}

interface Shells {
  agentCommand: string;
  forAgent: Shell;
  /** This is for the checks and for git, which the agent can make run anything through the clone's configuration. */
  forOthers: Shell;
}

/** Call this before any command has run, since afterwards the folder may hold links that lead anywhere. */
export async function shellsFor(folder: string, agent: Agent, sandbox: Sandbox | undefined): Promise<Shells> {
  const { command, preset, environment, ownEnvironment } = agent;
  if (!sandbox) return { agentCommand: command, forAgent: { env: ownEnvironment }, forOthers: { env: environment } };

  const [temporary, cache] = [join(folder, 'tmp'), join(folder, 'cache')];
  await Promise.all([mkdir(temporary), mkdir(cache)]);
  const scratch = { TMPDIR: temporary, XDG_CACHE_HOME: cache, npm_config_cache: join(cache, 'npm') };
  const shell = (given: Environment, writable: string[] = [], variables: Environment = {}): Shell => {
    const words = [command, ...Object.values({ ...given, TMPDIR: '' })].flatMap((text = '') => [
      text,
      ...text.split(/[\s:;'"]+/),
    ]);
    return {
      // A cache that the operator has passed on is kept.
      env: { ...scratch, ...given, TMPDIR: temporary, ...variables },
      wrapper: sandbox.wrapper(folder, {
        writable,
        named: words.filter((word) => isAbsolute(word)).map((word) => resolve(word)),
      }),
    };
  };
  const forOthers = shell(environment);
  if (!preset) return { agentCommand: command, forAgent: shell(ownEnvironment), forOthers };

  // A hook written to the user's own settings would run unconfined in their next session, so the agent gets a folder of its own.
  const { variable, settings, signIn } = preset.config;
  const usual = resolve(ownEnvironment[variable] ?? join(ownEnvironment.HOME ?? homedir(), preset.config.folder));
  const own = join(folder, 'agent');
  await mkdir(own);
  for (const name of [settings, signIn])
    if (existsSync(join(usual, name))) await symlink(join(usual, name), join(own, name));
  return {
    agentCommand: (process.platform === 'darwin' && preset.commandInSeatbelt) || command,
    // The sign-in file stays writable, since renewing a sign-in invalidates the old one.
    forAgent: shell(ownEnvironment, [join(usual, signIn)], { [variable]: own }),
    forOthers,
  };
}
