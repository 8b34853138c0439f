import { Option, type Command } from 'commander';
import { repeatable, wholeNumber } from '../arguments.ts';
import { usageError } from '../exit-codes.ts';
import { withFilters } from '../filters.ts';
import type { Session } from '../session.ts';
import type { AgentsMdOptions } from '../transfer/agents-md.ts';
import type { ExportOptions } from '../transfer/export.ts';
import type { ImportOptions } from '../transfer/import.ts';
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
    .description("import an export, CSV, JSON Lines, a folder of Markdown notes, or another memory product's file")
    .argument('[path]', 'a file, a folder, or - for standard input')
    .option('--dry-run', 'only say what it would do')
    .option('--private', 'as notes that only you can read')
    .option('--undo [id]', 'take back an import of yours (default: the last)')
    .option('--wait', 'wait until all is embedded')
    .addHelpText(
      'after',
      '\nA record needs "text". It may have id, summary, type, tags, importance, confidence, speaker, thread, status,\nexternalId, occurredAt, createdAt and updatedAt.',
    )
    .action(async (path: string | undefined, { undo, ...options }: ImportOptions & { undo?: string | true }) => {
      if ((path === undefined) === (undo === undefined)) throw usageError('Give a file or folder, or --undo.');
      if (undo && options.dryRun) throw usageError('--undo has no dry run. Leave --dry-run out.');
      const { importFile, undoImport } = await import('../transfer/import.ts');
      return path === undefined
        ? undoImport(session, undo === true ? undefined : undo)
        : importFile(session, path, options);
    });

  withFilters(
    program
      .command('export')
      .description('write memories as JSON with their history, as CSV, or as a folder of Markdown'),
    'all in JSON, else active',
  )
    .addOption(new Option('--format <format>').choices(['json', 'jsonl', 'csv', 'markdown']).default('json'))
    .option('--out <path>', 'write to this file, or for Markdown this folder')
    .action(async (options: ExportOptions) => (await import('../transfer/export.ts')).exportMemories(session, options));

  program
    .command('agents-md')
    .description("keep the project's commands and standing rules in a marked block of a file that agents read")
    .argument('[file]', "default: AGENTS.md in the repository's root")
    .option('--budget <characters>', 'the longest that the block may be', wholeNumber, 4000)
    .option('--dry-run', 'only show what would change')
    .option('--check', 'the same, and exit with 1 if the block is out of date')
    .action(async (file: string | undefined, options: AgentsMdOptions) =>
      (await import('../transfer/agents-md.ts')).updateBlock(session, file, options),
    );
}
