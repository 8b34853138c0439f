import { Injectable } from '@nestjs/common';
import { ProblemError } from '#contracts';
import { Database, isoTime } from '#platform/database/database';
import { Sealer } from '#platform/sealer';
import { GitHub } from './github.ts';

export interface RepositoryRow {
  id: string;
  projectId: number;
  remote: string;
  url: string;
  /** Null for a folder that has no remote. */
  apiUrl: string | null;
  checks: string[];
  sealedToken: string | null;
  sealedWebhookSecret: string;
  head: string | null;
  fetchedAt: string | null;
  failure: string | null;
}

export const REPOSITORY_COLUMNS = `id, project_id AS "projectId", remote, url, api_url AS "apiUrl", checks, sealed_token AS "sealedToken",
  sealed_webhook_secret AS "sealedWebhookSecret", head, ${isoTime('fetched_at')} AS "fetchedAt", failure`;

@Injectable()
export class Repositories {
  constructor(
    private readonly database: Database,
    private readonly sealer: Sealer,
  ) {}

  async byId(id: string): Promise<RepositoryRow | undefined> {
    return (
      await this.database.query<RepositoryRow>(`SELECT ${REPOSITORY_COLUMNS} FROM loops.repositories WHERE id = $1`, [
        id,
      ])
    )[0];
  }

  ofProject(projectId: number): Promise<RepositoryRow[]> {
    return this.database.query(
      `SELECT ${REPOSITORY_COLUMNS} FROM loops.repositories WHERE project_id = $1 ORDER BY remote`,
      [projectId],
    );
  }

  /** The named one, or else the project's only one. */
  async find(projectId: number, remote: string | null): Promise<RepositoryRow | undefined> {
    const all = (await this.ofProject(projectId)).filter((row) => row.remote === (remote ?? row.remote));
    return all.length === 1 ? all[0] : undefined;
  }

  tokenOf({ sealedToken }: RepositoryRow): string | undefined {
    return sealedToken ? this.sealer.open(sealedToken) : undefined;
  }

  async githubFor(projectId: number, remote: string | null): Promise<GitHub> {
    const repository = await this.require(projectId, remote);
    if (repository.apiUrl) return GitHub.at(repository.remote, repository.apiUrl, this.tokenOf(repository));
    throw new ProblemError(
      'not_found',
      `${repository.remote} is not on GitHub. Give the payload with --trigger-payload.`,
    );
  }

  async require(projectId: number, remote: string | null): Promise<RepositoryRow> {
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
