#!/usr/bin/env node
import { Console } from 'node:console';
import { hasCode } from '#contracts/errors';
import { proxyGlobalFetch } from '#contracts/proxy-fetch';
import { createMemx } from './memx/program.ts';
import { Session } from './session.ts';

// A closed pipe is not an error: a reader such as `head` has seen enough.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
// `process.exit` runs the listeners that save a run's finished questions and remove a partial download.
process.once('SIGINT', () => process.exit(130)).once('SIGTERM', () => process.exit(143));

// What an adapter logs must not end up in the report.
globalThis.console = new Console(process.stderr);

proxyGlobalFetch();
const session = new Session(process.argv.slice(2));
const args = session.args.length > 0 ? session.args : ['--help'];
const exitCode = await session.run(() => createMemx(session).parseAsync(args, { from: 'user' }));

// The process exits explicitly, since an adapter may leave a connection or a timer open.
for (const stream of [process.stdout, process.stderr]) await new Promise((flushed) => stream.write('', flushed));
process.exit(exitCode);
