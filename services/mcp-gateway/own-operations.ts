import { Injectable } from '@nestjs/common';
import {
  LIMITS,
  messageOf,
  VERSION,
  type Caller,
  type GatewayOperationName,
  type Input,
  type Output,
} from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { Database } from '#platform/database/database';
import { Audit } from './access/audit.ts';
import { Authenticator } from './access/authenticator.ts';
import { BrowserSessions } from './access/browser-sessions.ts';
import { Members } from './access/members.ts';
import { Tokens } from './access/tokens.ts';
import { countFailedEvents } from './failed-events.ts';
import { People } from './sign-in/people.ts';
import { ServiceConfig } from './workspace-services/service-config.ts';
import { Enrollments } from './workspace-services/enrollments.ts';

type Handlers = { [Name in GatewayOperationName]: (input: Input<Name>, caller: Caller) => Promise<Output<Name>> };

/** Handles the operations that the gateway answers itself. */
@Injectable()
export class OwnOperations {
  readonly handlers: Handlers = {
    capabilities: (_, caller) => this.capabilities(caller),
    listFailedEvents: async (_, caller) => ({ failed: await countFailedEvents(this.database, caller) }),
    whoAmI: (_, caller) => Promise.resolve(caller),
    createToken: async (input, caller) => {
      const issued = await this.tokens.create(input, caller);
      if (issued.person !== caller.person) await this.people.readmit(issued.person);
      return issued;
    },
    listTokens: async (_, caller) => ({ tokens: await this.tokens.list(caller) }),
    revokeToken: ({ id }, caller) => this.tokens.revoke(id, caller),
    createSignInLink: async (_, caller) => this.sessions.makeLink(await this.authenticator.tokenHashOf(caller)),
    listMembers: async () => ({ members: await this.members.list() }),
    removeMember: ({ person }, caller) => this.removeMember(person, caller),
    removeNamedMember: ({ person }, caller) => this.removeMember(person, caller),
    setMemberRole: (input, caller) => this.members.setRole(input, caller),
    listAudit: (input) => this.audit.list(input),
    workspaceServices: (_, caller) => this.enrollments.status(caller),
    connectWorkspaceServices: (_, caller) => this.enrollments.connect(caller),
    cancelWorkspaceServices: ({ id }, caller) => this.enrollments.cancel(caller, id),
    disconnectWorkspaceServices: (_, caller) => this.enrollments.disconnect(caller),
  };

  constructor(
    private readonly rpc: Rpc,
    private readonly database: Database,
    private readonly tokens: Tokens,
    private readonly members: Members,
    private readonly people: People,
    private readonly audit: Audit,
    private readonly authenticator: Authenticator,
    private readonly sessions: BrowserSessions,
    private readonly serviceConfig: ServiceConfig,
    private readonly enrollments: Enrollments,
  ) {}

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
      features: { ...features, mcp: features.memory, loops, workspaceEnrollment: this.serviceConfig.feature },
      limits: LIMITS,
    };
  }

  private async removeMember(person: string, caller: Caller): Promise<Output<'removeMember'>> {
    const removed = await this.members.remove(person, caller);
    await this.enrollments.erase(person);
    return removed;
  }
}
