import { Injectable } from '@nestjs/common';
import type { Caller } from '#contracts';
import { agentsRole } from '#contracts/access';
import { People } from './people.ts';
import { IdentityProvider } from './provider.ts';

/** Accepts the provider's own access tokens, which an MCP client obtains by following the resource metadata. */
@Injectable()
export class AccessTokens {
  constructor(
    private readonly provider: IdentityProvider,
    private readonly people: People,
  ) {}

  /** Returns undefined if the header holds no such token. */
  async callerOf(authorization = ''): Promise<Caller | undefined> {
    const token = this.provider.issuer && /^Bearer +([\w-]+\.[\w-]+\.[\w-]+)$/i.exec(authorization)?.[1];
    if (!token) return undefined;
    const identity = await this.provider.verify(token);
    const { person, expiresAt } = identity;
    const { globalRole, grants } = await this.people.rolesOf(identity);
    await this.people.admit(person, { globalRole, grants });
    return {
      tokenId: `oidc:${person}`,
      name: 'MCP client',
      person,
      kind: 'agent',
      globalRole: globalRole && agentsRole(globalRole),
      grants: grants.map((grant) => ({ ...grant, role: agentsRole(grant.role) })),
      userModel: true,
      expiresAt,
    };
  }
}
