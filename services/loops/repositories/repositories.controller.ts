import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Controller } from '@nestjs/common';
import { remoteOf } from '#checkout/identity';
import {
  GITHUB_WEBHOOK_PATH,
  normaliseRemote,
  ProblemError,
  type Input,
  type Output,
  type ProjectContext,
  type ProjectIdentity,
  type Repository,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Config } from '#platform/config';
import { Database, type Transaction } from '#platform/database/database';
import { newId } from '#platform/ids';
import { Cipher } from '#platform/cipher';
import { refuseUserModel } from '../access.ts';
import { Mirrors } from './mirrors.ts';
import { Repositories } from './repositories.ts';
import { ConnectedRepository } from './repository.entity.ts';

@Controller()
export class RepositoriesController {
  constructor(
    private readonly config: Config,
    private readonly database: Database,
    private readonly cipher: Cipher,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
  ) {}

  @Handles('connectRepository')
  async connect(
    { url, token, apiUrl }: Input<'connectRepository'>,
    { project }: ProjectContext,
  ): Promise<Output<'connectRepository'>> {
    refuseUserModel(project);
    const remote = url.startsWith('file:') ? await this.remoteOfFolder(url) : normaliseRemote(url);
    const api = apiUrl?.replace(/\/+$/, '') ?? apiUrlOf(url, remote);
    const webhookSecret = randomBytes(24).toString('hex');
    const connected = await this.database.transaction(async (sql) => {
      const table = sql.repository(ConnectedRepository);
      const connection = {
        id: newId('repo'),
        projectId: project.id,
        remote,
        url,
        apiUrl: api,
        // An undefined token would leave the earlier one in place.
        sealedToken: token ? this.cipher.seal(token) : null,
        sealedWebhookSecret: this.cipher.seal(webhookSecret),
        failure: null,
      };
      await table.upsert(connection, ['projectId', 'remote']);
      return table.findOneByOrFail({ projectId: project.id, remote });
    });
    await this.mirrors.fetchSoon(connected.id);
    return { ...toRepository(connected), webhookSecret };
  }

  @Handles('listRepositories')
  async list(_input: Input<'listRepositories'>, { project }: ProjectContext): Promise<Output<'listRepositories'>> {
    return { repositories: (await this.repositories.ofProject(project.id)).map(toRepository) };
  }

  @Handles('setRepositoryChecks')
  setChecks({ id, checks }: Input<'setRepositoryChecks'>, { project }: ProjectContext): Promise<Repository> {
    return this.database.transaction(async (sql) => {
      const repository = await lockRepository(sql, project, id);
      await sql.repository(ConnectedRepository).update({ id: repository.id }, { checks });
      return { ...toRepository(repository), checks };
    });
  }

  @Handles('disconnectRepository')
  disconnect({ id }: Input<'disconnectRepository'>, { project }: ProjectContext): Promise<Repository> {
    return this.database.transaction(async (sql) => {
      const repository = await lockRepository(sql, project, id);
      await sql.repository(ConnectedRepository).delete({ id: repository.id });
      sql.afterCommit(() => this.mirrors.tidySoon());
      return toRepository(repository);
    });
  }

  @Handles('webhookSecret')
  async webhookSecret({ id }: Input<'webhookSecret'>): Promise<Output<'webhookSecret'>> {
    const repository = await this.repositories.byId(id);
    return { secret: repository ? this.cipher.open(repository.sealedWebhookSecret) : null };
  }

  private async remoteOfFolder(url: string): Promise<string> {
    if (!this.config.settings.MEMORY_LOCAL_REPOSITORIES)
      throw new ProblemError(
        'invalid_input',
        'This server reads no folders, because MEMORY_LOCAL_REPOSITORIES is off. Connect the repository by its https URL.',
      );
    const remote = await remoteOf(fileURLToPath(url));
    if (!remote) throw new ProblemError('invalid_input', 'That folder is not a git repository. Name one that is.');
    return remote;
  }
}

async function lockRepository(
  sql: Transaction,
  project: ProjectIdentity,
  idOrRemote: string,
): Promise<ConnectedRepository> {
  const repository = await sql.repository(ConnectedRepository).findOne({
    where: [
      { projectId: project.id, id: idOrRemote },
      { projectId: project.id, remote: idOrRemote },
    ],
    lock: { mode: 'pessimistic_write' },
  });
  if (repository) return repository;
  throw new ProblemError('not_found', `Project ${project.slug} has no such repository. "memory repos" lists them.`);
}

/** A folder's remote may be on any host, so an API address is assumed only for GitHub's own hosts. */
export function apiUrlOf(url: string, remote: string): string | null {
  const hosted = /^(github\.com|[\w-]+\.ghe\.com)\//.exec(remote)?.[1];
  if (hosted) return `https://api.${hosted}`;
  return url.startsWith('file:') ? null : `${new URL(url).origin}/api/v3`;
}

function toRepository({
  id,
  remote,
  url,
  apiUrl,
  checks,
  sealedToken,
  head,
  fetchedAt,
  failure,
}: ConnectedRepository): Repository {
  return {
    id,
    remote,
    url,
    apiUrl,
    checks,
    hasToken: sealedToken !== null,
    webhookPath: `${GITHUB_WEBHOOK_PATH}/${id}`,
    head,
    fetchedAt,
    failure,
  };
}
