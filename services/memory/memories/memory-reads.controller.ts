import { Controller } from '@nestjs/common';
import { ProblemError, type Input, type Output, type ProjectContext, type ProjectIdentity } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database, Parameters } from '#platform/database/database';
import { NoteStores } from '../notes/note-stores.ts';
import { isNote, SameSubject } from '../subjects/same-subject.ts';
import { filtered } from './filters.ts';
import { pageOfVersions } from './version-pages.ts';
import { currentVersions, knownAt, noSuchMemory, selectVersions, toMemory } from './version-table.ts';

@Controller()
export class MemoryReadsController {
  constructor(
    private readonly database: Database,
    private readonly notes: NoteStores,
    private readonly subjects: SameSubject,
  ) {}

  @Handles('getMemory')
  async get({ id, version, asOf }: Input<'getMemory'>, context: ProjectContext): Promise<Output<'getMemory'>> {
    const project = await this.holderOf(id, context);
    const parameters = new Parameters();
    const which = version === undefined ? knownAt(asOf, parameters) : `v.version = ${parameters.add(version)}`;
    const [row] = await selectVersions(
      this.database,
      `${which} AND v.project_id = ${parameters.add(project.id)} AND v.id = ${parameters.add(id)}`,
      parameters.values,
    );
    if (row) return toMemory(row, asOf);
    const [current] = await currentVersions(this.database, project.id, [id]);
    if (!current) throw noSuchMemory(id, project.slug);
    throw new ProblemError(
      'not_found',
      `${id} has no such version. It has ${current.version}, the first from ${current.createdAt}.`,
    );
  }

  @Handles('listMemories')
  async list(
    { cursor, limit, ...filters }: Input<'listMemories'>,
    { project }: ProjectContext,
  ): Promise<Output<'listMemories'>> {
    const { rows, nextCursor } = await pageOfVersions(this.database, {
      ...filtered(project.id, filters),
      by: 'sequence',
      order: 'DESC',
      cursor,
      limit,
    });
    return { memories: rows.map((row) => toMemory(row, filters.asOf)), nextCursor };
  }

  @Handles('memoryHistory')
  async history({ id, ...paging }: Input<'memoryHistory'>, context: ProjectContext): Promise<Output<'memoryHistory'>> {
    const project = await this.holderOf(id, context);
    const parameters = new Parameters();
    const conditions = [`v.project_id = ${parameters.add(project.id)}`, `v.id = ${parameters.add(id)}`];
    const { rows, nextCursor } = await pageOfVersions(this.database, {
      conditions,
      parameters,
      by: 'version',
      order: 'ASC',
      ...paging,
    });
    if (rows.length === 0 && !paging.cursor) throw noSuchMemory(id, project.slug);
    return { versions: rows.map((row) => toMemory(row)), nextCursor };
  }

  @Handles('sameSubject')
  async sameSubject({ id }: Input<'sameSubject'>, context: ProjectContext): Promise<Output<'sameSubject'>> {
    const holder = await this.holderOf(id, context);
    const [row] = await currentVersions(this.database, holder.id, [id]);
    if (!row) throw noSuchMemory(id, holder.slug);
    if (row.status !== 'active') return { earlier: [], later: [] };
    const projectIds = [...new Set([context.project.id, holder.id])];
    const later = (await this.subjects.laterThan([row], { projectIds }, { unembedded: 'many' })).get(row.doc) ?? [];
    const earlier = isNote(row) ? await this.subjects.earlierThan(row) : [];
    return { earlier: earlier.map((it) => toMemory(it)), later: later.map((it) => toMemory(it)) };
  }

  /** A search gives the caller's session notes beside the project's memories, so an id of either can be read here. */
  private async holderOf(id: string, context: ProjectContext): Promise<ProjectIdentity> {
    return (await this.notes.ownNote(context, id))?.store ?? context.project;
  }
}
