import type { Command } from 'commander';
import { cursorOption, limitOption } from '../arguments.ts';
import { activityDetails } from '../render/activity.ts';
import { noteMore } from '../render/notes.ts';
import { minuteOf, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export function overviewCommands(program: Command, session: Session): void {
  program
    .command('stats')
    .description('count memories by status and tag')
    .action(async () => {
      const { client, project } = await session.open();
      const stats = await client.projectStats({ project });
      const rare = (['superseded', 'deprecated'] as const)
        .filter((status) => stats[status] > 0)
        .map((status) => ` ${status}=${stats[status]}`);
      session.print(stats, () =>
        [
          `total=${stats.total} active=${stats.active} deleted=${stats.deleted}${rare.join('')}`,
          'top tags:',
          ...stats.topTags.map(({ tag, count }) => `- ${oneLine(tag)}: ${count}`),
          ...(stats.languageModelTokens > 0
            ? [`language model tokens, last 30 days: ${stats.languageModelTokens}`]
            : []),
        ].join('\n'),
      );
    });

  program
    .command('status')
    .description("sum up the server, the index, the agents, the watchers and the hooks' queue")
    .option('--wait', 'first wait until all is embedded')
    .action(async (options: { wait?: boolean }) => (await import('../status.ts')).showStatus(session, options));

  program
    .command('activity')
    .description('show the activity and error log, newest first')
    .option('--errors', 'only errors')
    .addOption(limitOption())
    .addOption(cursorOption())
    .action(async ({ errors, limit, cursor }: { errors?: boolean; limit?: number; cursor?: string }) => {
      const { client, project } = await session.open();
      const page = await client.listActivity({ project, level: errors ? 'error' : undefined, limit, cursor });
      const rows = page.activity.map((entry) => [minuteOf(entry.at), entry.kind, entry.actor, activityDetails(entry)]);
      session.print(page, () => table(['time', 'what', 'who', 'details'], rows));
      noteMore(page);
    });
}
