import { Injectable } from '@nestjs/common';
import { ProblemError, type Caller, type Enrollment, type Output } from '#contracts';
import { Database } from '#platform/database/database';
import { Failures } from '#platform/failures';
import { ServiceConfig } from './service-config.ts';
import { cancelRequest, expireOverdueRequests } from './consent-requests.ts';
import { Consent } from './consent.ts';
import { Credentials } from './credentials.ts';
import { ConsentRequest } from './entities.ts';
import { ServiceTools } from './service-tools.ts';
import { namespaced } from './tool-names.ts';

type Request = Pick<Enrollment, 'id' | 'status' | 'reason' | 'expiresAt'>;

const NONE: Request = { id: null, status: 'disconnected', reason: null, expiresAt: null };

/** Handles a person's requests about their workspace services. */
@Injectable()
export class Enrollments {
  constructor(
    private readonly database: Database,
    private readonly failures: Failures,
    private readonly serviceConfig: ServiceConfig,
    private readonly consent: Consent,
    private readonly credentials: Credentials,
    private readonly tools: ServiceTools,
  ) {}

  async status(caller: Caller): Promise<Enrollment> {
    if (this.serviceConfig.services.length === 0) return { ...NONE, required: false, services: [] };
    const person = personOf(caller);
    // The request is read first. Credentials commit when it ends, so a request that reads as connected has them.
    const request = await this.latestRequest(person);
    const connected = await this.credentials.connected(person);
    const missing = this.serviceConfig.services.map(({ name }) => name).filter((name) => !connected.has(name));
    const services = this.serviceConfig.services.map(({ name }) => ({
      name,
      connected: connected.has(name),
      tools: missing.length > 0 ? [] : connected.get(name)!.map((tool) => namespaced(name, tool.name)),
    }));
    return { ...effectiveRequest(request, missing), required: this.serviceConfig.isRequired, services };
  }

  async connect(caller: Caller): Promise<Output<'connectWorkspaceServices'>> {
    const { available, reason = '' } = this.serviceConfig.feature;
    if (!available) throw new ProblemError('unavailable', reason);
    const before = await this.status(caller);
    if (before.status === 'pending') return before;
    const problems = await this.recheck(caller.person, before);
    const checked = await this.status(caller);
    if (checked.status === 'connected') return { ...checked, reason: problems || null };
    const consentUrl = await this.consent.begin(caller.person);
    return { ...(await this.status(caller)), consentUrl };
  }

  async cancel(caller: Caller, id?: string): Promise<Enrollment> {
    if (await cancelRequest(this.database, personOf(caller), id)) return this.status(caller);
    throw new ProblemError(
      'conflict',
      `${id ? 'That request for consent is not' : 'No consent is'} pending. Run "memory tools connect" to start a request.`,
    );
  }

  /** This works even with no services configured, so that credentials from an earlier configuration can be erased. */
  async disconnect(caller: Caller): Promise<Enrollment> {
    await this.erase(personOf(caller));
    return this.status(caller);
  }

  async erase(person: string): Promise<void> {
    await this.database.repository(ConsentRequest).delete({ person });
    await this.credentials.erase(person);
  }

  /** A token that could never use the services, such as a CI job's, is not required to connect them. */
  async admitQuestion(caller: Caller): Promise<void> {
    if (!this.serviceConfig.isRequired || !this.serviceConfig.concerns(caller)) return;
    if ((await this.credentials.connected(caller.person)).size === this.serviceConfig.services.length) return;
    throw new ProblemError(
      'enrollment_required',
      'This server answers questions once you have connected its workspace services. Run "memory tools connect".',
    );
  }

  /**
   * Checks each connected service and returns what is wrong. A service that has withdrawn its consent becomes
   * disconnected.
   */
  private async recheck(person: string, { services }: Enrollment): Promise<string> {
    const connected = this.serviceConfig.services.filter((_, index) => services[index]?.connected);
    const outcomes = await Promise.allSettled(connected.map((service) => this.tools.relist(person, service)));
    return outcomes
      .flatMap((outcome) => (outcome.status === 'rejected' ? [this.failures.toProblem(outcome.reason).detail] : []))
      .join(' ');
  }

  private async latestRequest(person: string): Promise<Request> {
    await expireOverdueRequests(this.database);
    const request = await this.database.repository(ConsentRequest).findOneBy({ person });
    if (!request) return NONE;
    const { id, status, reason, expiresAt } = request;
    return { id, status, reason, expiresAt: status === 'pending' ? expiresAt.toISOString() : null };
  }
}

/**
 * The credentials decide the status, because a service may have withdrawn its consent or the configuration may have
 * changed since the request.
 */
function effectiveRequest(request: Request, missing: string[]): Request {
  if (missing.length === 0) return { ...NONE, id: request.id, status: 'connected' };
  if (request.status !== 'connected') return request;
  return { ...request, status: 'disconnected', reason: `New consent is needed for ${missing.join(', ')}.` };
}

function personOf({ person, userModel }: Caller): string {
  if (userModel) return person;
  throw new ProblemError(
    'forbidden',
    "Only a token that can read its person's user model can use their workspace services. Use your own token.",
  );
}
