import { join } from 'node:path';
import { Logger } from '@nestjs/common';
import { ProblemError } from '#contracts';
import type { ServerEntry } from '#contracts/embedded';
import { NatsBus } from '#platform/bus/nats-bus';
import { Config, readClusterSettings, readSettings } from '#platform/config';
import { JsonLogger } from '#platform/logger';
import type { StoreFiles } from '#platform/purges/store-files';
import type { RunnerHost } from '#platform/runner-host';
import type { SavedSettings } from '#platform/saved-settings';
import type { TemporalServer, TemporalTarget } from '#platform/temporal-server';
import { DEFAULT_PORT, migrationsOf, SERVICES, startApplication } from './application.ts';
import { ADMIN_TOKEN_FILE, environmentOf, savedSecret, settingsWarnings } from './home.ts';
import { connectToPostgres } from './postgres.ts';
import { stopOnSignal } from './signals.ts';
import { temporalTargetOf } from './temporal-target.ts';

type ServiceName = keyof typeof SERVICES;

/**
 * A team's runner is a separate service, which may be started only once there is a job. So it always counts as
 * available.
 */
const TEAMS_RUNNER: RunnerHost = { unavailableReason: () => undefined, reach: () => Promise.resolve() };

const TEAMS_FILES: StoreFiles = { areReachable: false, erasePurged: () => Promise.resolve() };

const askOperator = (name: string): string => `Ask this server's operator to set ${name} and restart it.`;
const OPERATORS_SETTINGS: SavedSettings = {
  unavailableReason: askOperator,
  next: () => undefined,
  save(name) {
    throw new ProblemError('forbidden', askOperator(name));
  },
};

export const runCluster: ServerEntry['startCluster'] = async ({ home, port, services: requested }) => {
  const names = serviceNames(requested);
  const environment = environmentOf(home);
  const settings = readSettings(environment);
  const stores = readClusterSettings(environment);
  const temporal = stores.TEMPORAL_ADDRESS ? temporalTargetOf(stores.TEMPORAL_ADDRESS, stores) : undefined;
  const qdrant = stores.QDRANT_URL
    ? { url: stores.QDRANT_URL, apiKey: stores.QDRANT_API_KEY, searchSeconds: stores.MEMORY_QDRANT_SECONDS }
    : undefined;
  Logger.overrideLogger(new JsonLogger(settings.MEMORY_LOG_LEVEL, process.stderr.fd));
  for (const warning of settingsWarnings(home)) Logger.warn(warning, 'Server');

  const isGateway = names.includes('mcp-gateway');
  let adminToken = settings.MEMORY_ADMIN_TOKEN;
  if (isGateway && !adminToken) {
    adminToken = savedSecret(home, ADMIN_TOKEN_FILE);
    Logger.warn(`MEMORY_ADMIN_TOKEN is unset, so the admin's token is in ${join(home, ADMIN_TOKEN_FILE)}`, 'Server');
  }
  const services = names.map((name) => SERVICES[name]);
  const database = await connectToPostgres(stores.DATABASE_URL, migrationsOf(services), { isService: true });
  const bus = await NatsBus.connect(stores.NATS_URL, 1000 * stores.MEMORY_SILENCE_SECONDS);
  const listenOn = port ?? (isGateway ? (settings.MEMORY_PORT ?? DEFAULT_PORT) : settings.MEMORY_HEALTH_PORT);
  const application = await startApplication(
    services,
    {
      config: new Config(settings, home, adminToken, qdrant),
      database,
      bus,
      temporal: teamsTemporal(temporal),
      runner: TEAMS_RUNNER,
      saved: OPERATORS_SETTINGS,
      files: TEAMS_FILES,
    },
    [listenOn],
  );
  stopOnSignal(async () => {
    // The bus stops taking calls first, so that those under way finish while all that they need still runs.
    if (!isGateway) await bus.server.close();
    await application.close();
    await database.close();
  });
  return { url: application.url, services: names };
};

function teamsTemporal(target: TemporalTarget | undefined): TemporalServer {
  const missing = "Loops need Temporal. Set TEMPORAL_ADDRESS in the loops service's environment, and restart it.";
  return {
    unavailableReason: () => (target ? undefined : missing),
    reach: () => (target ? Promise.resolve(target) : Promise.reject(new ProblemError('unavailable', missing))),
  };
}

function serviceNames(requested: string[]): ServiceName[] {
  const known = Object.keys(SERVICES) as ServiceName[];
  if (requested.length === 0 || requested.includes('all')) return known;
  const names = requested.map((name) => (name === 'gateway' ? 'mcp-gateway' : name));
  const unknown = names.find((name) => !Object.hasOwn(SERVICES, name));
  if (unknown)
    throw new ProblemError(
      'invalid_input',
      `There is no service "${unknown}". Choose from: ${known.join(', ')}, runner.`,
    );
  return known.filter((name) => names.includes(name));
}
