import { Controller } from '@nestjs/common';
import type { Input, Memory, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { selectVersions, toMemory } from '../memories/version-table.ts';
import { Projects } from '../projects/projects.ts';
import { countPending } from '../proposals/proposal-table.ts';

const MOST = { important: 5, personal: 3, recent: 3 };
const RECENT_DAYS = 14;

@Controller()
export class BriefingController {
  constructor(
    private readonly database: Database,
    private readonly projects: Projects,
  ) {}

  @Handles('briefProject')
  async brief(_input: Input<'briefProject'>, { project, caller }: ProjectContext): Promise<Output<'briefProject'>> {
    const [userModel] = project.owner ? [] : await this.projects.userModelIds(caller);
    const isRecent = `v.importance = 3 AND v.occurred_at > now() - interval '${RECENT_DAYS} days'`;
    const [row, pendingProposals, important, recent, personal] = await Promise.all([
      this.projects.byId(project.id),
      countPending(this.database.prepared, project.id),
      this.notes(project.id, 'v.importance > 3', MOST.important),
      this.notes(project.id, isRecent, MOST.recent),
      userModel === undefined ? [] : this.notes(userModel, 'v.importance >= 3', MOST.personal),
    ]);
    return {
      project: project.slug,
      activeMemories: row?.activeMemories ?? 0,
      pendingProposals,
      important,
      personal,
      recent,
    };
  }

  /** What stands on its own and is not in doubt. A memory about some code is told when that code is edited. */
  private async notes(projectId: number, condition: string, limit: number): Promise<Memory[]> {
    const rows = await selectVersions(
      this.database.packed,
      `v.doc = ANY (ARRAY(SELECT doc FROM memory.versions v WHERE project_id = $1 AND ${condition}
         AND replaced_at IS NULL AND status = 'active' AND thread IS NULL AND stale_reason IS NULL AND NOT sources @? '$[*].path'
         AND NOT EXISTS (SELECT FROM memory.proposals WHERE project_id = $1 AND status = 'pending' AND pair->>'olderId' = v.id)
         ORDER BY importance DESC, occurred_at DESC LIMIT ${limit})) ORDER BY v.importance DESC, v.occurred_at DESC`,
      [projectId],
    );
    return rows.map((row) => toMemory(row));
  }
}
