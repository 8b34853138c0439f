import { Controller } from '@nestjs/common';
import type { Dream, DreamEstimate, DreamReceipt, Input, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { Writes } from '../memories/writes.ts';
import { decideDream } from './decisions.ts';
import { dreamById, selectDreams } from './dream-table.ts';
import { DreamPlanner } from './planner.ts';

@Controller()
export class DreamsController {
  constructor(
    private readonly database: Database,
    private readonly planner: DreamPlanner,
    private readonly writes: Writes,
  ) {}

  @Handles('estimateDream')
  estimate(_input: Input<'estimateDream'>, { project }: ProjectContext): Promise<DreamEstimate> {
    return this.planner.estimate(project);
  }

  @Handles('planDream')
  plan(input: Input<'planDream'>, context: ProjectContext): Promise<Dream> {
    return this.planner.plan(input, context);
  }

  @Handles('listDreams')
  async list(_input: Input<'listDreams'>, { project }: ProjectContext): Promise<Output<'listDreams'>> {
    return { dreams: (await selectDreams(this.database, project.id)).map(({ dream }) => dream) };
  }

  @Handles('getDream')
  async get({ id }: Input<'getDream'>, { project }: ProjectContext): Promise<Dream> {
    return (await dreamById(this.database, project, id)).dream;
  }

  @Handles('confirmDream')
  confirm({ id }: Input<'confirmDream'>, context: ProjectContext): Promise<DreamReceipt> {
    return this.writes.run(context, (writer) => decideDream(writer, id, 'confirmed'));
  }

  @Handles('dismissDream')
  dismiss({ id }: Input<'dismissDream'>, context: ProjectContext): Promise<DreamReceipt> {
    return this.writes.run(context, (writer) => decideDream(writer, id, 'dismissed'));
  }
}
