import { Injectable } from '@nestjs/common';
import { ProblemError } from '#contracts';
import { Database } from '#platform/database/database';
import { Cipher } from '#platform/cipher';
import { GitHub } from './github.ts';
import { ConnectedRepository } from './repository.entity.ts';

@Injectable()
export class Repositories {
  constructor(
    private readonly database: Database,
    private readonly cipher: Cipher,
  ) {}

  byId(id: string): Promise<ConnectedRepository | null> {
    return this.database.repository(ConnectedRepository).findOneBy({ id });
  }

  ofProject(projectId: number): Promise<ConnectedRepository[]> {
    return this.database.repository(ConnectedRepository).find({ where: { projectId }, order: { remote: 'ASC' } });
  }

  /** Finds the named repository or, if none is named, the project's only one. */
  async find(projectId: number, remote: string | null): Promise<ConnectedRepository | undefined> {
    const all = (await this.ofProject(projectId)).filter((row) => row.remote === (remote ?? row.remote));
    return all.length === 1 ? all[0] : undefined;
  }

  tokenOf({ sealedToken }: ConnectedRepository): string | undefined {
    return sealedToken ? this.cipher.open(sealedToken) : undefined;
  }

  async githubFor(projectId: number, remote: string | null): Promise<GitHub> {
    const repository = await this.require(projectId, remote);
    if (repository.apiUrl) return GitHub.at(repository.remote, repository.apiUrl, this.tokenOf(repository));
    throw new ProblemError(
      'not_found',
      `${repository.remote} is not on GitHub. Give the payload with --trigger-payload.`,
    );
  }

  async require(projectId: number, remote: string | null): Promise<ConnectedRepository> {
    const repository = await this.find(projectId, remote);
    if (repository) return repository;
    const fault = remote
      ? `${remote} is not connected to this project`
      : 'This project has no connected repository, or several';
    throw new ProblemError(
      'not_found',
      `${fault}. Connect one with "memory repos connect URL", or name one with --repo-root.`,
    );
  }
}
