import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { isJSONRPCRequest, type Tool } from '@modelcontextprotocol/sdk/types.js';
import { tidyArguments } from '#contracts/tool-arguments';

/**
 * Works around the quirks of MCP clients. It changes the transport's messages, because the SDK checks arguments and
 * writes schemas by itself.
 */
export function applyClientWorkarounds(transport: Transport): void {
  const receive = transport.onmessage;
  const send = transport.send.bind(transport);

  transport.onmessage = (message, extra) => {
    if (!isJSONRPCRequest(message) || message.method !== 'tools/call') return receive?.(message, extra);
    receive?.(
      { ...message, params: { ...message.params, arguments: tidyArguments(message.params?.arguments) } },
      extra,
    );
  };

  // The SDK marks each schema as draft-07, which some builds of Claude Code refuse. Unmarked, it is read as MCP's own dialect.
  transport.send = (message, options) => {
    for (const { inputSchema, outputSchema } of ('result' in message && (message.result.tools as Tool[] | undefined)) ||
      [])
      for (const schema of [inputSchema, outputSchema]) delete schema?.$schema;
    return send(message, options);
  };
}
