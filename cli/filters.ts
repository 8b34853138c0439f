import { Option, type Command } from 'commander';
import type { MemoryStatus } from '#contracts';
import { MEMORY_STATUSES } from '#contracts/vocabulary';
import { commaList } from './arguments.ts';

export interface FilterOptions {
  status?: MemoryStatus | 'all';
  tags?: string[];
  type?: string;
  asOf?: string;
  ingested: boolean;
}

/** Adds the options that `list` and `export` share. */
export function withFilters(command: Command, defaultStatus: string): Command {
  return command
    .addOption(new Option('--status <status>', `default: ${defaultStatus}`).choices([...MEMORY_STATUSES, 'all']))
    .option('--tags <a,b>', 'only those with all of these tags', commaList)
    .option('--type <type>', 'only those of this type')
    .option('--no-ingested', "leave out what was read from a repository's files and commits")
    .option('--as-of <time>', 'as they were then');
}

export const filtersOf = ({ status, tags, type, asOf, ingested }: FilterOptions) => ({
  ...{ status, tags, type, asOf },
  ingested: ingested ? undefined : false,
});
