import type { ServerEntry } from '#contracts/embedded';
import { readSettings } from '#platform/config';
import { lockHome } from './embedded/lock.ts';
import { environmentOf } from './home.ts';

// The services load only once the settings hold and the lock is ours: ten commands may be starting a server at once.
export const startEmbedded: ServerEntry['startEmbedded'] = async (options) => {
  const settings = readSettings(environmentOf(options.home));
  if (!lockHome(options.home)) return null;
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
};
