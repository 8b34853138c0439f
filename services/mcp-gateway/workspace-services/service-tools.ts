import type { CallToolResult, Tool } from '@modelcontextprotocol/sdk/types.js';
import { Injectable, Logger } from '@nestjs/common';
import { messageOf, ProblemError } from '#contracts';
import { Config } from '#platform/config';
import { NOW } from '#platform/database/columns';
import { Database } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import { Failures } from '#platform/failures';
import type { WorkspaceService } from '#platform/service-bundle';
import { ServiceConfig, upstream } from './service-config.ts';
import { Credentials } from './credentials.ts';
import { ServiceCredential } from './entities.ts';
import { namespaced } from './tool-names.ts';

const RELIST_AFTER_MINUTES = 10;

type Offered = Map<string, { service: WorkspaceService; tool: Tool }>;

/** Lists and calls the services' tools on behalf of one person. */
@Injectable()
export class ServiceTools {
  private readonly logger = new Logger('WorkspaceServices');

  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly failures: Failures,
    private readonly serviceConfig: ServiceConfig,
    private readonly credentials: Credentials,
  ) {}

  /** Returns the tools as they were last listed, so that a slow or unavailable service delays nobody. */
  async list(person: string): Promise<Tool[]> {
    const warn = (error: unknown): never[] => (this.logger.warn(`Could not list tools: ${messageOf(error)}`), []);
    const offered = await this.offeredTo(person).catch(warn);
    if (offered) this.relistIfDue(person).catch(warn);
    return Array.from(offered ?? [], ([name, { tool }]) => ({ ...tool, name }));
  }

  async call(person: string, name: string, input?: Record<string, unknown>): Promise<CallToolResult> {
    try {
      const offered = await this.offeredTo(person);
      if (!offered)
        throw new ProblemError(
          'enrollment_required',
          'The workspace services are not connected. Ask the person you work for to run "memory tools connect".',
        );
      const { service, tool } = offered.get(name) ?? {};
      if (!service || !tool) throw new ProblemError('not_found', 'There is no such tool. List the tools again.');
      const { callTool } = await upstream();
      const seconds = this.config.settings.MEMORY_WORKSPACE_TOOL_SECONDS;
      return await this.credentials.use(person, service, (token) =>
        callTool(service, token, { name: tool.name, arguments: input }, seconds),
      );
    } catch (error) {
      return { content: [{ type: 'text', text: this.failures.toProblem(error).detail }], isError: true };
    }
  }

  /** Lists the tools from the service itself, which also shows whether the credential is still valid. */
  async relist(person: string, service: WorkspaceService): Promise<void> {
    const { listTools } = await upstream();
    const tools = await this.credentials.use(person, service, (token) => listTools(service, token));
    await this.database
      .repository(ServiceCredential)
      .update({ person, service: service.name }, values<ServiceCredential>({ tools, listedAt: NOW }));
  }

  private async relistIfDue(person: string): Promise<void> {
    const due = await this.database.query<{ service: string }>(
      `UPDATE gateway.service_credentials SET listed_at = now()
       WHERE person = $1 AND listed_at < now() - make_interval(mins => $2) RETURNING service`,
      [person, RELIST_AFTER_MINUTES],
    );
    const services = this.serviceConfig.services.filter(({ name }) => due.some(({ service }) => service === name));
    await Promise.all(services.map((service) => this.relist(person, service)));
  }

  /** Returns all services' tools, or undefined while any service is not connected. */
  private async offeredTo(person: string): Promise<Offered | undefined> {
    const connected = await this.credentials.connected(person);
    if (connected.size < this.serviceConfig.services.length) return undefined;
    return new Map(
      this.serviceConfig.services.flatMap((service) =>
        connected.get(service.name)!.map((tool) => [namespaced(service.name, tool.name), { service, tool }] as const),
      ),
    );
  }
}
