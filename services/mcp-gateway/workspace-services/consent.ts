import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { ProblemError } from '#contracts';
import { CONSENT_START_PATH } from '#contracts/dashboard';
import { sha256 } from '#contracts/sha256';
import { Config } from '#platform/config';
import { Database, type Sql } from '#platform/database/database';
import { parseStored } from '#platform/database/stored-json';
import { Failures } from '#platform/failures';
import { isLoopback, reachableHost } from '#platform/hosts';
import { newId, newSecret } from '#platform/ids';
import { Cipher } from '#platform/cipher';
import type { WorkspaceService } from '#platform/service-bundle';
import { ServiceConfig, oauth, upstream } from './service-config.ts';
import { beginRequest, endRequest, lockPendingRequest, saveProgress, consumeState } from './consent-requests.ts';
import { Credentials } from './credentials.ts';
import { Progress, type Consented } from './sealed-records.ts';

/** Each service has its own callback below this path, so that one cannot pass its answer off as another's. */
export const CALLBACK_PATH = '/oauth/callback';

export type Answer = Partial<Record<'state' | 'code' | 'iss' | 'error', string>>;

export type Outcome =
  | { status: 'pending'; consentUrl: string }
  | { status: 'connected'; person: string }
  | { status: 'denied' | 'failed'; reason: string }
  | { status: 'unknown' };

const stateHashOf = (state: string): string => sha256(`state ${state}`);
const linkHashOf = (link: string): string => sha256(`link ${link}`);

/** Leads a browser through the consent of one service after another. */
@Injectable()
export class Consent {
  constructor(
    private readonly config: Config,
    private readonly host: HttpAdapterHost,
    private readonly database: Database,
    private readonly cipher: Cipher,
    private readonly failures: Failures,
    private readonly serviceConfig: ServiceConfig,
    private readonly credentials: Credentials,
  ) {}

  /** Returns the address to open, unless a request is already pending or this one ends at once. */
  async begin(person: string): Promise<string | undefined> {
    const id = newId('en');
    if (!(await beginRequest(this.database, person, id, this.config.settings.MEMORY_CONSENT_SECONDS))) return undefined;
    const outcome = await this.advance(id, person, []).catch((error: unknown) => this.fail(id, error));
    return outcome.status === 'pending' ? outcome.consentUrl : undefined;
  }

  /**
   * A link on loopback works only on this machine, so nobody can send one to a victim. Any other link needs its person
   * to sign in.
   */
  get needsSignIn(): boolean {
    return !isLoopback(new URL(this.ownUrl()));
  }

  /** Ties a request to the browser that opens its one-time link, and returns the first service's address. */
  start(link: string, browser: string, signedIn?: string): Promise<string | undefined> {
    return this.database.transaction(async (sql) => {
      const request = await lockPendingRequest(sql, linkHashOf(link));
      if (!request) return undefined;
      if (request.person !== signedIn && (signedIn || this.needsSignIn))
        throw new ProblemError(
          'forbidden',
          'Somebody else asked for this link, and your accounts would be connected for them. Connect your own from Settings.',
        );
      const progress = { ...this.open(request.sealed), browser: sha256(browser) };
      await this.store(sql, request.id, stateHashOf(progress.state), progress);
      return progress.consentUrl;
    });
  }

  /** Handles what the browser brings back from a service. Its `state` works only once. */
  async answer(serviceName: string, { state = '', code, iss, error }: Answer, cookie = ''): Promise<Outcome> {
    const request = await consumeState(this.database, stateHashOf(state));
    if (!request) return { status: 'unknown' };
    const { id, person, sealed } = request;
    try {
      const { asked, handshake, consented, browser } = this.open(sealed);
      if (sha256(cookie) !== browser)
        throw new ProblemError(
          'forbidden',
          'The consent was given in another browser than the one that opened the link.',
        );
      const service = this.serviceConfig.services.find(({ name, url }) => name === asked.name && url === asked.url);
      if (service?.name !== serviceName)
        throw new ProblemError('invalid_input', `The answer did not come from the service ${asked.name}.`);
      if (error === 'access_denied') return await this.end(id, 'denied', `Consent to ${service.name} was denied.`);
      if (error || !code) {
        const named = error && /^[a-z_]{1,40}$/.test(error) ? ` (${error})` : '';
        throw new ProblemError('unavailable', `The service ${service.name} gave no consent${named}.`);
      }
      const credential = await (await oauth()).redeem(service, handshake, { code, iss });
      const tools = await (await upstream()).listTools(service, credential.tokens.access_token);
      const latest = { service: service.name, url: service.url, credential, tools };
      return await this.advance(id, person, [...consented, latest], browser);
    } catch (failure) {
      return this.fail(id, failure);
    }
  }

  private async advance(id: string, person: string, consented: Consented[], browser?: string): Promise<Outcome> {
    const connected = await this.credentials.connected(person);
    const next = this.serviceConfig.services.find(
      ({ name }) => !connected.has(name) && !consented.some(({ service }) => service === name),
    );
    if (next) return this.ask(id, next, consented, browser);
    return this.database.transaction(async (transaction): Promise<Outcome> => {
      if (!(await endRequest(transaction, id, 'connected'))) return { status: 'unknown' };
      for (const each of consented) await this.credentials.save(transaction, person, each);
      return { status: 'connected', person };
    });
  }

  private async ask(id: string, service: WorkspaceService, consented: Consented[], browser?: string): Promise<Outcome> {
    const [state, link] = [newSecret(), newSecret()];
    const redirectUrl = `${this.ownUrl()}${CALLBACK_PATH}/${service.name}`;
    const asking = await (await oauth()).askConsent(service, redirectUrl, state);
    const progress = { asked: { name: service.name, url: service.url }, ...asking, consented, state, browser };
    if (!(await this.store(this.database, id, browser ? stateHashOf(state) : linkHashOf(link), progress)))
      return { status: 'unknown' };
    return {
      status: 'pending',
      consentUrl: browser ? asking.consentUrl : `${this.ownUrl()}${CONSENT_START_PATH}/${link}`,
    };
  }

  /** `awaited` is the hash of what the browser must bring next. */
  private store(sql: Sql, id: string, awaited: string, progress: Progress): Promise<boolean> {
    return saveProgress(sql, id, awaited, this.cipher.seal(JSON.stringify(progress)));
  }

  private open(sealed: string): Progress {
    return parseStored(Progress, JSON.parse(this.cipher.open(sealed)), 'ConsentRequest.sealed');
  }

  private fail(id: string, error: unknown): Promise<Outcome> {
    return this.end(id, 'failed', this.failures.toProblem(error).detail);
  }

  private async end(id: string, status: 'denied' | 'failed', reason: string): Promise<Outcome> {
    await endRequest(this.database, id, status, reason);
    return { status, reason };
  }

  /** The address never comes from a request's Host header, which the caller chooses. */
  private ownUrl(): string {
    const { address, port } = (this.host.httpAdapter.getHttpServer() as Server).address() as AddressInfo;
    return this.config.settings.MEMORY_PUBLIC_URL?.replace(/\/+$/, '') ?? `http://${reachableHost(address)}:${port}`;
  }
}
