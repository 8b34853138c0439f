import { Controller } from '@nestjs/common';
import {
  actorOf,
  describeActor,
  normaliseRemote,
  type Input,
  type Output,
  type ProjectContext,
  type Routing,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { findPage } from '#platform/database/pages';
import { refuseUserModel } from '../access.ts';
import { Projects } from '../projects.ts';
import { Mirrors } from '../repositories/mirrors.ts';
import { Repositories } from '../repositories/repositories.ts';
import { StoredTrigger } from './entities.ts';
import { eventsOfWebhook, isAbout, isPushToDefault } from './github-events.ts';
import { Router } from './router.ts';
import { leastTrust, trustOf } from './trigger-table.ts';

/** If a folder's remote is not known to be on GitHub, there is no API to ask, and only the delivery is used. */
const WITHOUT_API = { mayWrite: () => Promise.resolve(false), hasTimedOut: () => Promise.resolve(false) };

@Controller()
export class TriggersController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly router: Router,
    private readonly repositories: Repositories,
    private readonly mirrors: Mirrors,
  ) {}

  @Handles('routeTrigger')
  route(
    { type, payload, subject, repository, dedupeKey, trust, dryRun, reason }: Input<'routeTrigger'>,
    { caller, project }: ProjectContext,
  ): Promise<Routing> {
    refuseUserModel(project);
    const requester = actorOf(caller);
    const event = {
      type,
      payload,
      subject,
      source: describeActor(requester),
      trust: leastTrust(trustOf(caller), trust),
      repository: repository && normaliseRemote(repository),
      // The prefix keeps a caller from using up the keys of webhook deliveries and of the server's own events.
      dedupeKey: dedupeKey && `api ${dedupeKey}`,
    };
    return this.router.route(project, event, { dryRun, requester, reason });
  }

  @Handles('listTriggers')
  async list({ cursor, limit }: Input<'listTriggers'>, { project }: ProjectContext): Promise<Output<'listTriggers'>> {
    const { rows, nextCursor } = await findPage(
      this.database.repository(StoredTrigger),
      { projectId: project.id },
      { cursor, limit },
    );
    return { triggers: rows.map(({ trigger }) => trigger), nextCursor };
  }

  @Handles('receiveWebhook')
  async receive({ id, event: name, delivery, payload }: Input<'receiveWebhook'>): Promise<Output<'receiveWebhook'>> {
    const repository = await this.repositories.byId(id);
    // An organisation's webhook also delivers events of its other repositories.
    if (!repository || !isAbout(payload, repository.remote)) return { triggers: [], duplicate: false };
    // Any delivery shows that the remote is up, so a mirror that has been failing is tried again.
    if (isPushToDefault(name, payload) || repository.attempts > 0) await this.mirrors.fetchSoon(id);
    const project = await this.projects.byId(repository.projectId);
    const github = repository.apiUrl ? await this.repositories.githubFor(project.id, repository.remote) : WITHOUT_API;
    const routings = [];
    for (const event of await eventsOfWebhook(name, payload, github))
      routings.push(
        await this.router.route(project, {
          ...event,
          source: 'github',
          repository: repository.remote,
          dedupeKey: `github ${delivery} ${event.type}`,
        }),
      );
    return {
      triggers: routings.map(({ trigger }) => trigger.type),
      duplicate: routings.some(({ duplicate }) => duplicate),
    };
  }
}
