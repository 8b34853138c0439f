import type { Command } from 'commander';
import type { Session } from '../session.ts';

export function mcpCommands(program: Command, session: Session): void {
  const mcp = program.command('mcp').description('serve agents over MCP');

  mcp
    .command('run')
    .description('speak MCP on standard input and output, until the input closes')
    .option('--folder <path>', 'the checkout, for a client that starts the command elsewhere')
    .action(async ({ folder }: { folder?: string }) => {
      session.refuseInRepl('"memory mcp run"');
      // Nothing but JSON-RPC may reach standard output, not even an error under --json.
      session.hasPrinted = true;
      if (folder) process.chdir(folder);
      await (await import('../mcp/stdio.ts')).serveStdio(await session.project());
    });

  mcp
    .command('status')
    .description('check the MCP endpoint, and list what it offers')
    .action(async () => (await import('../mcp/status.ts')).mcpStatus(session));
}
