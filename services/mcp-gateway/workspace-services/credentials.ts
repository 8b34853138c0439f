import { setTimeout as sleep } from 'node:timers/promises';
import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import { Injectable, Logger } from '@nestjs/common';
import { hasCode, messageOf, ProblemError } from '#contracts';
import { Database, type Transaction } from '#platform/database/database';
import { values } from '#platform/database/inserts';
import { parseStored } from '#platform/database/stored-json';
import { Cipher } from '#platform/cipher';
import type { WorkspaceService } from '#platform/service-bundle';
import { ServiceConfig, oauth } from './service-config.ts';
import { ServiceCredential } from './entities.ts';
import { Credential, type Consented } from './sealed-records.ts';

/** The lease lasts twice as long as a refresh may take. */
const LEASE_SECONDS = 30;
const WAIT_MS = 50;

/** Stores each person's tokens for each service. They are encrypted, and renewed by one request at a time. */
@Injectable()
export class Credentials {
  private readonly logger = new Logger('WorkspaceServices');

  constructor(
    private readonly database: Database,
    private readonly cipher: Cipher,
    private readonly serviceConfig: ServiceConfig,
  ) {}

  /**
   * Returns the tools of each service that the person has connected. Consent does not carry over if a service's address
   * changes.
   */
  async connected(person: string): Promise<Map<string, Tool[]>> {
    const rows = await this.database
      .repository(ServiceCredential)
      .find({ select: { service: true, url: true, tools: true }, where: { person } });
    const current = rows.filter((row) => this.serviceOf(row));
    return new Map(current.map(({ service, tools }) => [service, tools]));
  }

  async save(transaction: Transaction, person: string, { service, url, credential, tools }: Consented): Promise<void> {
    const table = transaction.repository(ServiceCredential);
    const sealed = this.cipher.seal(JSON.stringify(credential));
    await table.delete({ person, service });
    await table.insert(values<ServiceCredential>({ person, service, url, sealed, tools }));
  }

  async erase(person: string): Promise<void> {
    const rows = await this.database.query<{ service: string; url: string; sealed: string }>(
      'DELETE FROM gateway.service_credentials WHERE person = $1 RETURNING service, url, sealed',
      [person],
    );
    const revocations = rows.map(async (row) => {
      const service = this.serviceOf(row);
      if (service) await (await oauth()).revoke(service, this.open(row.sealed));
    });
    for (const outcome of await Promise.allSettled(revocations))
      if (outcome.status === 'rejected')
        this.logger.warn(
          `A service's token was erased here, but not revoked at the service: ${messageOf(outcome.reason)}`,
        );
  }

  /** Runs `work` with the person's access token, and once more with a new one if the service refuses it. */
  async use<Result>(
    person: string,
    service: WorkspaceService,
    work: (token: string) => Promise<Result>,
  ): Promise<Result> {
    let sealed = await this.read(person, service);
    if ((this.open(sealed).refreshAt ?? Infinity) <= Date.now()) sealed = await this.renew(person, service, sealed);
    try {
      return await work(this.open(sealed).tokens.access_token);
    } catch (error) {
      if (!hasCode(error, 'unauthenticated')) throw error;
      return work(this.open(await this.renew(person, service, sealed)).tokens.access_token);
    }
  }

  /**
   * A refresh token may work only once. A lease decides which request uses it, since no lock may be held during a call.
   */
  private async renew(person: string, service: WorkspaceService, stale: string): Promise<string> {
    for (const deadline = Date.now() + LEASE_SECONDS * 1000; Date.now() < deadline; await sleep(WAIT_MS)) {
      if (await this.lease(person, service, stale)) await this.refresh(person, service, stale);
      const current = await this.read(person, service);
      if (current !== stale) return current;
    }
    throw new ProblemError('unavailable', `The token for ${service.name} is still being renewed. Try again.`);
  }

  /** Returns false if another request holds the lease, or has already renewed the credential. */
  private async lease(person: string, service: WorkspaceService, stale: string): Promise<boolean> {
    const leased = await this.database.query(
      `UPDATE gateway.service_credentials SET leased_until = now() + make_interval(secs => $4)
       WHERE person = $1 AND service = $2 AND sealed = $3 AND (leased_until IS NULL OR leased_until < now()) RETURNING 1`,
      [person, service.name, stale, LEASE_SECONDS],
    );
    return leased.length > 0;
  }

  private async refresh(person: string, service: WorkspaceService, stale: string): Promise<void> {
    const table = this.database.repository(ServiceCredential);
    const unchanged = { person, service: service.name, sealed: stale };
    const release = (sealed: string) => table.update(unchanged, { sealed, leasedUntil: null });
    const renewed = await (await oauth()).refresh(service, this.open(stale)).catch(async (error: unknown) => {
      await release(stale);
      throw error;
    });
    if (renewed) await release(this.cipher.seal(JSON.stringify(renewed)));
    else await table.delete(unchanged);
  }

  private async read(person: string, { name, url }: WorkspaceService): Promise<string> {
    const row = await this.database
      .repository(ServiceCredential)
      .findOne({ select: { sealed: true }, where: { person, service: name, url } });
    if (row) return row.sealed;
    throw new ProblemError('enrollment_required', `The service ${name} needs new consent. Run "memory tools connect".`);
  }

  private open(sealed: string): Credential {
    return parseStored(Credential, JSON.parse(this.cipher.open(sealed)), 'ServiceCredential.sealed');
  }

  private serviceOf(row: { service: string; url: string }): WorkspaceService | undefined {
    return this.serviceConfig.services.find(({ name, url }) => name === row.service && url === row.url);
  }
}
