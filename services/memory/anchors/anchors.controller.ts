import { Controller } from '@nestjs/common';
import { Any, Not } from 'typeorm';
import type { Input, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { redact } from '../memories/redact.ts';
import { toMemory } from '../memories/version-table.ts';
import { INTERACTIVE_ITEMS, isUntrustedReporter, Writes } from '../memories/writes.ts';
import { Remote } from '../projects/entities.ts';
import { currentName } from '../projects/remotes.ts';
import {
  anchoredVersions,
  checkedCommit,
  lastAnchoredDoc,
  ownCheckKey,
  anchorStatesOf,
  versionsAnchoredTo,
} from './anchor-tables.ts';
import { anchorKey } from './marks.ts';
import { applyReport, proposeReport } from './reports.ts';

@Controller()
export class AnchorsController {
  constructor(
    private readonly database: Database,
    private readonly writes: Writes,
  ) {}

  @Handles('anchoredMemories')
  async anchoredTo(input: Input<'anchoredMemories'>, { project }: ProjectContext): Promise<Output<'anchoredMemories'>> {
    return { memories: (await versionsAnchoredTo(this.database, project.id, input)).map((row) => toMemory(row)) };
  }

  @Handles('listAnchors')
  async list(
    { repository: given, formerName, uncheckedAt, cursor, limit }: Input<'listAnchors'>,
    context: ProjectContext,
  ): Promise<Output<'listAnchors'>> {
    const { database } = this;
    const { project } = context;
    const repository = await currentName(database, project.id, given);
    const names = [...new Set([repository, given, formerName ?? given])];
    const checked = await this.lastChecked(repository, context);
    const after = Math.max(Number(cursor ?? 0), checked && checked.commit === uncheckedAt ? checked.through : 0);
    const upTo = await lastAnchoredDoc(database, project.id);
    const rows = upTo > after ? await anchoredVersions(database, project.id, { names, after, upTo, limit }) : [];
    const through = rows.length === limit ? rows.at(-1)!.doc : upTo;
    const states = await anchorStatesOf(
      database,
      project.id,
      rows.map(({ id }) => id),
    );
    const landedKeys = new Map(
      states.flatMap((standing) => (standing.repository === repository ? [[standing.memoryId, standing.landed]] : [])),
    );
    return {
      memories: rows.map(({ id, version, summary, sources, createdAt, isSection }) => ({
        id,
        version,
        summary,
        sources,
        createdAt,
        isSection,
        landed: sources.flatMap((source, index) => (landedKeys.get(id)?.includes(anchorKey(source)) ? index : [])),
      })),
      nextCursor: through < upTo ? String(through) : null,
      through,
      ...(repository !== given && { renamedTo: repository }),
      checked: checked ? { commit: checked.commit, committedAt: checked.committedAt } : null,
      isOnlyRepository: !(await database
        .repository(Remote)
        .existsBy({ projectId: project.id, remote: Not(Any(names)) })),
    };
  }

  @Handles('reportAnchors')
  report(input: Input<'reportAnchors'>, context: ProjectContext): Promise<Output<'reportAnchors'>> {
    const memories = input.memories.map((memory) => ({ ...memory, anchors: redact(memory.anchors).value }));
    const changing = memories.filter(({ anchors }) => anchors.some(({ now, diff }) => now ?? diff));
    const isBulk = changing.length > INTERACTIVE_ITEMS;
    const store = isUntrustedReporter(context) ? proposeReport : applyReport;
    return this.writes.run(context, (writer) => store(writer, { ...input, memories }), isBulk);
  }

  private async lastChecked(repository: string, context: ProjectContext): ReturnType<typeof checkedCommit> {
    const { project, caller } = context;
    const team = await checkedCommit(this.database, project.id, repository);
    const own =
      isUntrustedReporter(context) &&
      (await checkedCommit(this.database, project.id, ownCheckKey(repository, caller.person)));
    return own && own.committedAt >= (team?.committedAt ?? '') ? own : team;
  }
}
