import type { Command } from 'commander';
import { DASHBOARD_PATH } from '#contracts/dashboard';
import { openInBrowser } from '../browser.ts';
import { note } from '../render/notes.ts';
import type { Session } from '../session.ts';

export function openCommand(program: Command, session: Session): void {
  program
    .command('open')
    .description('open the dashboard, signed in by a one-time link')
    .option('--no-browser', 'only print the link')
    .action(async ({ browser }: { browser: boolean }) => {
      const { client, project } = await session.open();
      const [status, { code, expiresAt }] = await Promise.all([
        client.projectStatus({ project }),
        client.createSignInLink({}),
      ]);
      // The project is left out if it does not exist yet, since its page would be empty.
      const query = status.exists ? `?project=${encodeURIComponent(status.project)}` : '';
      const url = `${(await session.connection()).url}${DASHBOARD_PATH}/${query}#code=${code}`;
      if (browser && !session.wantsJson()) openInBrowser(url);
      session.print({ url, expiresAt }, () => url);
      note('This link signs in as you, once, within two minutes.');
    });
}
