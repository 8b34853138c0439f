import { Injectable, Logger } from '@nestjs/common';
import { IsNull } from 'typeorm';
import { ProblemError, UNKNOWN_PROJECT_ID, type Grant } from '#contracts';
import { Database } from '#platform/database/database';
import { OWNER } from '../access/authenticator.ts';
import { ProjectAccess } from '../access/project-access.ts';
import type { Identity } from './identity.ts';
import { Person, type Roles } from './person.entity.ts';

/**
 * Tracks who has signed in through the provider, and whom an admin has removed regardless of what the provider says.
 */
@Injectable()
export class People {
  private readonly unknownProjects = new Set<string>();

  constructor(
    private readonly database: Database,
    private readonly access: ProjectAccess,
  ) {}

  /**
   * This never creates a project that the groups name, or a sign-in would bring back one that was renamed or deleted.
   */
  async rolesOf({ globalRole, grants: named }: Identity): Promise<Roles> {
    const grants: Grant[] = [];
    for (const { project, role } of named) {
      const { id } = await this.access.require(OWNER, project, 'reader');
      if (id !== UNKNOWN_PROJECT_ID) grants.push({ projectId: id, project, role });
      else if (!this.unknownProjects.has(project)) {
        this.unknownProjects.add(project);
        Logger.warn(
          `MEMORY_OIDC_ROLES names ${project}, which is no project. Create it, or correct the setting.`,
          'SignIn',
        );
      }
    }
    return { globalRole, grants };
  }

  async admit(person: string, roles: Roles): Promise<void> {
    const [known] = await this.database.query<{ isRemoved: boolean; isSame: boolean }>(
      'SELECT roles IS NULL AS "isRemoved", roles = $2 AS "isSame" FROM gateway.people WHERE person = $1',
      [person, JSON.stringify(roles)],
    );
    if (known?.isRemoved) throw new ProblemError('forbidden', `${person} was removed. Ask an admin to add them again.`);
    if (!roles.globalRole && roles.grants.length === 0)
      throw new ProblemError(
        'forbidden',
        `None of the groups of ${person} has a role in a project here. Ask the operator to check MEMORY_OIDC_ROLES.`,
      );
    if (!known?.isSame)
      await this.database.query(
        `INSERT INTO gateway.people (person, roles) VALUES ($1, $2)
         ON CONFLICT (person) DO UPDATE SET roles = $2 WHERE people.roles IS NOT NULL`,
        [person, JSON.stringify(roles)],
      );
  }

  /** Lists those who have not been removed, with the roles that they last had. */
  async list(): Promise<{ person: string; since: string; roles: Roles }[]> {
    const people = await this.database.repository(Person).find();
    return people.flatMap(({ person, since, roles }) => (roles ? [{ person, since, roles }] : []));
  }

  async remove(person: string): Promise<void> {
    await this.database.repository(Person).upsert({ person, roles: null }, ['person']);
  }

  async readmit(person: string): Promise<void> {
    await this.database.repository(Person).delete({ person, roles: IsNull() });
  }
}
