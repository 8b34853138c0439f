import 'reflect-metadata';
import type { BackupOptions, ServerEntry } from '#contracts/embedded';
import { proxyGlobalFetch } from '#contracts/proxy-fetch';
import { readSettings } from '#platform/config';
import { lockHome } from './embedded/lock.ts';
import { environmentOf, settingsWarnings } from './home.ts';

proxyGlobalFetch();

// The services are loaded only after the settings are checked and the lock is taken, since many commands may start a
// server at once.
export const startEmbedded: ServerEntry['startEmbedded'] = async (options) => {
  const settings = readSettings(environmentOf(options.home));
  if (!lockHome(options.home)) return null;
  settingsWarnings(options.home).forEach((warning) => options.onWarning(warning));
  const { runEmbedded } = await import('./embedded/run.ts');
  return runEmbedded({ ...settings, MEMORY_PORT: options.port ?? settings.MEMORY_PORT }, options);
};

export const startCluster: ServerEntry['startCluster'] = async (options) => {
  if (options.services.includes('runner')) return (await import('./runner.ts')).runRunner(options);
  const { runCluster } = await import('./cluster.ts');
  return runCluster(options);
};

export const checkSettings: ServerEntry['checkSettings'] = (home) => {
  readSettings(environmentOf(home));
  return settingsWarnings(home);
};

const backupsOf = ({ isCluster }: BackupOptions): Promise<Pick<ServerEntry, 'backUp' | 'restore'>> =>
  isCluster ? import('./backup/in-cluster.ts') : import('./backup/in-home.ts');
export const backUp: ServerEntry['backUp'] = async (options) => (await backupsOf(options)).backUp(options);
export const restore: ServerEntry['restore'] = async (options) => (await backupsOf(options)).restore(options);

export const migrate: ServerEntry['migrate'] = async (home) =>
  (await import('./team-database.ts')).withTeamDatabase(home, (database) => database.migrate());

export const downloadModel: ServerEntry['downloadModel'] = async (home, onProgress) => {
  const settings = readSettings(environmentOf(home));
  const { modelFilesOf } = await import('../services/memory/embedding/model-files.ts');
  const files = modelFilesOf(settings.MEMORY_EMBEDDING_MODEL, settings.MEMORY_EMBEDDING_FILE, settings);
  await files.fetch(onProgress);
  return files.folder;
};
