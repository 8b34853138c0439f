import type { Command } from 'commander';
import { wholeNumber } from '../arguments.ts';
import { counted, fields, minuteOf, note, oneLine, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';
import { describeModel, waitForIndexing } from '../transfer/indexing.ts';

const IDS_SHOWN = 3;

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
    .description('sum up the server, the project and its index')
    .option('--wait', 'first wait until all is embedded')
    .action(async ({ wait }: { wait?: boolean }) => {
      const { client, project } = await session.open();
      if (wait) await waitForIndexing(client, project);
      const { url, embedded } = await session.connection();
      const [{ version, features }, caller, status] = await Promise.all([
        client.capabilities({}),
        client.whoAmI({}),
        client.projectStatus({ project }),
      ]);
      session.print({ ...status, server: { url, version, pid: embedded?.pid, features }, caller }, () =>
        fields({
          server: `${url}, version ${version}${embedded ? `, embedded (pid ${embedded.pid})` : ''}`,
          caller: `${caller.person} (${caller.kind})`,
          project: `${status.project}${status.exists ? '' : ' (the first write will make it)'}${status.reviewAgentWrites ? ", agents' writes are reviewed" : ''}`,
          memories: `${status.activeMemories} active, ${status.indexing.pending} waiting to be indexed`,
          proposals: `${status.pendingProposals} pending`,
          embeddings: describeModel(status.indexing.model),
          'language model': features.languageModel.model ?? 'none (optional)',
          errors:
            status.errorsLastDay > 0 &&
            `${counted(status.errorsLastDay, 'error')} in the last day; see "memory activity --errors"`,
        }),
      );
    });

  program
    .command('activity')
    .description('show the activity and error log, newest first')
    .option('--errors', 'only errors')
    .option('--limit <n>', 'default: 50', wholeNumber)
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action(async ({ errors, limit, cursor }: { errors?: boolean; limit?: number; cursor?: string }) => {
      const { client, project } = await session.open();
      const page = await client.listActivity({ project, level: errors ? 'error' : undefined, limit, cursor });
      const rows = page.activity.map(({ at, kind, actor, memoryIds, message, query }) => {
        const ids = memoryIds.length > IDS_SHOWN ? `${memoryIds.length} memories` : memoryIds.join(' ');
        return [minuteOf(at), kind, actor, [query && `"${query}"`, message, ids].filter(Boolean).join(' ')];
      });
      session.print(page, () => table(['time', 'what', 'who', 'details'], rows));
      if (page.nextCursor) note(`There is more: add --cursor ${page.nextCursor}`);
    });
}
