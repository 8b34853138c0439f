import type { Command } from 'commander';
import { cursorOption, limitOption } from '../arguments.ts';
import { noteMore } from '../render/notes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export function auditCommand(program: Command, session: Session): void {
  program
    .command('audit')
    .description('show who signed in, decided, configured or was refused, newest first')
    .option('--person <name>', "only this person's and their agents'")
    .addOption(limitOption())
    .addOption(cursorOption())
    .action(async (filter: { person?: string; limit?: number; cursor?: string }) => {
      const page = await (
        await session.client()
      ).listAudit({ person: filter.person, limit: filter.limit, cursor: filter.cursor });
      const rows = page.records.map(({ at, person, kind, operation, outcome, project, subject }) => [
        minuteOf(at),
        kind === 'agent' ? `${person}'s agent` : person,
        operation,
        outcome,
        project ?? '',
        subject ?? '',
      ]);
      session.print(page, () => table(['time', 'who', 'what', 'outcome', 'project', 'subject'], rows));
      noteMore(page);
    });
}
