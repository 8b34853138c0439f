import { Controller } from '@nestjs/common';
import { ProblemError, type Input, type Output, type ProjectContext, type ProjectIdentity } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { NoteStores } from '../notes/note-stores.ts';
import { isNote, SameSubject } from '../subjects/same-subject.ts';
import { pageOfHistory, pageOfMemories } from './version-pages.ts';
import { currentVersions, findVersions, noSuchMemory, toMemory, versionsKnownAt } from './version-table.ts';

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
    const [row] =
      version === undefined
        ? await versionsKnownAt(this.database, [project.id], [id], asOf)
        : await findVersions(this.database, { where: { projectId: project.id, id, version } });
    if (row) return toMemory(row, asOf);
    const [current] = await currentVersions(this.database, project.id, [id]);
    if (!current) throw noSuchMemory(id, project.slug);
    throw new ProblemError(
      'not_found',
      `${id} has no such version. Its latest is ${current.version}, and its first is from ${current.createdAt}. "memory history ${id}" lists them.`,
    );
  }

  @Handles('listMemories')
  async list(
    { cursor, limit, ...filters }: Input<'listMemories'>,
    { project }: ProjectContext,
  ): Promise<Output<'listMemories'>> {
    const { rows, nextCursor } = await pageOfMemories(this.database, project.id, filters, {
      order: 'DESC',
      cursor,
      limit,
    });
    return { memories: rows.map((row) => toMemory(row, filters.asOf)), nextCursor };
  }

  @Handles('memoryHistory')
  async history({ id, ...paging }: Input<'memoryHistory'>, context: ProjectContext): Promise<Output<'memoryHistory'>> {
    const project = await this.holderOf(id, context);
    const { rows, nextCursor } = await pageOfHistory(this.database, project.id, id, paging);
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

  /** A search returns the caller's session notes beside the project's memories, so an id of either can be read here. */
  private async holderOf(id: string, context: ProjectContext): Promise<ProjectIdentity> {
    return (await this.notes.ownNote(context, id))?.store ?? context.project;
  }
}
