import type { Command } from 'commander';
import type { Memory, RelationType } from '#contracts';
import { pages } from '#contracts/client';
import { negativeMarkOf } from '#contracts/marks';
import { RELATION_TYPES } from '#contracts/vocabulary';
import {
  choice,
  commaList,
  cursorOption,
  decimal,
  keepingTextWhole,
  limitOption,
  repeatable,
  takingText,
  textOrInput,
  wholeNumber,
} from '../arguments.ts';
import { editText } from '../editor.ts';
import { usageError } from '../exit-codes.ts';
import { filtersOf, withFilters, type FilterOptions } from '../filters.ts';
import { eraseLocalCopies } from '../purge/local-files.ts';
import { renderPurge } from '../purge/render.ts';
import { renderHistory, renderMemory, renderNearest, renderWritten } from '../render/memory.ts';
import { note, noteMore } from '../render/notes.ts';
import { minuteOf, table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

interface ContentOptions {
  tags?: string[];
  type?: string;
  summary?: string;
  importance?: number;
  confidence?: number;
  occurredAt?: string;
  speaker?: string;
  file?: string[];
}

function withContentOptions(command: Command): Command {
  return keepingTextWhole(takingText(command))
    .option('--tags <a,b>', 'labels, such as decision or convention', commaList)
    .option('--file <path[:from-to]>', 'the code that it describes, and goes stale with; repeatable', repeatable)
    .option('--type <type>', 'such as decision, convention or incident')
    .option('--summary <text>', 'a title')
    .option('--importance <1-5>', 'default: 3', wholeNumber)
    .option('--confidence <0-1>', 'default: 1', decimal)
    .option('--occurred-at <time>', 'when it happened')
    .option('--speaker <name>', 'who said it');
}

async function contentOf({ tags, type, summary, importance, confidence, occurredAt, speaker, file }: ContentOptions) {
  const anchor = async (reference: string) =>
    (await import('#checkout/file-source')).fileSource(process.cwd(), reference);
  const sources = file && (await Promise.all(file.map(anchor)));
  return { tags, type, summary, importance, confidence, occurredAt, speaker, sources };
}

export function memoryCommands(program: Command, session: Session): void {
  withContentOptions(
    program.command('add').description('store a memory').argument('<text...>', 'the text, or - for standard input'),
  )
    .option('--thread <name>', 'the conversation or document that it belongs to')
    .option('--external-id <key>', 'your own key, which makes a retry safe')
    .option('--supersedes <id>', 'retire this memory in favour of the new one; repeatable', repeatable)
    .action(
      async (
        words: string[],
        options: ContentOptions & { thread?: string; externalId?: string; supersedes?: string[] },
      ) => {
        const text = await textOrInput(words, session);
        // The checkout's name is settled first, since each anchor holds it.
        await session.project();
        const memory = {
          text,
          ...(await contentOf(options)),
          thread: options.thread,
          externalId: options.externalId,
          supersedes: options.supersedes,
        };
        const { client, project } = await session.open();
        const written = await client.addMemory({ project, ...memory });
        session.print(written, () => renderWritten(written, 'Added'));
        if ('nearest' in written && !session.wantsJson()) note(renderNearest(written));
      },
    );

  withContentOptions(
    program
      .command('edit')
      .description('change a memory; with no change given, opens $EDITOR')
      .argument('<id>')
      .argument('[text...]', 'the new text, or -'),
  )
    .option('--text <text>', 'the new text')
    .option('--stale <reason>', 'mark it as possibly out of date')
    .option('--fresh', 'remove that mark')
    .option('--deprecate', 'take it out of searches, as no longer true')
    .option('--expected-version <n>', 'refuse if it is no longer at this version', wholeNumber)
    .action((id: string, words: string[], options: EditOptions) => edit(session, id, words, options));

  program
    .command('show')
    .description('show a memory in full')
    .argument('<id>')
    .option('--version <n>', 'an earlier version', wholeNumber)
    .option('--as-of <time>', 'as it was then')
    .action(async (id: string, { version, asOf }: { version?: number; asOf?: string }) => {
      const memory = await session.withMemory((client, project) => client.getMemory({ project, id, version, asOf }));
      session.print(memory, () => renderMemory(memory));
    });

  withFilters(program.command('list').description('list memories, newest first'), 'active')
    .addOption(limitOption())
    .addOption(cursorOption())
    .action(async ({ limit, cursor, ...options }: FilterOptions & { limit?: number; cursor?: string }) => {
      const { client, project } = await session.open();
      const page = await client.listMemories({ project, ...filtersOf(options), limit, cursor });
      const rows = page.memories.map((memory) => [
        memory.id,
        minuteOf(memory.updatedAt),
        memory.status,
        memory.tags.join(','),
        `${negativeMarkOf(memory) ? `{marked ${negativeMarkOf(memory)}} ` : ''}${memory.summary}`,
      ]);
      session.print(page, () => table(['id', 'changed', 'status', 'tags', 'summary'], rows));
      noteMore(page);
    });

  program
    .command('history')
    .description("list a memory's versions")
    .argument('<id>')
    .action(async (id: string) => {
      const versions = await session.withMemory(async (client, project) => {
        const all: Memory[] = [];
        for await (const page of pages((cursor) => client.memoryHistory({ project, id, cursor })))
          all.push(...page.versions);
        return all;
      });
      session.print({ versions }, () => renderHistory(versions));
    });

  for (const [name, operation, verb, description] of [
    ['delete', 'deleteMemory', 'Deleted', 'delete a memory; it can be restored'],
    ['restore', 'restoreMemory', 'Restored', 'make a deleted, deprecated or superseded memory active again'],
  ] as const) {
    program
      .command(name)
      .description(description)
      .argument('<id>')
      .action(async (id: string) => {
        const written = await session.withMemory((client, project) => client[operation]({ project, id }));
        session.print(written, () => renderWritten(written, verb));
      });
  }

  program
    .command('link')
    .description(
      'relate two memories; "supersedes" also retires the second, and "unrelated_to" keeps the two from being told together',
    )
    .argument('<from-id>')
    .addArgument(choice('<relation>', RELATION_TYPES))
    .argument('<to-id>')
    .option('--remove', 'remove the relation')
    .action(async (fromId: string, type: RelationType, toId: string, { remove }: { remove?: boolean }) => {
      const written = await session.withMemory((client, project) =>
        client[remove ? 'unlinkMemories' : 'linkMemories']({ project, fromId, type, toId }),
      );
      session.print(written, () => renderWritten(written, remove ? 'Unlinked' : 'Linked'));
    });

  program
    .command('purge')
    .description('erase memories for good, with every trace of their text')
    .option('--id <id>', 'one memory')
    .option('--tag <tag>', 'every memory that has or had this tag')
    .option('--match <text>', 'every memory that holds or held this text, in any letter case')
    .option('--dry-run', 'only list what would be erased')
    .option('--lift <purge>', 'accept again the text that an earlier purge keeps out')
    .action(({ id, tag, match, dryRun, lift }: PurgeOptions) => purge(session, { id, tag, match, dryRun, lift }));
}

type EditOptions = ContentOptions & {
  text?: string;
  stale?: string;
  fresh?: boolean;
  deprecate?: boolean;
  expectedVersion?: number;
};
type PurgeOptions = { id?: string; tag?: string; match?: string; dryRun?: boolean; lift?: string };

async function edit(session: Session, id: string, words: string[], options: EditOptions): Promise<void> {
  const changes = {
    ...(await contentOf(options)),
    text: words.length > 0 ? await textOrInput(words, session) : options.text,
    staleReason: options.fresh ? null : options.stale,
    status: options.deprecate ? ('deprecated' as const) : undefined,
  };
  const givesNoChange = Object.values(changes).every((value) => value === undefined);
  if (givesNoChange && (!process.stdin.isTTY || session.inRepl))
    throw usageError('Give the new text, or an option such as --tags.');
  const written = await session.withMemory(async (client, project) => {
    if (!givesNoChange)
      return client.updateMemory({ project, id, ...changes, expectedVersion: options.expectedVersion });
    const { text, version } = await client.getMemory({ project, id });
    return editText(text, (edited) => client.updateMemory({ project, id, text: edited, expectedVersion: version }));
  });
  session.print(written, () => renderWritten(written, 'Saved'));
}

async function purge(session: Session, { lift, ...options }: PurgeOptions): Promise<void> {
  if ([options.id, options.tag, options.match, lift].filter((given) => given !== undefined).length !== 1)
    throw usageError('Give exactly one of --id, --tag, --match and --lift.');
  if (lift !== undefined) {
    if (options.dryRun) throw usageError('--lift has no dry run. Leave --dry-run out.');
    const lifted = await session.withMemory((client, project) => client.liftPurge({ project, id: lift }));
    return session.print(lifted, () => `Purge ${lifted.id} no longer keeps its text out. Nothing was restored.`);
  }
  const purged = await session.withMemory((client, project) => client.purgeMemories({ project, ...options }));
  if (purged.purgeId) eraseLocalCopies(options);
  session.print(purged, () => renderPurge(purged));
}
