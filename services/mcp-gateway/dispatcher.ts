import { Injectable } from '@nestjs/common';
import {
  LIMITS,
  messageOf,
  operationNamed,
  parseInput,
  ProblemError,
  VERSION,
  type Caller,
  type GatewayOperationName,
  type Input,
  type Output,
  type PublicOperationName,
} from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { Metrics } from '#platform/metrics';
import { Authenticator } from './access/authenticator.ts';
import { BrowserSessions } from './access/browser-sessions.ts';
import { ProjectAccess } from './access/project-access.ts';
import { Tokens } from './access/tokens.ts';
import { Bundle } from './workspace-services/bundle.ts';
import { Enrollments } from './workspace-services/enrollments.ts';

type OwnHandlers = { [Name in GatewayOperationName]: (input: Input<Name>, caller: Caller) => Promise<Output<Name>> };

/** Every call from outside passes here, whether by HTTP or MCP: it is validated, authorised, then handed on. */
@Injectable()
export class Dispatcher {
  private readonly own: OwnHandlers = {
    capabilities: (_, caller) => this.capabilities(caller),
    whoAmI: (_, caller) => Promise.resolve(caller),
    createToken: (input, caller) => this.tokens.create(input, caller),
    listTokens: async (_, caller) => ({ tokens: await this.tokens.list(caller) }),
    revokeToken: ({ id }, caller) => this.tokens.revoke(id, caller),
    createSignInLink: async (_, caller) => this.sessions.makeLink(await this.authenticator.tokenHashOf(caller)),
    workspaceServices: (_, caller) => this.enrollments.status(caller),
    connectWorkspaceServices: (_, caller) => this.enrollments.connect(caller),
    cancelWorkspaceServices: ({ id }, caller) => this.enrollments.cancel(caller, id),
    disconnectWorkspaceServices: (_, caller) => this.enrollments.disconnect(caller),
  };

  constructor(
    private readonly rpc: Rpc,
    private readonly access: ProjectAccess,
    private readonly tokens: Tokens,
    private readonly authenticator: Authenticator,
    private readonly sessions: BrowserSessions,
    private readonly metrics: Metrics,
    private readonly bundle: Bundle,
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
      const output = await this.dispatch(name, rawInput, caller, projectReference);
      stopTimer({ outcome: 'ok' });
      return output as Output<Name>;
    } catch (error) {
      stopTimer({ outcome: error instanceof ProblemError ? error.code : 'internal' });
      throw error;
    }
  }

  private async dispatch(
    name: PublicOperationName,
    rawInput: unknown,
    caller: Caller,
    projectReference: string,
  ): Promise<unknown> {
    const { service, permission, input: schema } = operationNamed(name);
    const input = parseInput(schema, rawInput);
    const dryRunRole = input.dryRun === true ? permission.dryRunRole : undefined;
    if (permission.personOnly && !dryRunRole && caller.kind !== 'person') {
      throw new ProblemError(
        'forbidden',
        "Only a person may do this, and this token is an agent's. Ask the person you work for.",
      );
    }
    if (service === 'gateway') return this.own[name as GatewayOperationName](input as never, caller);
    const role = dryRunRole ?? permission.role;
    const project =
      role && (await this.access.require(caller, projectReference, role, { create: permission.createsProject }));
    if (name === 'answerQuestion') await this.enrollments.admitQuestion(caller);
    return this.rpc.call(name, input, { caller, project });
  }

  private async capabilities(caller: Caller): Promise<Output<'capabilities'>> {
    const features = await this.rpc.call('memoryFeatures', {}, { caller }).then(
      (offered) => ({ memory: { available: true }, ...offered }),
      (error: unknown) => {
        const missing = { available: false, reason: messageOf(error) };
        return { memory: missing, semanticSearch: missing, languageModel: missing, learning: missing, dreams: missing };
      },
    );
    const loops = await this.rpc
      .call('loopFeatures', {}, { caller })
      .catch((error: unknown) => ({ available: false, reason: messageOf(error) }));
    return {
      version: VERSION,
      features: { ...features, mcp: features.memory, loops, workspaceEnrollment: this.bundle.feature },
      limits: LIMITS,
    };
  }
}
