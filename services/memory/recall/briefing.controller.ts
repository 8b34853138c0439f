import { Controller } from '@nestjs/common';
import type { Input, Memory, MemoryWithLater, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { BRIEFING_SECTIONS, lastWorkOn, toMemory } from '../memories/version-table.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { Projects } from '../projects/projects.ts';
import { countPending, viewerOf } from '../proposals/proposal-table.ts';
import { SameSubject } from '../subjects/same-subject.ts';

@Controller()
export class BriefingController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
    private readonly stores: NoteStores,
    private readonly subjects: SameSubject,
  ) {}

  @Handles('briefProject')
  async brief({ branch }: Input<'briefProject'>, context: ProjectContext): Promise<Output<'briefProject'>> {
    const { project, caller } = context;
    const [userModel] = project.owner ? [] : await this.projects.userModelIds(caller);
    const [row, pendingProposals, important, recent, personal, commands, rules, lastWork] = await Promise.all([
      this.projects.byId(project.id),
      countPending(this.database.prepared, project.id, viewerOf(caller)),
      this.section('important', project.id),
      this.section('recent', project.id),
      userModel === undefined ? [] : this.section('personal', userModel),
      this.section('commands', project.id),
      this.section('rules', project.id),
      branch ? this.lastWork(branch, context) : [],
    ]);
    return {
      project: project.slug,
      activeMemories: row?.activeMemories ?? 0,
      pendingProposals,
      important,
      commands: commands.filter(notIn(important)),
      rules: rules.filter(notIn(important)),
      lastWork,
      personal,
      recent: recent.filter(notIn([...commands, ...rules])),
    };
  }

  private async lastWork(branch: string, context: ProjectContext): Promise<Memory[]> {
    const store = await this.stores.own(context);
    const rows = await lastWorkOn(this.database.packed, [context.project.id, store?.id ?? context.project.id], branch);
    return rows.map((row) => toMemory(row));
  }

  private async section(name: keyof typeof BRIEFING_SECTIONS, projectId: number): Promise<MemoryWithLater[]> {
    const rows = await BRIEFING_SECTIONS[name](this.database.packed, projectId);
    const later = await this.subjects.laterThan(rows, { projectIds: [projectId] });
    return rows.map((row) => ({ ...toMemory(row), later: later.get(row.doc)?.map((note) => toMemory(note)) }));
  }
}

const notIn =
  (told: Memory[]) =>
  ({ id }: Memory): boolean =>
    !told.some((memory) => memory.id === id);
