import { Injectable } from '@nestjs/common';
import { ArrayContainedBy } from 'typeorm';
import {
  ProblemError,
  roleCovers,
  UNKNOWN_PROJECT_ID,
  type Input,
  type Role,
  type Caller,
  type Member,
  type Token,
} from '#contracts';
import { sha256 } from '#contracts/sha256';
import { Config } from '#platform/config';
import { Database, type Repositories } from '#platform/database/database';
import type { Identity } from '../sign-in/identity.ts';
import { People } from '../sign-in/people.ts';
import type { Roles } from '../sign-in/person.entity.ts';
import { Audit } from './audit.ts';
import { OWNER, SINGLE_SIGN_ON } from './authenticator.ts';
import { StoredGrant, StoredToken } from './entities.ts';
import { revokeTokensOfPerson, setGrant, tokensOfPerson, validRootTokens, validTokens } from './token-table.ts';
import { ProjectAccess } from './project-access.ts';
import { Tokens } from './tokens.ts';

/** A member is anyone who holds a valid token or has used single sign-on. */
@Injectable()
export class Members {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly tokens: Tokens,
    private readonly people: People,
    private readonly audit: Audit,
    private readonly access: ProjectAccess,
  ) {}

  async list(): Promise<Member[]> {
    const members = new Map<string, Member>();
    for (const token of await validTokens(this.database)) {
      const { person, createdAt: since } = token;
      const member = members.get(person) ?? { person, since, globalRole: null, grants: [], tokens: 0, agentTokens: 0 };
      members.set(person, member);
      member[token.kind === 'agent' ? 'agentTokens' : 'tokens']++;
      if (token.globalRole && !roleCovers(member.globalRole, token.globalRole)) member.globalRole = token.globalRole;
      for (const grant of token.grants)
        if (!roleCovers(member.grants.find(({ projectId }) => projectId === grant.projectId)?.role, grant.role))
          member.grants = [...member.grants.filter(({ projectId }) => projectId !== grant.projectId), grant];
    }
    for (const { person, since, roles } of await this.people.list())
      if (!members.has(person)) members.set(person, { person, since, ...roles, tokens: 0, agentTokens: 0 });
    // The admin token is a setting, so it is in no table.
    const owner = members.get(OWNER.person);
    if (owner) Object.assign(owner, { globalRole: OWNER.globalRole, tokens: owner.tokens + 1 });
    return [...members.values()];
  }

  async remove(person: string, caller: Caller): Promise<{ person: string; revokedTokens: number }> {
    if (person === caller.person)
      throw new ProblemError('conflict', 'You cannot remove yourself. Ask another admin, or revoke one token.');
    refuseOwner(person);
    await this.named(person);
    await this.people.remove(person);
    return { person, revokedTokens: await revokeTokensOfPerson(this.database, person) };
  }

  /** Sets the role of a person's own tokens. A token that they derived, such as an agent's, can only be lowered. */
  async setRole({ person, inProject, role }: Input<'setMemberRole'>, caller: Caller): Promise<Member> {
    refuseOwner(person);
    if (person === caller.person)
      throw new ProblemError('conflict', 'You cannot change your own role. Ask another admin.');
    const { globalRole } = await this.named(person);
    const project = inProject === undefined ? undefined : await this.access.require(caller, inProject, 'admin');
    if (project && (project.owner || project.id === UNKNOWN_PROJECT_ID))
      throw new ProblemError('not_found', `There is no project ${project.slug}. List the projects to see their names.`);
    if (project && globalRole && !roleCovers(role, globalRole))
      throw new ProblemError('conflict', `${person} is ${globalRole} in all projects. Change that role first.`);
    await this.database.transaction(async (sql) => {
      const own = await sql.repository(StoredToken).find({
        where: { person, kind: 'person', ancestors: ArrayContainedBy([]) },
        lock: { mode: 'pessimistic_write' },
      });
      for (const token of await tokensOfPerson(sql, person)) {
        const isOwn = own.some(({ id }) => id === token.id);
        const capped = (held: Role | null | undefined): Role | null =>
          held && roleCovers(role, held) ? held : held ? role : null;
        const held = project ? token.grants.find(({ projectId }) => projectId === project.id)?.role : token.globalRole;
        const next = isOwn ? role : capped(held);
        if (project) await setGrant(sql, token.id, project, next);
        else await sql.repository(StoredToken).update({ id: token.id }, { globalRole: next });
        // A derived token may have a grant in a project where the person had only their global role.
        for (const grant of project || isOwn ? [] : token.grants) {
          const root = await grantOfRootToken(sql, token.id, grant.projectId);
          const highestRole = root && !roleCovers(role, root.role) ? root.role : role;
          if (!roleCovers(highestRole, grant.role))
            await setGrant(sql, token.id, { id: grant.projectId, slug: grant.project }, highestRole);
        }
      }
    });
    return this.named(person);
  }

  private async named(person: string): Promise<Member> {
    const member = (await this.list()).find((other) => other.person === person);
    if (!member) throw new ProblemError('not_found', 'No member has that name. List the members to see their names.');
    return member;
  }

  /**
   * Issues a token and returns its hash. Tokens of earlier sign-ins are revoked if they hold a role that the person has
   * since lost.
   */
  async signIn(identity: Identity): Promise<string> {
    const { person } = identity;
    const roles = await this.people.rolesOf(identity);
    const earlier = await validRootTokens(this.database, person, SINGLE_SIGN_ON);
    const audited = { caller: { person, kind: 'person', tokenId: null }, isAlwaysAudited: true } as const;
    for (const { id } of earlier.filter((token) => !covers(roles, token)))
      await this.audit.around({ ...audited, operation: 'revokeToken' }, () => this.tokens.revoke(id, OWNER));
    const expiresAt = new Date(Date.now() + this.config.settings.MEMORY_OIDC_DAYS * 86_400_000).toISOString();
    const issued = await this.audit.around({ ...audited, operation: 'signIn' }, async () => {
      await this.people.admit(person, roles);
      return this.tokens.create({ ...roles, person, name: SINGLE_SIGN_ON, kind: 'person', expiresAt }, OWNER);
    });
    return sha256(issued.token);
  }
}

/** The root is the oldest of a token's ancestors, or the token itself if it has none. */
async function grantOfRootToken(sql: Repositories, tokenId: string, projectId: number): Promise<StoredGrant | null> {
  const { ancestors } = await sql.repository(StoredToken).findOneByOrFail({ id: tokenId });
  return sql.repository(StoredGrant).findOneBy({ tokenId: ancestors[0] ?? tokenId, projectId });
}

function refuseOwner(person: string): void {
  if (person === OWNER.person)
    throw new ProblemError(
      'conflict',
      "The owner is whoever holds the server's admin token, and is always an admin. To shut them out, replace MEMORY_ADMIN_TOKEN and revoke their other tokens.",
    );
}

function covers({ globalRole, grants }: Roles, token: Token): boolean {
  const isCovered = ({ projectId, role }: Token['grants'][number]): boolean =>
    roleCovers(globalRole, role) ||
    grants.some((grant) => grant.projectId === projectId && roleCovers(grant.role, role));
  return (!token.globalRole || roleCovers(globalRole, token.globalRole)) && token.grants.every(isCovered);
}
