import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { hasCode, ProblemError } from '#contracts';
import type { EntityClass, Migration } from '#platform/database/database';
import { platformEntities } from '#platform/database/entities';
import { platformMigrations } from '#platform/database/migrations';
import { reachableHost } from '#platform/hosts';
import { Metrics } from '#platform/metrics';
import { PlatformModule, type Adapters, type ServiceDefinition } from '#platform/platform.module';
import { exportTraces } from '#platform/tracing';
import { agentsService } from '../services/agents/agents.module.ts';
import { evalsService } from '../services/evals/evals.module.ts';
import { loopsService } from '../services/loops/loops.module.ts';
import { gatewayService } from '../services/mcp-gateway/gateway.module.ts';
import { memoryService } from '../services/memory/memory.module.ts';

export const SERVICES = {
  memory: memoryService,
  agents: agentsService,
  evals: evalsService,
  loops: loopsService,
  'mcp-gateway': gatewayService,
} satisfies Record<string, ServiceDefinition>;
export const DEFAULT_PORT = 7411;
const IDLE_CHECK_MS = 100;

@Module({})
class ApplicationModule {}

export function migrationsOf(services: ServiceDefinition[]): Migration[] {
  return [...platformMigrations, ...services.flatMap((service) => service.migrations)];
}

export const ALL_MIGRATIONS = migrationsOf(Object.values(SERVICES));
export const ALL_ENTITIES: EntityClass[] = [
  ...platformEntities,
  ...Object.values(SERVICES).flatMap(({ entities }) => entities),
];

/** Runs these services on these adapters, listening on the first of the ports that is free. */
export async function startApplication(
  services: ServiceDefinition[],
  adapters: Adapters,
  ports: number[],
): Promise<{ url: string; close: () => Promise<void> }> {
  const { OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT } = process.env;
  const flushTraces =
    (OTEL_EXPORTER_OTLP_ENDPOINT || OTEL_EXPORTER_OTLP_TRACES_ENDPOINT) &&
    (await exportTraces(services.map(({ schema }) => schema).join('+')));
  const application = await NestFactory.create<NestFastifyApplication>(
    {
      module: ApplicationModule,
      imports: [PlatformModule.with(adapters), ...services.map((service) => service.module)],
    },
    new FastifyAdapter({
      trustProxy: adapters.config.settings.MEMORY_TRUSTED_PROXIES,
      routerOptions: { maxParamLength: 2000 },
      // Fastify raises these errors before any route or filter is reached.
      frameworkErrors: (_error: Error, _request: FastifyRequest, reply: FastifyReply) => {
        reply
          .status(400)
          .type('application/problem+json')
          .send(new ProblemError('invalid_input', 'The path is not a valid URL. Percent-encode its parts.').problem);
      },
    }),
    { abortOnError: false, bodyParser: false },
  );
  application.connectMicroservice({ strategy: adapters.bus.server });
  await application.init();
  await application.startAllMicroservices();
  const { MEMORY_HOST: host, MEMORY_METRICS_PORT: metricsPort } = adapters.config.settings;
  const metrics = metricsPort ? await serveMetrics(application.get(Metrics), host, metricsPort) : undefined;
  const url = await listen(application, host, ports);
  return {
    url,
    close: async () => {
      // Node closes only the connections that are idle now, so a busy one would be kept alive after its request.
      const closing = setInterval(() => application.getHttpServer().closeIdleConnections(), IDLE_CHECK_MS);
      await application.close().finally(() => clearInterval(closing));
      await adapters.bus.close();
      metrics?.close();
      if (flushTraces) await flushTraces();
    },
  };
}

/** Serves the metrics on their own port, which needs no token and must not be published. */
async function serveMetrics({ registry }: Metrics, host: string, port: number): Promise<Server> {
  const server = createServer((request, response) => {
    if (request.url !== '/metrics') return void response.writeHead(404).end();
    registry.metrics().then(
      (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
      () => response.writeHead(500).end(),
    );
  }).listen(port, host);
  await once(server, 'listening');
  return server;
}

async function listen(application: NestFastifyApplication, host: string, ports: number[]): Promise<string> {
  for (const port of ports) {
    try {
      await application.listen(port, host);
      return `http://${reachableHost(host)}:${(application.getHttpServer().address() as AddressInfo).port}`;
    } catch (error) {
      if (!hasCode(error, 'EADDRINUSE')) throw error;
    }
  }
  throw new ProblemError(
    'unavailable',
    `Port ${ports.join(', ')} is in use. Choose another with --port; 0 picks a free one.`,
  );
}
