import { Injectable } from '@nestjs/common';
import {
  authorize,
  parseProjectReference,
  UNKNOWN_PROJECT_ID,
  type Caller,
  type ProjectIdentity,
  type Role,
} from '#contracts';
import { Rpc } from '#platform/bus/rpc';
import { AccessCache } from './access-cache.ts';

@Injectable()
export class ProjectAccess {
  constructor(
    private readonly cache: AccessCache,
    private readonly rpc: Rpc,
  ) {}

  /** Gives the project if the caller has the role there. One that is missing is refused like one that is not theirs. */
  async require(caller: Caller, reference: string, role: Role, { create = false } = {}): Promise<ProjectIdentity> {
    const project = await this.resolve(caller, reference);
    authorize(caller, { role }, { project });
    // No grant names a project that does not exist, so only a role in all projects gets here to make one.
    return create && project.id === UNKNOWN_PROJECT_ID
      ? this.rpc.call('resolveProject', { reference, create }, { caller })
      : project;
  }

  /** A project that is known here needs no call, so other services' routes work while the memory service is away. */
  private async resolve(caller: Caller, reference: string): Promise<ProjectIdentity> {
    const projects = await this.cache.projectsFor(caller);
    const key = JSON.stringify([reference, parseProjectReference(reference).kind === 'user' && caller.person]);
    const project =
      projects.get(key) ?? (await this.rpc.call('resolveProject', { reference, create: false }, { caller }));
    if (project.id !== UNKNOWN_PROJECT_ID) projects.set(key, project);
    // In embedded mode a handler gets this very object, and a rename changes it.
    return { ...project };
  }
}
