import { isIP } from 'node:net';
import type { Client } from '#contracts/client';
import { hasCode, ProblemError } from '#contracts/errors';
import { proxyFor } from '#contracts/proxy';
import { asAgent, savedAgent } from '../connection/agent-connection.ts';
import { connect, remoteUrl, type Connection } from '../connection/connect.ts';
import { isPaused } from './health.ts';
import { startIfWanted } from './start-server.ts';

/** Calls the server with the agent's token. */
export class AgentServer {
  hasAsked = false;
  readonly isPaused = isPaused();
  private own?: Promise<Connection>;
  private renewed?: Promise<Connection>;

  constructor(private readonly mayStart: boolean) {}

  assertNotPaused(): void {
    if (this.isPaused) throw new Error('The server has not been answering, so it is left alone for a moment.');
  }

  /** The saved agent's token is tried without being checked, which saves two requests. */
  async ask<Result>(request: (client: Client, url: string) => Promise<Result>): Promise<Result> {
    this.assertNotPaused();
    this.hasAsked = true;
    const own = await (this.own ??= connectForHook(this.mayStart));
    const saved = this.renewed ? undefined : savedAgent(own);
    try {
      if (saved) return await request(saved.client, own.url);
    } catch (error) {
      if (!hasCode(error, 'unauthenticated')) throw error;
    }
    return request((await (this.renewed ??= asAgent(own))).client, own.url);
  }
}

async function connectForHook(mayStart: boolean): Promise<Connection> {
  await untilResolvable();
  return connect({ start: false }).catch(async (error: unknown) => {
    if (!mayStart || remoteUrl() || !hasCode(error, 'unavailable')) throw error;
    await startIfWanted();
    return connect({ start: false });
  });
}

/**
 * Node cannot exit during a system DNS lookup, so the name server is first probed with a resolver that can time out.
 */
async function untilResolvable(): Promise<void> {
  const url = remoteUrl() ?? 'http://localhost';
  const host = new URL(proxyFor(url) ?? url).hostname;
  if (host === 'localhost' || host.startsWith('[') || isIP(host)) return;
  const { Resolver } = process.getBuiltinModule('node:dns/promises');
  await new Resolver({ timeout: 1000, tries: 1 }).resolve4(host).catch((error: unknown) => {
    // Only a timeout is a failure, since the system may know names that the name server does not.
    if (hasCode(error, 'ETIMEOUT')) throw new ProblemError('unavailable', `No name server answers for ${host}.`);
  });
}
