import { Injectable, type OnModuleInit } from '@nestjs/common';
import {
  ProblemError,
  roleCovers,
  UNKNOWN_PROJECT_ID,
  type Caller,
  type Grant,
  type Input,
  type Output,
  type ProjectEvent,
  type Token,
} from '#contracts';
import { OWN_NAMES } from '#contracts/access';
import { sha256 } from '#contracts/sha256';
import { Consumers } from '#platform/bus/consumers';
import { Database } from '#platform/database/database';
import { newId, newToken } from '#platform/ids';
import { StoredGrant, StoredToken } from './entities.ts';
import { ProjectAccess } from './project-access.ts';
import { isAdmin, revokeManagedToken, tokenById, tokensManagedBy } from './token-table.ts';

const DEFAULT_LIFETIME_MS = 90 * 86_400_000;

@Injectable()
export class Tokens implements OnModuleInit {
  constructor(
    private readonly database: Database,
    private readonly access: ProjectAccess,
    private readonly consumers: Consumers,
  ) {}

  onModuleInit(): Promise<void> {
    return this.consumers.consume('gateway-grants', (event) => this.followProject(event));
  }

  async create(request: Input<'createToken'>, caller: Caller): Promise<Output<'createToken'>> {
    const { name, kind, globalRole = null, person = caller.person } = request;
    const isDerived = person === caller.person;
    // A token can read its person's user model, so issuing one for another person amounts to acting as them.
    if (!isDerived && !isAdmin(caller))
      throw new ProblemError('forbidden', "Only a global admin may issue another person's token.");
    if (Object.values<string>(OWN_NAMES).includes(person))
      throw new ProblemError('invalid_input', `person: the name "${person}" is the server's own. Choose another.`);
    if (globalRole && !roleCovers(caller.globalRole, globalRole)) {
      throw new ProblemError(
        'forbidden',
        `Only someone who is ${globalRole} in all projects may pass that role on. Name a project instead.`,
      );
    }
    if (!globalRole && request.grants.length === 0)
      throw new ProblemError('invalid_input', 'A token needs a role: give globalRole or grants.');
    const expiresAt = expiryOf(request.expiresAt, isDerived ? caller.expiresAt : null);
    const userModel = (request.userModel ?? kind === 'person') && (caller.userModel || !isDerived);
    const grants = await this.grantsOf(request, caller);

    const id = newId('t');
    const secret = newToken();
    const parentId = isDerived ? caller.tokenId : null;
    await this.database.transaction(async (transaction) => {
      const tokens = transaction.repository(StoredToken);
      const parent = parentId === null ? null : await tokens.findOneBy({ id: parentId });
      await tokens.insert({
        id,
        secretHash: sha256(secret),
        name,
        person,
        kind,
        globalRole,
        userModel,
        ancestors: parent ? [...parent.ancestors, parent.id] : [],
        expiresAt: expiresAt === null ? null : new Date(expiresAt),
      });
      await transaction.repository(StoredGrant).insert(grants.map((grant) => ({ ...grant, tokenId: id })));
    });
    return { ...(await tokenById(this.database, id)), token: secret };
  }

  /** Issues a new secret for a token whose secret was never shown, since secrets are not stored. */
  async replaceSecret(hash: string): Promise<string> {
    const secret = newToken();
    await this.database.repository(StoredToken).update({ secretHash: hash }, { secretHash: sha256(secret) });
    return secret;
  }

  list(caller: Caller): Promise<Token[]> {
    return tokensManagedBy(this.database, caller);
  }

  async revoke(id: string, caller: Caller): Promise<Token> {
    if (!(await revokeManagedToken(this.database, caller, id)))
      throw new ProblemError('not_found', 'You manage no token with that id. List the tokens to see their ids.');
    return tokenById(this.database, id);
  }

  private async grantsOf(request: Input<'createToken'>, caller: Caller): Promise<Grant[]> {
    const grants = new Map<number, Grant>();
    for (const { project: reference, role } of request.grants) {
      const { id, slug, owner } = await this.access.require(caller, reference, role, {
        create: roleCovers(caller.globalRole, 'writer'),
      });
      if (owner) throw new ProblemError('invalid_input', 'A user model takes no role. Set userModel instead.');
      if (id === UNKNOWN_PROJECT_ID)
        throw new ProblemError('not_found', `There is no project ${slug}. List the projects to see their names.`);
      grants.set(id, { projectId: id, project: slug, role });
    }
    return [...grants.values()];
  }

  private async followProject({ type, projectId, project }: ProjectEvent): Promise<void> {
    const grants = this.database.repository(StoredGrant);
    if (type === 'project.updated') await grants.update({ projectId }, { project });
    if (type === 'project.deleted') await grants.delete({ projectId });
  }
}

/** A derived token never outlives the one that it came from. */
function expiryOf(requested: string | null | undefined, latest: string | null): string | null {
  const expiresAt = requested === undefined ? new Date(Date.now() + DEFAULT_LIFETIME_MS).toISOString() : requested;
  if (expiresAt && Date.parse(expiresAt) <= Date.now())
    throw new ProblemError('invalid_input', 'expiresAt: lies in the past. Give a time in the future.');
  return latest && (!expiresAt || expiresAt > latest) ? latest : expiresAt;
}
