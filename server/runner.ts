import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Logger } from '@nestjs/common';
import { messageOf, ProblemError } from '#contracts';
import type { ServerEntry } from '#contracts/embedded';
import { readRunnerSettings, readSettings } from '#platform/config';
import { JsonLogger } from '#platform/logger';
import { Sandbox } from '../services/runner/sandbox/sandbox.ts';
import { startRunner } from '../services/runner/worker.ts';
import { environmentOf } from './home.ts';
import { stopOnSignal } from './signals.ts';
import { temporalTargetOf } from './temporal-target.ts';

/** The runner refuses to start with these, since the code that it runs can read its environment. */
const FORBIDDEN_SECRETS = [
  'DATABASE_URL',
  'NATS_URL',
  'QDRANT_API_KEY',
  'MEMORY_ADMIN_TOKEN',
  'MEMORY_SECRET_KEY',
  'MEMORY_TOKEN',
];

export const runRunner: ServerEntry['startCluster'] = async ({ home, port, services }) => {
  const environment = environmentOf(home);
  if (services.length > 1)
    throw new ProblemError('invalid_input', 'The runner runs untrusted code, so it shares no process. Serve it alone.');
  const held = FORBIDDEN_SECRETS.filter((name) => environment[name]);
  if (held.length > 0)
    throw new ProblemError('invalid_input', `The runner runs untrusted code. Unset ${held.join(', ')} for it.`);
  const settings = readSettings(environment);
  const { MEMORY_RUNNER: runner, MEMORY_URL: gatewayUrl, ...given } = readRunnerSettings(environment);
  Logger.overrideLogger(new JsonLogger(settings.MEMORY_LOG_LEVEL, process.stderr.fd));

  // In embedded mode the runner's home lies in the server's.
  const homes = [environment.MEMORY_RUNNER_SERVER_HOME ?? home];
  const sandbox = settings.MEMORY_RUNNER_SANDBOX ? Sandbox.open(homes, settings, environment) : undefined;
  const temporal = temporalTargetOf(given.TEMPORAL_ADDRESS, given);
  const worker = await startRunner({ runner, gatewayUrl, temporal, settings, environment, sandbox }).catch(
    (error: unknown) => {
      throw new ProblemError('unavailable', `Cannot use Temporal: ${messageOf(error)}. Check TEMPORAL_ADDRESS.`);
    },
  );
  let isStopping = false;
  void worker.ended.then(() => isStopping || process.exit(1));
  stopOnSignal(() => ((isStopping = true), worker.stop()));
  // In embedded mode the channel closes when the server has gone, and the runner must stop too.
  process.on('disconnect', () => process.kill(process.pid, 'SIGTERM'));

  const health = createServer((request, response) =>
    /^\/(?:healthz|readyz)$/.test(request.url ?? '')
      ? response.writeHead(200, { 'content-type': 'application/json' }).end('{"status":"ok"}')
      : response.writeHead(404).end(),
  ).listen(port ?? settings.MEMORY_HEALTH_PORT, settings.MEMORY_HOST);
  await once(health, 'listening');
  return { url: `http://127.0.0.1:${(health.address() as AddressInfo).port}`, services };
};
