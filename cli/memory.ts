#!/usr/bin/env node
import { hasCode } from '#contracts/errors';

/** What agents run many times a minute is built into this file, so that it starts without the other commands. */
async function run(args: string[]): Promise<number> {
  if (args[0] === 'hook' && !args.some((arg) => /^(?:-h|--help)$/.test(arg)))
    return (await import('./hook/main.ts')).runHook(args.slice(1));
  if (['search', 'compress', 'query'].includes(args[0] ?? '')) return (await import('./recall.ts')).runRecall(args);
  return (await import('./run.ts')).runCommand(args);
}

// Whoever reads the output, such as `head`, has seen enough.
process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
void run(process.argv.slice(2)).then((exitCode) => (process.exitCode = exitCode));
