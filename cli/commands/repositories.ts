import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { normaliseRemote } from '#contracts/remotes';
import { textOrInput } from '../arguments.ts';
import { usageError } from '../exit-codes.ts';
import { fields, minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

export function repositoryCommands(program: Command, session: Session): void {
  const repos = program
    .command('repos')
    .description("connect a project's repositories, for loops and for checks of code anchors");

  repos
    .command('list', { isDefault: true })
    .description('list them, with the state of each mirror')
    .action(async () => {
      const { client, project } = await session.open();
      const reply = await client.listRepositories({ project });
      const rows = reply.repositories.map(({ remote, head, fetchedAt, failure, webhookPath }) => [
        remote,
        head?.slice(0, 8) ?? '',
        fetchedAt ? minuteOf(fetchedAt) : 'not yet',
        webhookPath,
        failure ?? '',
      ]);
      session.print(reply, () => table(['repository', 'head', 'fetched', 'webhook', 'failure'], rows));
    });

  repos
    .command('connect')
    .description("let the server mirror a repository; again, this replaces the token and the webhook's secret")
    .argument('<url>', 'such as https://github.com/acme/shop.git; or a folder, for a server on this machine')
    .option('--with-token', 'read a token for it from standard input')
    .option('--api-url <url>', "GitHub's API (default: from the URL)")
    .action(async (given: string, { withToken, apiUrl }: { withToken?: boolean; apiUrl?: string }) => {
      const url = existsSync(given) ? await (await import('../loops/checkout.ts')).folderUrlOf(given) : given;
      if (!url) throw usageError(`${given} is not a git repository. Name one, or give its URL.`);
      const token = withToken ? await textOrInput(['-'], session) : undefined;
      const { client, project } = await session.open();
      const connected = await client.connectRepository({ project, url, token, apiUrl });
      const webhook = {
        'webhook URL': (await session.connection()).url + connected.webhookPath,
        'webhook secret': `${connected.webhookSecret} (shown once)`,
        'webhook events': 'issues, pull requests, pushes, workflow runs',
      };
      // A local folder gets no webhooks, so their details are left out.
      session.print(connected, () => fields({ connected: connected.remote, ...(url === given && webhook) }));
    });

  repos
    .command('checks')
    .description('show or set the commands that the runner runs on each draft')
    .argument('[commands...]', 'such as "npm ci" "npm test"')
    .option('--repository <remote>', 'needed if the project has several')
    .option('--remove', 'run none')
    .action(async (checks: string[], { repository, remove }: { repository?: string; remove?: boolean }) => {
      if (remove && checks.length > 0) throw usageError('Give commands or --remove, not both.');
      const { client, project } = await session.open();
      const { repositories } = await client.listRepositories({ project });
      const [found, another] = repositories.filter(
        ({ remote }) => !repository || remote === normaliseRemote(repository),
      );
      if (!found || another)
        throw usageError('Name a connected repository with --repository. "memory repos" lists them.');
      const shown =
        remove || checks.length > 0 ? await client.setRepositoryChecks({ project, id: found.id, checks }) : found;
      session.print(shown, () => fields({ repository: shown.remote, checks: shown.checks.join('; ') || 'none' }));
    });

  repos
    .command('disconnect')
    .description('forget a repository, with its token and its mirror')
    .argument('<repository>', 'its URL, remote or id')
    .action(async (given: string) => {
      const { client, project } = await session.open();
      const removed = await client.disconnectRepository({ project, id: normaliseRemote(given) });
      session.print(removed, () => fields({ disconnected: removed.remote }));
    });
}
