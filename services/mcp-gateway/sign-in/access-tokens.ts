import { Injectable } from '@nestjs/common';
import { UNKNOWN_PROJECT_ID, type Caller, type Grant, type Role } from '#contracts';
import { OWNER } from '../access/authenticator.ts';
import { ProjectAccess } from '../access/project-access.ts';
import { requireRole } from './identity.ts';
import { IdentityProvider } from './provider.ts';

const capped = (role: Role): Role => (role === 'reader' ? role : 'writer');

/** The provider's own access tokens, which an MCP client that has followed the resource metadata brings. */
@Injectable()
export class AccessTokens {
  constructor(
    private readonly provider: IdentityProvider,
    private readonly access: ProjectAccess,
  ) {}

  /** Nothing if the header holds no such token. */
  async callerOf(authorization = ''): Promise<Caller | undefined> {
    const token = this.provider.issuer && /^Bearer +([\w-]+\.[\w-]+\.[\w-]+)$/i.exec(authorization)?.[1];
    if (!token) return undefined;
    const identity = await this.provider.verify(token);
    requireRole(identity);
    const { person, globalRole, expiresAt } = identity;
    const grants: Grant[] = [];
    for (const { project, role } of identity.grants) {
      const { id } = await this.access.require(OWNER, project, 'reader');
      if (id !== UNKNOWN_PROJECT_ID) grants.push({ projectId: id, project, role: capped(role) });
    }
    return {
      tokenId: `oidc:${person}`,
      name: 'MCP client',
      person,
      kind: 'agent',
      globalRole: globalRole && capped(globalRole),
      grants,
      userModel: true,
      expiresAt,
    };
  }
}
