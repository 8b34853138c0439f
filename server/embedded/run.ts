import { existsSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import { messageOf, VERSION } from '#contracts';
import { isDiskFull } from '#contracts/disk-full';
import { HOME_FILES, type ServerEntry, type ServerInfo } from '#contracts/embedded';
import { replaceFile } from '#contracts/replace-file';
import { BackgroundLoop } from '#platform/background-loop';
import { InProcessBus } from '#platform/bus/in-process-bus';
import { Config, type Settings } from '#platform/config';
import { JsonLogger } from '#platform/logger';
import { ALL_MIGRATIONS, DEFAULT_PORT, SERVICES, startApplication } from '../application.ts';
import { ADMIN_TOKEN_FILE, savedSecret, SECRET_KEY_FILE } from '../home.ts';
import { stopOnSignal } from '../signals.ts';
import { HomeFiles } from './home-files.ts';
import { LOCK_FILE } from './lock.ts';
import { EmbeddedRunner } from './runner.ts';
import { SettingsFile } from './settings-file.ts';
import { dataFolder } from './snapshots.ts';
import { openStore } from './store.ts';
import { EmbeddedTemporal } from './temporal.ts';
import { Vacuum } from './vacuum.ts';

const LOG_BYTES = 10 * 2 ** 20;
const UPKEEP_MS = 5000;
const UNFINISHED_PURGES_MS = 30_000;
/** A new store's first snapshot waits until there may be something in it. */
const FIRST_SNAPSHOT_MS = 10 * 60_000;
const SNAPSHOT_RETRY_MS = 10 * 60_000;

/** Runs every service in this process, on the home's own database. The caller holds the home's lock. */
export async function runEmbedded(
  settings: Settings,
  { home, onDemand, onProgress }: Parameters<ServerEntry['startEmbedded']>[0],
): Promise<ServerInfo> {
  rmSync(join(home, HOME_FILES.stopped), { force: true });
  const infoFile = join(home, HOME_FILES.serverInfo);
  rmSync(infoFile, { force: true });
  Logger.overrideLogger(new JsonLogger(settings.MEMORY_LOG_LEVEL, rotatedLog(home)));

  const services = Object.values(SERVICES);
  let snapshotsFrom = Date.now() + (existsSync(dataFolder(home)) ? 0 : FIRST_SNAPSHOT_MS);
  const store = await openStore(home, ALL_MIGRATIONS, onProgress);
  const token = settings.MEMORY_ADMIN_TOKEN ?? savedSecret(home, ADMIN_TOKEN_FILE);
  const MEMORY_SECRET_KEY = settings.MEMORY_SECRET_KEY ?? savedSecret(home, SECRET_KEY_FILE);
  const MEMORY_LOCAL_REPOSITORIES = settings.MEMORY_LOCAL_REPOSITORIES ?? true;
  const config = new Config({ ...settings, MEMORY_SECRET_KEY, MEMORY_LOCAL_REPOSITORIES }, home, token);
  const temporal = new EmbeddedTemporal(home);
  const runner = new EmbeddedRunner(config, temporal);
  const files = new HomeFiles(home, store.database);
  const adapters = {
    config,
    database: store.database,
    bus: new InProcessBus(),
    temporal,
    runner,
    saved: new SettingsFile(home),
    files,
  };
  const ports = settings.MEMORY_PORT === undefined ? [DEFAULT_PORT, 0] : [settings.MEMORY_PORT];
  const application = await startApplication(services, adapters, ports).catch(async (error: unknown) => {
    await store.close();
    throw error;
  });

  runner.gatewayUrl = application.url;
  store.keepReserve();

  const vacuum = new Vacuum(store.database);
  const upkeep = new BackgroundLoop('Upkeep', UPKEEP_MS, async () => {
    // With its home deleted, nobody can find this server to stop it.
    if (!existsSync(join(home, LOCK_FILE))) process.exit(1);
    await vacuum.runIfDue();
    if (Date.now() < snapshotsFrom) return;
    await files.keepDailySnapshot().catch((error: unknown) => {
      snapshotsFrom = Date.now() + SNAPSHOT_RETRY_MS;
      const cause = isDiskFull(error) ? 'the disk has no room for a copy of the store' : messageOf(error);
      Logger.warn(`Today's snapshot is put off: ${cause}`, 'Store');
    });
  });
  // This finishes the purges that a crash or a failure interrupted.
  const unfinishedPurges = new BackgroundLoop('Purges', UNFINISHED_PURGES_MS, () => files.erasePurged());
  stopOnSignal(async () => {
    await runner.stop();
    await application.close();
    await Promise.all([upkeep.stop(), unfinishedPurges.stop(), temporal.stop()]);
    await store.close();
    rmSync(infoFile, { force: true });
  });
  upkeep.start();
  unfinishedPurges.start();
  // The server leaves the folder that it was started in, which may be a worktree that its owner wants to remove.
  process.chdir(home);

  const info: ServerInfo = { url: application.url, token, pid: process.pid, version: VERSION, onDemand };
  replaceFile(infoFile, JSON.stringify(info), 0o600);
  Logger.log(`Listening at ${info.url}`, 'Server');
  return info;
}

function rotatedLog(home: string): string {
  const file = join(home, HOME_FILES.log);
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES) renameSync(file, `${file}.1`);
  return file;
}
