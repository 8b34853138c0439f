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

  /**
   * Returns the project if the caller has the role there. A missing project is refused like a forbidden one, so that
   * names are not revealed.
   */
  async require(caller: Caller, reference: string, role: Role, { create = false } = {}): Promise<ProjectIdentity> {
    const project = await this.resolve(caller, reference);
    authorize(caller, { role }, { project });
    // No grant names a project that does not exist, so only a caller with a global role can create one here.
    return create && project.id === UNKNOWN_PROJECT_ID
      ? this.rpc.call('resolveProject', { reference, create }, { caller })
      : project;
  }

  /** A cached project needs no call, so other services' routes work while the memory service is unavailable. */
  private async resolve(caller: Caller, reference: string): Promise<ProjectIdentity> {
    const projects = await this.cache.projectsFor(caller);
    const key = JSON.stringify([reference, parseProjectReference(reference).kind === 'user' && caller.person]);
    const project =
      projects.get(key) ?? (await this.rpc.call('resolveProject', { reference, create: false }, { caller }));
    if (project.id !== UNKNOWN_PROJECT_ID) projects.set(key, project);
    // This returns a copy, because in embedded mode a handler receives the same object and a rename would change it.
    return { ...project };
  }
}
