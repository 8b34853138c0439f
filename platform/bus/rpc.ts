import { Injectable, Logger } from '@nestjs/common';
import { filter, firstValueFrom, identity, throwError, timeout, type Observable } from 'rxjs';
import {
  messageOf,
  operationNamed,
  ProblemError,
  subjectOf,
  type CallContext,
  type Context,
  type Input,
  type OperationName,
  type Output,
  type Problem,
} from '#contracts';
import { currentCarrier, type Carrier } from '../tracing.ts';
import { Bus } from './bus.ts';
import { LargePayloads, type Envelope } from './large-payloads.ts';

export interface RpcRequest {
  input: unknown;
  context: CallContext;
}

export type RpcMessage = Envelope<RpcRequest> & { carrier?: Carrier };

/** A handler sends this every second until it has its reply. */
export const HEARTBEAT = 'working';

/** A problem is an ordinary reply, because Nest's NATS transport hides what an exception says. */
export type RpcReply<Result = unknown> = { result: Result } | { problem: Problem };

const TIMEOUT_MS = 60_000;
const SLOW_TIMEOUT_MS = 6 * 60_000;
/** The NATS client, Nest and the in-process bus each word a missing handler in their own way. */
const NOBODY_LISTENS = /no responders|no subscribers|nothing handles/i;

/** Calls another service's operation. The caller has validated the input and checked the permission. */
@Injectable()
export class Rpc {
  private readonly logger = new Logger('Rpc');

  constructor(
    private readonly bus: Bus,
    private readonly payloads: LargePayloads,
  ) {}

  async call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    context: Context<Name>,
  ): Promise<Output<Name>> {
    const request = await this.payloads.wrap<RpcRequest>({ input, context });
    const message: RpcMessage = { ...request, carrier: currentCarrier() };
    const replies = this.bus.client.send<Envelope<RpcReply<Output<Name>>> | typeof HEARTBEAT>(subjectOf(name), message);
    const { silenceMs } = this.bus;
    const { service, isSlow } = operationNamed(name);
    const limitMs = isSlow ? SLOW_TIMEOUT_MS : TIMEOUT_MS;
    const within = <Value>(each: number, detail: string) =>
      timeout<Value, Observable<never>>({
        each,
        with: () => throwError(() => new ProblemError('unavailable', detail)),
      });
    const envelope = await firstValueFrom(
      replies.pipe(
        silenceMs ? within(silenceMs, doesNotAnswer(service)) : identity,
        filter((reply) => reply !== HEARTBEAT),
        within(
          limitMs,
          `The ${service} service has not finished after ${limitMs / 1000} s, and may still do so. Check the result before you try again.`,
        ),
      ),
    ).catch((error: unknown) => {
      this.logger.warn(`The call of ${subjectOf(name)} failed: ${describe(error)}`);
      throw error instanceof ProblemError ? error : new ProblemError('unavailable', this.explain(service, error));
    });
    const reply = await this.payloads.unwrap(envelope);
    if ('problem' in reply) throw new ProblemError(reply.problem.code, reply.problem.detail);
    return reply.result;
  }

  /** The error's own message is only logged, since it may name hosts. */
  private explain(service: string, error: unknown): string {
    if (!this.bus.isConnected()) return 'NATS cannot be reached. Try again in a moment, and check that it is running.';
    if (NOBODY_LISTENS.test(describe(error))) return doesNotAnswer(service);
    return `The call to the ${service} service failed on its way. The server's log has the cause. Try again in a moment.`;
  }
}

const doesNotAnswer = (service: string): string =>
  `The ${service} service does not answer. Try again in a moment, and check that it is running.`;

/** What the other side of Nest's transport throws arrives as a plain object. */
const describe = (error: unknown): string => (error instanceof Error ? messageOf(error) : JSON.stringify(error));
