import { Injectable } from '@nestjs/common';
import { filter, firstValueFrom, identity, timeout } from 'rxjs';
import {
  operationNamed,
  operations,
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
import { Parcels, type Parcel } from './parcels.ts';

export interface RpcRequest {
  input: unknown;
  context: CallContext;
}

export type RpcMessage = Parcel<RpcRequest> & { carrier?: Carrier };

/** What a handler sends each second until it has its reply. */
export const PULSE = 'working';

/** A problem is an ordinary reply, because Nest's NATS transport hides what an exception says. */
export type RpcReply<Result = unknown> = { result: Result } | { problem: Problem };

const TIMEOUT_MS = 60_000;
const SLOW_TIMEOUT_MS = 6 * 60_000;

/** Calls another service's operation. The caller has validated the input and checked the permission. */
@Injectable()
export class Rpc {
  constructor(
    private readonly bus: Bus,
    private readonly parcels: Parcels,
  ) {}

  async call<Name extends OperationName>(
    name: Name,
    input: Input<Name>,
    context: Context<Name>,
  ): Promise<Output<Name>> {
    const request = await this.parcels.wrap<RpcRequest>({ input, context });
    const message: RpcMessage = { ...request, carrier: currentCarrier() };
    const replies = this.bus.client.send<Parcel<RpcReply<Output<Name>>> | typeof PULSE>(subjectOf(name), message);
    const { silenceMs } = this.bus;
    const parcel = await firstValueFrom(
      replies.pipe(
        silenceMs ? timeout(silenceMs) : identity,
        filter((reply) => reply !== PULSE),
        timeout(operationNamed(name).isSlow ? SLOW_TIMEOUT_MS : TIMEOUT_MS),
      ),
    ).catch(() => {
      throw new ProblemError(
        'unavailable',
        `The ${operations[name].service} service does not answer. Try again in a moment, and check that it is running.`,
      );
    });
    const reply = await this.parcels.unwrap(parcel);
    if ('problem' in reply) throw new ProblemError(reply.problem.code, reply.problem.detail);
    return reply.result;
  }
}
