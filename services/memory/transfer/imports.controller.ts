import { Controller } from '@nestjs/common';
import { In } from 'typeorm';
import {
  actorOf,
  ImportRecord,
  ProblemError,
  requirePrivateData,
  roleCovers,
  roleIn,
  UNKNOWN_PROJECT_ID,
  type Input,
  type Output,
  type ProjectContext,
  type ProjectIdentity,
} from '#contracts';
import { withRedactions } from '#contracts/secrets';
import { Handles } from '#platform/bus/handles';
import { Database } from '#platform/database/database';
import { purgedIn } from '#platform/purges/purges';
import { refuseUnderReview, Writes } from '../memories/writes.ts';
import { NoteStores } from '../notes/note-stores.ts';
import { matchingPurge } from '../purge/purged-content.ts';
import { importRecords } from './import.ts';
import { ImportedVersion } from './imported-version.entity.ts';
import { recordImport, undoSlice } from './undo-import.ts';

@Controller()
export class ImportsController {
  constructor(
    private readonly database: Database,
    private readonly notes: NoteStores,
    private readonly writes: Writes,
  ) {}

  @Handles('importMemories')
  import(input: Input<'importMemories'>, context: ProjectContext): Promise<Output<'importMemories'>> {
    return this.run(input, context, false);
  }

  @Handles('previewImport')
  preview(input: Input<'previewImport'>, context: ProjectContext): Promise<Output<'previewImport'>> {
    return this.run(input, context, true);
  }

  @Handles('undoImport')
  async undo(input: Input<'undoImport'>, context: ProjectContext): Promise<Output<'undoImport'>> {
    const { caller, project } = context;
    const store = await this.notes.own(context);
    const table = this.database.repository(ImportedVersion);
    const own = { person: caller.person, projectId: In([project.id, store?.id ?? project.id]) };
    const last = await table.findOne({
      where: { ...own, ...(input.importId && { importId: input.importId }) },
      order: { key: 'DESC' },
    });
    if (!last)
      throw new ProblemError(
        'not_found',
        `You have no ${input.importId ? `import ${input.importId}` : 'import'} left to undo in project ${project.slug}. Check the project, and that the import was yours.`,
      );
    const { importId } = last;
    const holder = last.projectId === store?.id ? store : project;
    const counts = await this.writes.runAs(
      actorOf(caller),
      holder,
      (writer) => undoSlice(writer, importId, caller.person),
      true,
    );
    return { importId, ...counts, remaining: await table.countBy({ ...own, importId }) };
  }

  private async run(
    { memories, importId, private: asksPrivacy }: Input<'importMemories'>,
    context: ProjectContext,
    dryRun: boolean,
  ): Promise<Output<'importMemories'>> {
    refuseUnderReview(context, 'run an import');
    const { caller, project } = context;
    // A user model is already private, so it needs no store of notes.
    const isPrivate = !!asksPrivacy && !project.owner;
    // An author normally comes from the token. Only an admin may keep other people's names, as when restoring an
    // export.
    const keepAuthors = caller.kind === 'person' && roleCovers(roleIn(caller, project), 'admin');
    const counts = { imported: 0, updated: 0, purged: 0, present: 0 };
    let redacted = 0;
    const clashes: Output<'importMemories'>['errors'] = [];
    const errors = await this.writes.runBatch(
      { ...context, project: isPrivate ? await this.noteStore(context, dryRun) : project },
      ImportRecord,
      memories,
      async (writer, slice) => {
        // A store of notes has no purges of its own, so the project's are checked.
        const purged = isPrivate && (await purgedIn(writer.sql, project.id));
        const wanted = slice.filter(({ value }) => !purged || !matchingPurge(purged, value));
        counts.purged += slice.length - wanted.length;
        const outcomes = await importRecords(
          writer,
          wanted.map(({ value }) => value),
          { keepAuthors, dryRun, person: caller.person },
        );
        for (const [place, { index, redactions }] of wanted.entries()) {
          redacted += redactions;
          const outcome = outcomes[place]!;
          if (typeof outcome === 'object') clashes.push({ index, ...outcome });
          else counts[outcome]++;
        }
        if (importId) await recordImport(writer, importId, caller.person);
      },
      // Notes are written as a bulk load, so that the pair finder files no proposal that would reveal them.
      { refusesPurged: false, isBulk: isPrivate },
    );
    const { imported, updated, purged } = counts;
    const reply = {
      imported,
      ...(updated > 0 && { updated }),
      ...(purged > 0 && { purged }),
      skipped: memories.length - imported - updated,
      errors: [...errors, ...clashes].sort((a, b) => a.index - b.index),
    };
    return withRedactions(reply, redacted);
  }

  private async noteStore(context: ProjectContext, dryRun: boolean): Promise<ProjectIdentity> {
    requirePrivateData(context);
    if (!dryRun) return this.notes.open(context.project.id, context.caller.person);
    return (await this.notes.own(context)) ?? { ...context.project, id: UNKNOWN_PROJECT_ID };
  }
}
