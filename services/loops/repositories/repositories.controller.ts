import { randomBytes } from 'node:crypto';
import { Controller } from '@nestjs/common';
import {
  GITHUB_WEBHOOK_PATH,
  normaliseRemote,
  ProblemError,
  type Input,
  type Output,
  type ProjectContext,
  type Repository,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database, onlyRow } from '#platform/database/database';
import { newId } from '#platform/ids';
import { Sealer } from '#platform/sealer';
import { refuseUserModel } from '../projects.ts';
import { Mirrors } from './mirrors.ts';
import { Repositories, REPOSITORY_COLUMNS, type RepositoryRow } from './repositories.ts';

@Controller()
export class RepositoriesController {
  constructor(
    private readonly database: Database,
    private readonly sealer: Sealer,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
  ) {}

  @Handles('connectRepository')
  async connect(
    { url, token, apiUrl }: Input<'connectRepository'>,
    { project }: ProjectContext,
  ): Promise<Output<'connectRepository'>> {
    refuseUserModel(project);
    const { hostname, origin } = new URL(url);
    const api =
      apiUrl?.replace(/\/+$/, '') ?? (hostname === 'github.com' ? 'https://api.github.com' : `${origin}/api/v3`);
    const webhookSecret = randomBytes(24).toString('hex');
    const rows = await this.database.query<RepositoryRow>(
      `INSERT INTO loops.repositories (id, project_id, remote, url, api_url, sealed_token, sealed_webhook_secret) VALUES ($1, $2, $3, $4, $5, $6, $7)
       ON CONFLICT (project_id, remote) DO UPDATE SET (url, api_url, sealed_token, sealed_webhook_secret, failure) = ($4, $5, $6, $7, NULL)
       RETURNING ${REPOSITORY_COLUMNS}`,
      [
        newId('repo'),
        project.id,
        normaliseRemote(url),
        url,
        api,
        token && this.sealer.seal(token),
        this.sealer.seal(webhookSecret),
      ],
    );
    await this.mirrors.fetchSoon(onlyRow(rows).id);
    return { ...toRepository(onlyRow(rows)), webhookSecret };
  }

  @Handles('listRepositories')
  async list(_input: Input<'listRepositories'>, { project }: ProjectContext): Promise<Output<'listRepositories'>> {
    return { repositories: (await this.repositories.ofProject(project.id)).map(toRepository) };
  }

  @Handles('disconnectRepository')
  async disconnect({ id }: Input<'disconnectRepository'>, { project }: ProjectContext): Promise<Repository> {
    const [row] = await this.database.query<RepositoryRow>(
      `DELETE FROM loops.repositories WHERE project_id = $1 AND $2 IN (id, remote) RETURNING ${REPOSITORY_COLUMNS}`,
      [project.id, id],
    );
    if (!row)
      throw new ProblemError('not_found', `Project ${project.slug} has no such repository. "memory repos" lists them.`);
    this.mirrors.tidySoon();
    return toRepository(row);
  }

  @Handles('webhookSecret')
  async webhookSecret({ id }: Input<'webhookSecret'>): Promise<Output<'webhookSecret'>> {
    const repository = await this.repositories.byId(id);
    return { secret: repository ? this.sealer.open(repository.sealedWebhookSecret) : null };
  }
}

function toRepository({ id, remote, url, apiUrl, sealedToken, head, fetchedAt, failure }: RepositoryRow): Repository {
  return {
    id,
    remote,
    url,
    apiUrl,
    hasToken: sealedToken !== null,
    webhookPath: `${GITHUB_WEBHOOK_PATH}/${id}`,
    head,
    fetchedAt,
    failure,
  };
}
