import { Controller } from '@nestjs/common';
import type { Input, Output, ProjectContext } from '#contracts';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { redact } from '../memories/redact.ts';
import { toMemory } from '../memories/version-table.ts';
import { INTERACTIVE_ITEMS, Writes } from '../memories/writes.ts';
import {
  anchoredVersions,
  checkedCommit,
  countRemotes,
  lastAnchoredDoc,
  standingsOf,
  versionsAnchoredTo,
} from './anchor-tables.ts';
import { anchorKey } from './marks.ts';
import { applyReport } from './reports.ts';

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
    { repository, formerName, uncheckedAt, cursor, limit }: Input<'listAnchors'>,
    { project }: ProjectContext,
  ): Promise<Output<'listAnchors'>> {
    const { database } = this;
    const names = formerName ? [repository, formerName] : [repository];
    const checked = await checkedCommit(database, project.id, repository);
    const after = Math.max(Number(cursor ?? 0), checked && checked.commit === uncheckedAt ? checked.through : 0);
    const upTo = await lastAnchoredDoc(database, project.id);
    const rows = upTo > after ? await anchoredVersions(database, project.id, { names, after, upTo, limit }) : [];
    const through = rows.length === limit ? rows.at(-1)!.doc : upTo;
    const standings = await standingsOf(
      database,
      project.id,
      rows.map(({ id }) => id),
    );
    const landedKeys = new Map(
      standings.flatMap((standing) =>
        standing.repository === repository ? [[standing.memoryId, standing.landed]] : [],
      ),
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
      checked: checked ? { commit: checked.commit, committedAt: checked.committedAt } : null,
      isOnlyRepository: (await countRemotes(database, project.id, names)) === 0,
    };
  }

  @Handles('reportAnchors')
  report(input: Input<'reportAnchors'>, context: ProjectContext): Promise<Output<'reportAnchors'>> {
    const memories = input.memories.map((memory) => ({ ...memory, anchors: redact(memory.anchors).value }));
    const changing = memories.filter(({ anchors }) => anchors.some(({ now, diff }) => now ?? diff));
    const isBulk = changing.length > INTERACTIVE_ITEMS;
    return this.writes.run(context, (writer) => applyReport(writer, { ...input, memories }), isBulk);
  }
}
