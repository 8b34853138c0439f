import {
  createParamDecorator,
  Injectable,
  UseInterceptors,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { from, interval, lastValueFrom, map, merge, takeUntil, type Observable } from 'rxjs';
import { subjectOf, type Context, type Input, type OperationName, type Output, type ProjectContext } from '#contracts';
import { Failures } from '../failures.ts';
import { openScope } from '../tracing.ts';
import { Bus } from './bus.ts';
import { LargePayloads, type Envelope } from './large-payloads.ts';
import { HEARTBEAT, type RpcMessage, type RpcReply, type RpcRequest } from './rpc.ts';

const HEARTBEAT_MS = 1000;
const OPERATION = Symbol('operation');

type Message = RpcMessage & { opened?: RpcRequest };

const messageOf = (execution: ExecutionContext): Message => execution.switchToRpc().getData<Message>();
const RequestPart = createParamDecorator((part: keyof RpcRequest, execution) => messageOf(execution).opened?.[part]);

@Injectable()
class EnvelopeInterceptor implements NestInterceptor {
  constructor(
    private readonly bus: Bus,
    private readonly payloads: LargePayloads,
    private readonly failures: Failures,
  ) {}

  intercept(execution: ExecutionContext, handler: CallHandler): Observable<Envelope<RpcReply> | typeof HEARTBEAT> {
    const message = messageOf(execution);
    const scope = openScope(Reflect.getMetadata(OPERATION, execution.getHandler()) as string, message.carrier);
    const answer = scope.run(async () => {
      const reply = await this.answer(message, handler);
      scope.end('content' in reply && 'problem' in reply.content ? reply.content.problem.code : undefined);
      return reply;
    });
    return this.bus.silenceMs
      ? merge(
          interval(HEARTBEAT_MS).pipe(
            map((): typeof HEARTBEAT => HEARTBEAT),
            takeUntil(answer),
          ),
          answer,
        )
      : from(answer);
  }

  private async answer(message: Message, handler: CallHandler): Promise<Envelope<RpcReply>> {
    try {
      message.opened = await this.payloads.unwrap(message);
      return await this.payloads.wrap({ result: await lastValueFrom<unknown>(handler.handle()) });
    } catch (error) {
      const projectId = (message.opened?.context as Partial<ProjectContext> | undefined)?.project?.id;
      return { content: { problem: this.failures.toProblem(error, projectId) } };
    }
  }
}

/** Makes a controller's method the handler of an operation, and checks its types against the declaration. */
export function Handles<Name extends OperationName>(name: Name) {
  return <Method extends (input: Input<Name>, context: Context<Name>) => Promise<Output<Name>> | Output<Name>>(
    target: object,
    key: string,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void => {
    Reflect.defineMetadata(OPERATION, subjectOf(name), descriptor.value!);
    RequestPart('input')(target, key, 0);
    RequestPart('context')(target, key, 1);
    UseInterceptors(EnvelopeInterceptor)(target, key, descriptor);
    MessagePattern(subjectOf(name))(target, key, descriptor);
  };
}
