import { Controller } from '@nestjs/common';
import { Any, IsNull, Not } from 'typeorm';
import {
  normaliseRemote,
  ProblemError,
  roleIn,
  UNKNOWN_PROJECT_ID,
  type CallContext,
  type Input,
  type Output,
  type ProjectContext,
} from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Outbox } from '#platform/bus/outbox';
import { Database, onlyRow } from '#platform/database/database';
import { eraseProjectIndex } from '../index/index-writes.ts';
import { VersionRecord } from '../memories/entities.ts';
import { Writes } from '../memories/writes.ts';
import { noteStoresOf } from '../notes/note-stores.ts';
import { Remote, StoredProject } from './entities.ts';
import { identityOf, lockForDeletion, lockNames } from './project-table.ts';
import { describeProjects, Projects, toProjectRow } from './projects.ts';
import { claimRemote, projectsOfRemotes, renameRepository } from './remotes.ts';

@Controller()
export class ProjectsController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly writes: Writes,
    private readonly outbox: Outbox,
  ) {}

  @Handles('resolveProject')
  resolve({ reference, create }: Input<'resolveProject'>, { caller }: CallContext): Promise<Output<'resolveProject'>> {
    return this.projects.resolve(reference, caller, create);
  }

  @Handles('identifyProjects')
  async identify({ ids }: Input<'identifyProjects'>): Promise<Output<'identifyProjects'>> {
    const rows = await this.database
      .repository(StoredProject)
      .findBy({ owner: IsNull(), ...(ids && { id: Any(ids) }) });
    return { projects: rows.map(identityOf) };
  }

  @Handles('listProjects')
  async list(_input: Input<'listProjects'>, { caller }: CallContext): Promise<Output<'listProjects'>> {
    return { projects: await describeProjects(this.database, await this.projects.readable(caller), caller) };
  }

  @Handles('locateRemotes')
  async locate({ remotes }: Input<'locateRemotes'>, { caller }: CallContext): Promise<Output<'locateRemotes'>> {
    const rows = await projectsOfRemotes(this.database, remotes);
    const readable = rows.filter(({ id }) => roleIn(caller, { id, owner: null }));
    return {
      projects: remotes.map((wanted) => {
        const row = readable.find(({ remote }) => remote === wanted);
        return row ? { slug: row.slug, isReleasedSpelling: row.isReleasedSpelling } : null;
      }),
    };
  }

  @Handles('updateProject')
  update(changes: Input<'updateProject'>, context: ProjectContext): Promise<Output<'updateProject'>> {
    const { id, owner } = context.project;
    if (owner && (changes.slug || changes.addRemotes || changes.renameRemote)) {
      throw new ProblemError('invalid_input', 'A user model has no name or remotes to change. Name a project instead.');
    }
    return this.writes.run(context, async (writer) => {
      const { sql } = writer;
      const projects = sql.repository(StoredProject);
      const { slug, reviewAgentWrites, removeRemotes = [] } = changes;
      await lockNames(sql);
      if (slug && (await projects.existsBy({ slug, id: Not(id) })))
        throw new ProblemError('conflict', `There is already a project named ${slug}. Choose another name.`);
      if (slug !== undefined || reviewAgentWrites !== undefined)
        await projects.update({ id }, { slug, reviewAgentWrites });
      const spellings = removeRemotes.flatMap((remote) => [remote, normaliseRemote(remote)]);
      await sql.repository(Remote).delete({ projectId: id, remote: Any(spellings) });
      for (const remote of changes.addRemotes ?? []) await claimRemote(sql, normaliseRemote(remote), id);
      if (changes.renameRemote) {
        const to = normaliseRemote(changes.renameRemote.to);
        await claimRemote(sql, to, id);
        await renameRepository(sql, id, changes.renameRemote.from, to);
      }
      const row = toProjectRow(await projects.findOneByOrFail({ id }));
      writer.project.slug = row.slug;
      writer.announce('project.updated', []);
      return onlyRow(await describeProjects(sql, [row], context.caller));
    });
  }

  @Handles('deleteProject')
  delete({ confirm }: Input<'deleteProject'>, { project }: ProjectContext): Promise<Output<'deleteProject'>> {
    const { id, slug } = project;
    if (id === UNKNOWN_PROJECT_ID)
      throw new ProblemError('not_found', `There is no project ${slug}. List the projects to see their names.`);
    if (confirm.toLowerCase() !== slug) {
      throw new ProblemError(
        'invalid_input',
        `Deleting a project cannot be undone. To go on, give its name as "confirm": ${slug}.`,
      );
    }
    return this.database.transaction(async (sql) => {
      await lockForDeletion(sql, id);
      const count = await sql.repository(VersionRecord).countBy({ projectId: id, replacedAt: IsNull() });
      for (const store of await noteStoresOf(sql, id)) {
        await lockForDeletion(sql, store.id);
        await eraseProjectIndex(sql, store.id);
      }
      await eraseProjectIndex(sql, id);
      await sql.repository(StoredProject).delete({ id });
      await this.outbox.add(sql, { type: 'project.deleted', projectId: id, project: slug, memoryIds: [] });
      return { slug, erasedMemories: count };
    });
  }
}
