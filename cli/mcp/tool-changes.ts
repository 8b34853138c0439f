import { setTimeout as sleep } from 'node:timers/promises';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { Enrollment } from '#contracts';
import { isOutage } from '#contracts/errors';
import { MCP_NAMESPACE_MARK } from '#contracts/mcp';

const POLL_MS = 3000;

/**
 * Notifies a running agent when its user's workspace tools change. Polling ends if the server has no workspace
 * services.
 */
export async function announceToolChanges(
  server: Server,
  listed: { name: string }[],
  status: () => Promise<Enrollment>,
): Promise<void> {
  let known = String(listed.map(({ name }) => name).filter((name) => name.includes(MCP_NAMESPACE_MARK)));
  for (;;) {
    await sleep(POLL_MS, undefined, { ref: false });
    try {
      const { services } = await status();
      const current = String(services.flatMap(({ tools }) => tools));
      if (current !== known) await server.sendToolListChanged();
      if (services.length === 0) return;
      known = current;
    } catch (error) {
      if (!isOutage(error)) return;
    }
  }
}
