import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { CallToolRequestSchema, isJSONRPCRequest, type RequestId, type Tool } from '@modelcontextprotocol/sdk/types.js';
import { MCP_NAMESPACE_MARK } from '#contracts/mcp';
import type { ServiceTools } from '../workspace-services/service-tools.ts';

/**
 * Adds a person's workspace tools to a connected server's. This works on the messages, since the SDK's server registers
 * a tool only by a zod schema, and a service's JSON Schema must pass unchanged.
 */
export function relayServiceTools(transport: Transport, tools: ServiceTools, person: string): void {
  const receive = transport.onmessage;
  const send = transport.send.bind(transport);
  const listings = new Set<RequestId | undefined>();

  transport.onmessage = (message, extra) => {
    if (!isJSONRPCRequest(message)) return receive?.(message, extra);
    if (message.method === 'tools/list') listings.add(message.id);
    const call = CallToolRequestSchema.safeParse(message).data?.params;
    if (!call?.name.includes(MCP_NAMESPACE_MARK)) return receive?.(message, extra);
    tools
      .call(person, call.name, call.arguments)
      .then((result) => send({ jsonrpc: '2.0', id: message.id, result }))
      // Sending fails if the client has disconnected.
      .catch(() => undefined);
  };

  transport.send = async (message, options) => {
    if (!('result' in message) || !listings.has(message.id)) return send(message, options);
    const all = [...(message.result.tools as Tool[]), ...(await tools.list(person))];
    return send({ ...message, result: { ...message.result, tools: all } }, options);
  };
}
