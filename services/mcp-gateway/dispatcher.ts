import { Injectable } from '@nestjs/common';
import {
  authorize,
  operationNamed,
  parseInput,
  ProblemError,
  roleCovers,
  roleNeeded,
  type Caller,
  type GatewayOperationName,
  type Output,
  type PublicOperationName,
} from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { Metrics } from '#platform/metrics';
import { Audit } from './access/audit.ts';
import { ProjectAccess } from './access/project-access.ts';
import { OwnOperations } from './own-operations.ts';
import { Enrollments } from './workspace-services/enrollments.ts';

/** Changes are audited if only a person or an operator may make them, or if they concern the whole server. */
function isAudited(name: PublicOperationName): boolean {
  const { route, permission } = operationNamed(name);
  const isChange = !route?.startsWith('GET ') && name !== 'searchProjects';
  return isChange && (!!permission.personOnly || !permission.role || roleCovers(permission.role, 'operator'));
}

/** Every call from outside passes here, whether by HTTP or MCP: it is validated, authorised, then handed on. */
@Injectable()
export class Dispatcher {
  constructor(
    private readonly rpc: Rpc,
    private readonly access: ProjectAccess,
    private readonly own: OwnOperations,
    private readonly audit: Audit,
    private readonly metrics: Metrics,
    private readonly enrollments: Enrollments,
  ) {}

  async call<Name extends PublicOperationName>(
    name: Name,
    rawInput: unknown,
    caller: Caller,
    projectReference = '',
  ): Promise<Output<Name>> {
    const stopTimer = this.metrics.operationSeconds.startTimer({ operation: name });
    try {
      const audited = {
        caller,
        operation: name,
        project: projectReference,
        input: rawInput,
        isAlwaysAudited: isAudited(name),
      };
      const output = await this.audit.around(audited, () => this.dispatch(name, rawInput, caller, projectReference));
      stopTimer({ outcome: 'ok' });
      return output as Output<Name>;
    } catch (error) {
      stopTimer({ outcome: error instanceof ProblemError ? error.code : 'internal' });
      throw error;
    }
  }

  /** Refuses a caller whom `call` would refuse for any input. */
  async admit(name: PublicOperationName, caller: Caller, projectReference = ''): Promise<void> {
    const { service, permission } = operationNamed(name);
    await this.audit.around(
      { caller, operation: name, project: projectReference, isAlwaysAudited: false },
      async () => {
        authorize(caller, permission, { isDryRun: true });
        const role = roleNeeded(permission, true);
        if (role && service !== 'gateway') await this.access.require(caller, projectReference, role);
      },
    );
  }

  private async dispatch(
    name: PublicOperationName,
    rawInput: unknown,
    caller: Caller,
    projectReference: string,
  ): Promise<unknown> {
    const { service, permission, input: schema } = operationNamed(name);
    const input = parseInput(schema, rawInput);
    const isDryRun = input.dryRun === true;
    authorize(caller, permission, { isDryRun });
    if (service === 'gateway') return this.own.handlers[name as GatewayOperationName](input as never, caller);
    const role = roleNeeded(permission, isDryRun);
    const project =
      role && (await this.access.require(caller, projectReference, role, { create: permission.createsProject }));
    if (name === 'answerQuestion') await this.enrollments.admitQuestion(caller);
    return this.rpc.call(name, input, { caller, project });
  }
}
