import { Controller } from '@nestjs/common';
import type { Input, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { redact } from '../memories/redact.ts';
import { refuseUntrustedReporter, Writes } from '../memories/writes.ts';
import { currentName } from '../projects/remotes.ts';
import { ingestedDocuments } from '../transfer/ingest.ts';
import { setBacklog, THE_TEAM } from './backlog.ts';
import { FollowedBranch } from './entities.ts';
import { recordCommits } from './record-commits.ts';

@Controller()
export class HistoryController {
  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
  ) {}

  @Handles('followedCommit')
  async followed(
    { repository }: Input<'followedCommit'>,
    { project }: ProjectContext,
  ): Promise<Output<'followedCommit'>> {
    const name = await currentName(this.database, project.id, repository);
    const row = await this.database.repository(FollowedBranch).findOneBy({ projectId: project.id, repository: name });
    return {
      followed: row && { commit: row.commit, committedAt: row.committedAt.toISOString() },
      ...(name !== repository && { renamedTo: name }),
    };
  }

  @Handles('ingestedDocuments')
  async documents(
    { repository }: Input<'ingestedDocuments'>,
    { project }: ProjectContext,
  ): Promise<Output<'ingestedDocuments'>> {
    return { documents: await ingestedDocuments(this.database, project.id, repository) };
  }

  @Handles('recordCommits')
  async record(
    { repository, commits }: Input<'recordCommits'>,
    context: ProjectContext,
  ): Promise<Output<'recordCommits'>> {
    refuseUntrustedReporter(context);
    const redacted = commits.map(({ files, ...record }) => ({ ...redact(record).value, files }));
    await this.writes.run(context, (writer) => recordCommits(writer, repository, redacted), true);
    return {};
  }

  @Handles('markFollowed')
  async mark(input: Input<'markFollowed'>, context: ProjectContext): Promise<Output<'markFollowed'>> {
    refuseUntrustedReporter(context);
    const { repository, commit, follows } = input;
    const key = { projectId: context.project.id, repository };
    const committedAt = new Date(input.committedAt);
    await this.writes.run(context, async ({ sql }) => {
      const branches = sql.repository(FollowedBranch);
      const current = await branches.findOneBy(key);
      // Two clones that ingest at once may overwrite each other's work, so the next ingest starts from the earlier
      // commit.
      if (!current || current.commit === follows || committedAt < current.committedAt)
        await branches.upsert({ ...key, commit, committedAt }, Object.keys(key));
      await setBacklog(sql, { projectId: key.projectId, owner: THE_TEAM, source: repository }, 0);
    });
    return {};
  }

  @Handles('expectCommits')
  async expectCommits(input: Input<'expectCommits'>, context: ProjectContext): Promise<Output<'expectCommits'>> {
    refuseUntrustedReporter(context);
    const { followed } = await this.followed(input, context);
    const key = { projectId: context.project.id, owner: THE_TEAM, source: input.repository };
    if (followed?.commit !== input.commit) await setBacklog(this.database, key, input.count);
    return {};
  }

  @Handles('expectSession')
  async expectSession(
    { agentSessionId, isPending }: Input<'expectSession'>,
    { project, caller }: ProjectContext,
  ): Promise<Output<'expectSession'>> {
    await setBacklog(
      this.database,
      { projectId: project.id, owner: caller.person, source: agentSessionId },
      Number(isPending),
    );
    return {};
  }
}
