import { Option, type Command } from 'commander';
import { repeatable, wholeNumber } from '../arguments.ts';
import type { Session } from '../session.ts';
import type { ExportOptions } from '../transfer/export.ts';
import type { IngestOptions } from '../transfer/ingest.ts';

export function transferCommands(program: Command, session: Session): void {
  program
    .command('ingest')
    .description("remember a repository's documents and commit messages; run it again to update")
    .argument('[paths...]', 'files or folders (default: the whole checkout)')
    .option('--exclude <glob>', "leave out these files, named from the repository's root; repeatable", repeatable, [])
    .option('--commits <n>', 'how many of the latest commits; 0 for none', wholeNumber, 1000)
    .option('--no-wait', 'do not wait until all is embedded')
    .option('--dry-run', 'only say what would be read')
    .action(async (paths: string[], options: IngestOptions) =>
      (await import('../transfer/ingest.ts')).ingest(session, paths, options),
    );

  program
    .command('import')
    .description('import an export, JSON Lines or a Copilot Memory Store file')
    .argument('<file>', 'or - for standard input')
    .option('--wait', 'wait until all is embedded')
    .action(async (file: string, { wait }: { wait?: boolean }) =>
      (await import('../transfer/import.ts')).importFile(session, file, !!wait),
    );

  program
    .command('export')
    .description('print every memory as JSON, with its history, tombstones too')
    .addOption(
      new Option('--format <format>', 'an array, or one memory a line').choices(['json', 'jsonl']).default('json'),
    )
    .option('--out <file>', 'write to this file')
    .action(async (options: ExportOptions) => (await import('../transfer/export.ts')).exportMemories(session, options));
}
