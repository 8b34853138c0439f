import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { execaSync } from 'execa';
import { ProblemError } from '#contracts';
import type { Environment, Settings } from '#platform/config';
import { bubblewrapArguments } from './bubblewrap.ts';
import { isWithin, realPaths, type Confinement } from './paths.ts';
import { seatbeltArguments } from './seatbelt.ts';

/**
 * These paths in the user's home folder are hidden. The first is the default MEMORY_HOME, where "memory login" may have
 * left a token.
 */
const CREDENTIALS = [
  ...[
    '.team-memory',
    '.ssh',
    '.gnupg',
    '.git-credentials',
    '.config/git/credentials',
    '.cache/git/credential',
    '.netrc',
  ],
  ...[
    '.config/gh',
    '.aws',
    '.azure',
    '.config/gcloud',
    '.kube',
    '.docker',
    '.local/share/keyrings',
    'Library/Keychains',
  ],
];
const PROBE_MS = 20_000;

const refusal = (cause: string): ProblemError =>
  new ProblemError(
    'invalid_input',
    `The coding agent cannot be confined, and is not run: ${cause}. To run it unconfined, with your files and tokens in its reach, set MEMORY_RUNNER_SANDBOX=false.`,
  );

/** Keeps a job's commands from the server's home and the user's credentials, and from writing outside the job's folder. */
export class Sandbox {
  private constructor(
    private readonly wrap: (confinement: Confinement) => string[],
    private readonly writable: string[],
    private readonly hidden: string[],
  ) {}

  /**
   * Throws if a test command cannot run in the sandbox. `homes` are the MEMORY_HOME folders, which no setting can
   * expose.
   */
  static open(homes: string[], settings: Settings, environment: Environment, platform = process.platform): Sandbox {
    const writable = settings.MEMORY_RUNNER_WRITABLE.map((path) => requireWritable(path, homes));
    const credentials = realPaths(CREDENTIALS.map((name) => join(environment.HOME ?? homedir(), name)));
    const unnamed = credentials.filter((path) => !writable.some((folder) => isWithin(folder, path)));
    const hidden = [...homes, ...settings.MEMORY_RUNNER_HIDDEN, ...unnamed];
    const sandbox = new Sandbox(wrapperOn(platform, environment), writable, hidden);
    sandbox.probe();
    return sandbox;
  }

  /** Returns the program and arguments to put before a command. `folder` must be a real path. */
  wrapper(folder: string, { writable = [], named = [] }: Partial<Confinement> = {}): string[] {
    return this.wrap({
      folder,
      writable: [...this.writable, ...realPaths(writable)],
      hidden: realPaths(this.hidden),
      named,
    });
  }

  /** A container, or a distribution's policy, may forbid the namespaces that bubblewrap needs. */
  private probe(): void {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'team-memory-probe-')));
    try {
      const [program, ...options] = this.wrapper(folder);
      const probe = execaSync(program!, [...options, '/bin/sh', '-c', ':'], {
        cwd: '/',
        timeout: PROBE_MS,
        reject: false,
      });
      // The output is undefined, despite its type, if the program could not be started.
      const cause = probe.originalMessage || probe.stderr?.trim().slice(0, 300);
      if (probe.failed) throw refusal(`${program} failed (${cause}). See docs/drafts.md`);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

function wrapperOn(platform: string, { PATH = '' }: Environment): (confinement: Confinement) => string[] {
  if (platform === 'darwin') return (confinement) => ['/usr/bin/sandbox-exec', ...seatbeltArguments(confinement)];
  if (platform !== 'linux') throw refusal('that is possible only on Linux and macOS');
  const program = PATH.split(delimiter)
    .map((folder) => join(folder, 'bwrap'))
    .find((path) => isAbsolute(path) && existsSync(path));
  if (!program) throw refusal('there is no bwrap on the PATH. Install the package bubblewrap');
  return (confinement) => [program, ...bubblewrapArguments(confinement)];
}

/** A folder above a home must not be writable, or one command could move the home to where the next one can read it. */
function requireWritable(given: string, homes: string[]): string {
  const refuse = (errorText: string) =>
    new ProblemError('invalid_input', `MEMORY_RUNNER_WRITABLE names ${given}, ${errorText}.`);
  if (!isAbsolute(given)) throw refuse('which is not the whole path of a folder. Give an absolute path');
  const [path] = realPaths([given]);
  if (!path) throw refuse('which does not exist. Make the folder, or correct the path');
  const allHomes = [...homes, ...realPaths(homes)];
  if (allHomes.some((home) => isWithin(home, path)))
    throw refuse('which holds MEMORY_HOME. Name a folder that does not');
  if (allHomes.some((home) => isWithin(path, home)))
    throw refuse('which lies in MEMORY_HOME. Name a folder outside it');
  return path;
}
