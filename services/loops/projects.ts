import { Injectable } from '@nestjs/common';
import {
  authorize,
  operations,
  parseInput,
  ProblemError,
  type Actor,
  type Input,
  type Output,
  type ProjectContext,
  type ProjectIdentity,
  type ProjectOperationName,
  type RawInput,
} from '#contracts';
import { callerWithoutRole, OWN_NAMES } from '#contracts/access';
import { Rpc } from '#platform/bus/rpc';

export const LOOPS_PERSON = OWN_NAMES.loops;
export const LOOPS_ACTOR: Actor = { kind: 'system', name: LOOPS_PERSON };
const AS_LOOPS = { caller: callerWithoutRole(LOOPS_PERSON) };

export type Api = <Name extends ProjectOperationName>(name: Name, input: RawInput<Name>) => Promise<Output<Name>>;

/** Calls the memory service, which owns the projects. */
@Injectable()
export class Projects {
  constructor(private readonly rpc: Rpc) {}

  /** Returns all the team's projects or, with `ids`, those of them that still exist. */
  async find(ids?: number[]): Promise<ProjectIdentity[]> {
    return (await this.rpc.call('identifyProjects', { ids }, AS_LOOPS)).projects;
  }

  async byId(id: number): Promise<ProjectIdentity> {
    const [project] = await this.find([id]);
    if (!project)
      throw new ProblemError('not_found', 'The project has been deleted. "memory projects" lists those that remain.');
    return project;
  }

  async recordedCommands(projectId: number): Promise<Output<'recordedCommands'>['sessions']> {
    return (await this.rpc.call('recordedCommands', { projectId }, AS_LOOPS)).sessions;
  }

  /** Returns an API that acts as an agent with the writer role in this one project. */
  apiFor(project: ProjectIdentity, name: string): Api {
    const grants = [{ projectId: project.id, project: project.slug, role: 'writer' as const }];
    return this.apiAs({ project, caller: { ...callerWithoutRole(LOOPS_PERSON, name), grants } });
  }

  /** What a loop reads is shown to the team, so this API cannot read anyone's private data. */
  apiAs({ project, caller }: ProjectContext): Api {
    return this.privateApiAs({ project, caller: { ...caller, userModel: false } });
  }

  /**
   * Returns an API that makes the gateway's checks and can read private data. Use it only for replies that go to the
   * caller alone.
   */
  privateApiAs(context: ProjectContext): Api {
    const { project } = context;
    return async <Name extends ProjectOperationName>(name: Name, input: RawInput<Name>) => {
      const { permission, input: schema } = operations[name];
      const parsed = parseInput(schema, input) as Input<Name> & { dryRun?: boolean };
      authorize(context.caller, permission, { project, isDryRun: parsed.dryRun });
      return this.rpc.call(name, parsed, context as never);
    };
  }
}
