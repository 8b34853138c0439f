import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import { HOME_FILES, type ServerInfo } from '#contracts/embedded';
import { DEFAULT_PROJECT } from '#contracts/project-reference';
import { commaList, portNumber } from '../arguments.ts';
import { connectionTo } from '../connection/connect.ts';
import { ensureServer, loadServer, runningServer, serveHere, stopServer } from '../connection/embedded.ts';
import { homeFolder, writeHomeFile } from '../connection/home.ts';
import { note, warn } from '../render/notes.ts';
import type { Session } from '../session.ts';
import { waitForIndexing } from '../transfer/indexing.ts';

export function serverCommands(program: Command, session: Session): void {
  program
    .command('up')
    .description('run the embedded server')
    .option('--detach', 'in the background')
    .option('--port <n>', '0 picks a free one (default: 7411, or a free one if that is taken)', portNumber)
    .action(({ detach, port }: { detach?: boolean; port?: number }) => up(session, !!detach, port));

  program
    .command('down')
    .description('stop the embedded server; hooks then leave it stopped')
    .action(async () => {
      const server = await runningServer();
      if (existsSync(homeFolder())) writeHomeFile(HOME_FILES.stopped, true);
      if (server) await stopServer(server);
      session.print({ stopped: !!server }, () => (server ? 'Stopped.' : 'No server is running.'));
    });

  program
    .command('serve')
    .description("run a team's services, on DATABASE_URL and NATS_URL")
    .option(
      '--service <name>',
      'memory, agents, evals, loops or mcp-gateway; repeatable (default: all). Or runner, alone',
      commaList,
    )
    .option(
      '--port <n>',
      "0 picks a free one (default: 7411 for the gateway, a free one for another service's health checks)",
      portNumber,
    )
    .action(async ({ service = [], port }: { service?: string[]; port?: number }) => {
      session.refuseInRepl('"memory serve"');
      session.exitsOnFailure = true;
      const { url, services } = await (
        await loadServer()
      ).startCluster({ home: homeFolder(), port, services: service });
      session.print({ url, services, pid: process.pid }, () => `Serving ${services.join(', ')} at ${url}`);
    });

  program
    .command('doctor')
    .description('check the set-up, and say how to mend what is wrong')
    .action(async () => (await import('../doctor.ts')).doctor(session));
}

async function up(session: Session, detach: boolean, port: number | undefined): Promise<void> {
  const staysHere = !detach && !(await runningServer());
  if (staysHere) session.refuseInRepl('"memory up"');
  session.exitsOnFailure = staysHere;
  const server: ServerInfo = await (staysHere ? serveHere(port) : ensureServer({ port, onDemand: false }));
  const { url, pid } = server;
  if (port && Number(new URL(url).port) !== port)
    warn(`The server was already running on another port. To move it, run "memory down" first.`);
  session.print({ url, pid }, () => `The server is running at ${url} (pid ${pid}), on ${homeFolder()}`);
  if (pid !== process.pid) return;
  note('Ctrl-C stops it.');
  // This shows the progress of the model's download. It fails only if the server is stopped meanwhile.
  if (process.stderr.isTTY) await waitForIndexing(connectionTo(server).client, DEFAULT_PROJECT).catch(() => undefined);
}
