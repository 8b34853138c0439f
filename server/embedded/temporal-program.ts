import { existsSync, mkdirSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { Logger } from '@nestjs/common';
import { execa } from 'execa';
import { HOME_FILES } from '#contracts/embedded';

const CONDA_PACKAGE = 'temporalio-cli=1.7.0';
const SUFFIX = process.platform === 'win32' ? '.exe' : '';

function onPath(name: string): string | undefined {
  const folders = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name + SUFFIX)).find(existsSync);
}

/** Returns the `temporal` on the PATH, or else the home's own copy, which is installed on first use. */
export async function temporalProgram(home: string, signal: AbortSignal): Promise<string> {
  const own = join(home, 'tools', `temporal${SUFFIX}`);
  const found = onPath('temporal') ?? [own].find(existsSync);
  if (found) return found;
  Logger.log('Installing the Temporal server (once)', 'Temporal');
  const draft = join(home, HOME_FILES.temporalInstall);
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { recursive: true });
  try {
    const micromamba = onPath('micromamba');
    renameSync(await (micromamba ? fromConda(micromamba, draft, signal) : fromTemporal(draft)), own);
    return own;
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

/** The program is a single file, so it can be moved out of its conda environment. */
async function fromConda(micromamba: string, folder: string, signal: AbortSignal): Promise<string> {
  const prefix = join(folder, 'environment');
  const source = ['--override-channels', '--channel', 'conda-forge', '--no-deps', CONDA_PACKAGE];
  await execa(micromamba, ['create', '--yes', '--quiet', '--prefix', prefix, ...source], { cancelSignal: signal });
  return join(prefix, 'bin', `temporal${SUFFIX}`);
}

/** The SDK has no call that only downloads the server, so one is started and stopped. */
async function fromTemporal(downloadDir: string): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const trial = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', downloadDir } },
  });
  await trial.teardown();
  return join(downloadDir, readdirSync(downloadDir)[0] ?? '');
}
