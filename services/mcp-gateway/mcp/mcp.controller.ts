import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { All, Controller, Query, Req, Res } from '@nestjs/common';
import { RouteConfig } from '@nestjs/platform-fastify';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { DEFAULT_PROJECT, orInUserModel, ProblemError, type Caller } from '#contracts';
import { MCP_PATH } from '#contracts/mcp';
import { Config } from '#platform/config';
import { Failures } from '#platform/failures';
import { LOOPBACK_HOSTS } from '#platform/hosts';
import { Dispatcher } from '../dispatcher.ts';
import { bodyLimitOf } from '../http/body-limits.ts';
import { ServiceConfig } from '../workspace-services/service-config.ts';
import { ServiceTools } from '../workspace-services/service-tools.ts';
import { applyClientWorkarounds } from './client-quirks.ts';
import { relayServiceTools } from './relay.ts';
import { createMcpServer } from './server.ts';
import type { Call } from './session.ts';

@Controller()
export class McpController {
  private readonly allowedHosts: string[];

  constructor(
    config: Config,
    private readonly dispatcher: Dispatcher,
    private readonly failures: Failures,
    private readonly serviceConfig: ServiceConfig,
    private readonly serviceTools: ServiceTools,
  ) {
    this.allowedHosts = [
      ...LOOPBACK_HOSTS,
      hostnameOf(config.settings.MEMORY_PUBLIC_URL ?? ''),
      ...config.settings.MEMORY_ALLOWED_HOSTS.map((host) => hostnameOf(host.includes('://') ? host : `http://${host}`)),
    ];
  }

  // No tool takes a larger input than `addMemory` does.
  @RouteConfig({ body: bodyLimitOf('addMemory') })
  @All(MCP_PATH)
  async handle(
    @Req() request: FastifyRequest,
    @Res() reply: FastifyReply,
    @Query('project') project?: string,
  ): Promise<void> {
    this.refuseForeign('Host', `http://${request.headers.host}`);
    if (request.headers.origin) this.refuseForeign('Origin', request.headers.origin);
    if (request.method !== 'POST') {
      const error = { code: -32000, message: 'This endpoint is stateless: send every message by POST.' };
      return reply.status(405).header('allow', 'POST').send({ jsonrpc: '2.0', id: null, error });
    }
    const server = createMcpServer(this.callFor(request.caller, project));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined, enableJsonResponse: true });
    reply.hijack().raw.on('close', () => void server.close());
    await server.connect(transport);
    applyClientWorkarounds(transport);
    if (this.serviceConfig.concerns(request.caller))
      relayServiceTools(transport, this.serviceTools, request.caller.person);
    await transport.handleRequest(request.raw, reply.raw, request.body);
  }

  private callFor(holder: Caller, boundProject?: string): Call {
    // Every MCP caller counts as an agent, even with a person's token, so review applies and nothing can be approved.
    const caller: Caller = { ...holder, kind: 'agent' };
    const onlyProject = !caller.globalRole && caller.grants.length === 1 ? caller.grants[0]?.project : undefined;
    return (name, input, project) => {
      const callIn = (reference: string) => this.dispatcher.call(name, input, caller, reference);
      const attempt = callIn(String(project || boundProject || (onlyProject ?? DEFAULT_PROJECT)));
      return orInUserModel(attempt, callIn).catch((error: unknown) => {
        // This message reaches the model unchanged.
        throw new Error(this.failures.toProblem(error).detail);
      });
    };
  }

  /** Prevents DNS rebinding, by which a web page could reach a server on the user's own machine. */
  private refuseForeign(header: string, url: string): void {
    const hostname = hostnameOf(url);
    if (hostname && this.allowedHosts.includes(hostname)) return;
    throw new ProblemError(
      'forbidden',
      `MCP is not served for that ${header}. If the name is right, add it to the server's MEMORY_ALLOWED_HOSTS.`,
    );
  }
}

function hostnameOf(url: string): string {
  return URL.canParse(url) ? new URL(url).hostname : '';
}
