#!/usr/bin/env node
import { fileURLToPath } from 'node:url';
import { hasCode } from '#contracts/errors';
import { requireCached } from './cached-bundle.ts';

/** The build defines the bundles' file names. They change with the content, so an old code cache is never used. */
declare const BUNDLES: Record<'hook' | 'recall', string>;

const load = (name: keyof typeof BUNDLES): unknown =>
  requireCached(fileURLToPath(new URL(BUNDLES[name], import.meta.url)));

/** The commands that agents run many times a minute have their own bundles, so that they start quickly. */
async function run(args: string[]): Promise<number> {
  if (args[0] === 'hook' && !args.some((arg) => /^(?:-h|--help)$/.test(arg)))
    return (load('hook') as typeof import('./hook/main.ts')).runHook(args.slice(1));
  // A closed pipe is not an error: a reader such as `head` has seen enough.
  process.stdout.on('error', (error) => process.exit(hasCode(error, 'EPIPE') ? 0 : 1));
  if (['search', 'compress', 'query'].includes(args[0] ?? ''))
    return (load('recall') as typeof import('./recall.ts')).runRecall(args);
  return (await import('./run.ts')).runCommand(args);
}

void run(process.argv.slice(2)).then((exitCode) => (process.exitCode = exitCode));
