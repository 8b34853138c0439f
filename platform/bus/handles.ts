import {
  createParamDecorator,
  Injectable,
  UseInterceptors,
  type CallHandler,
  type ExecutionContext,
  type NestInterceptor,
} from '@nestjs/common';
import { MessagePattern } from '@nestjs/microservices';
import { from, lastValueFrom, type Observable } from 'rxjs';
import { subjectOf, type Context, type Input, type OperationName, type Output, type ProjectContext } from '#contracts';
import { Failures } from '../failures.ts';
import { Parcels, type Parcel } from './parcels.ts';
import type { RpcReply, RpcRequest } from './rpc.ts';

type Message = Parcel<RpcRequest> & { opened?: RpcRequest };

const messageOf = (execution: ExecutionContext): Message => execution.switchToRpc().getData<Message>();
const RequestPart = createParamDecorator((part: keyof RpcRequest, execution) => messageOf(execution).opened?.[part]);

@Injectable()
class ParcelInterceptor implements NestInterceptor {
  constructor(
    private readonly parcels: Parcels,
    private readonly failures: Failures,
  ) {}

  intercept(execution: ExecutionContext, handler: CallHandler): Observable<Parcel<RpcReply>> {
    return from(this.answer(messageOf(execution), handler));
  }

  private async answer(message: Message, handler: CallHandler): Promise<Parcel<RpcReply>> {
    try {
      message.opened = await this.parcels.unwrap(message);
      return await this.parcels.wrap({ result: await lastValueFrom<unknown>(handler.handle()) });
    } catch (error) {
      const projectId = (message.opened?.context as Partial<ProjectContext> | undefined)?.project?.id;
      return { content: { problem: this.failures.toProblem(error, projectId) } };
    }
  }
}

/** Makes a controller's method the handler of an operation, and holds its types to the declaration. */
export function Handles<Name extends OperationName>(name: Name) {
  return <Method extends (input: Input<Name>, context: Context<Name>) => Promise<Output<Name>> | Output<Name>>(
    target: object,
    key: string,
    descriptor: TypedPropertyDescriptor<Method>,
  ): void => {
    RequestPart('input')(target, key, 0);
    RequestPart('context')(target, key, 1);
    UseInterceptors(ParcelInterceptor)(target, key, descriptor);
    MessagePattern(subjectOf(name))(target, key, descriptor);
  };
}
