import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function toolCommands(program: Command, session: Session): void {
  const tools = program.command('tools').description("give your agents the tools of the server's workspace services");
  const commands = () => import('../tools/commands.ts');
  const showing =
    (operation: 'workspaceServices' | 'cancelWorkspaceServices' | 'disconnectWorkspaceServices') => async () =>
      (await commands()).show(session, await (await session.client())[operation]({}));

  tools
    .command('connect')
    .description('give consent in a browser, or check the connection again')
    .option('--no-wait', 'return while consent is pending')
    .action(async (options: { wait: boolean }) => (await commands()).connectTools(session, options));
  tools.command('cancel').description('cancel pending consent').action(showing('cancelWorkspaceServices'));
  tools
    .command('status', { isDefault: true })
    .description('show what is connected, and its tools')
    .action(showing('workspaceServices'));
  tools
    .command('disconnect')
    .description('erase your credentials for the services')
    .action(showing('disconnectWorkspaceServices'));
}
