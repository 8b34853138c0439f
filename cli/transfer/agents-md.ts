import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { createPatch } from 'diff';
import { rootOf } from '#checkout/git';
import type { Memory } from '#contracts';
import { isInForce, LATER, sessionOf } from '#contracts/citation';
import { pages, type Client } from '#contracts/client';
import { BLOCK_END, BLOCK_START, OWN_BLOCK } from '#contracts/own-files';
import { USER_MODEL } from '#contracts/project-reference';
import { replaceFile } from '#contracts/replace-file';
import { collapseWhitespace } from '#contracts/text';
import { FACT_TAG } from '#contracts/vocabulary';
import { EXIT_CODES, usageError } from '../exit-codes.ts';
import { note } from '../render/notes.ts';
import { counted, oneLine, plain } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const NOTICE = '<!-- "memory agents-md" writes this block. Change the memories, and run it again. -->';
const TITLES = { command: 'Commands', convention: 'Standing rules' };

export interface AgentsMdOptions {
  budget: number;
  dryRun?: boolean;
  check?: boolean;
}

type Kind = keyof typeof TITLES;

export async function updateBlock(
  session: Session,
  named: string | undefined,
  { budget, dryRun, check }: AgentsMdOptions,
): Promise<void> {
  const { client, project } = await session.open();
  if (project === USER_MODEL)
    throw usageError('Your user model is private, and is never written into a repository. Leave --user out.');
  const root = (await rootOf(process.cwd())) ?? process.cwd();
  const given = named ? resolve(named) : join(root, 'AGENTS.md');
  const file = existsSync(given) ? realpathSync(given) : given;
  const name = relative(process.cwd(), given);
  const before = existsSync(file)
    ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(file))
    : '';
  const { block, leftOut } = await composeBlock(client, project, budget);
  const after = withBlock(before, block, name);
  const changed = after !== before;
  if (changed && !dryRun && !check) replaceFile(file, after);
  const diff = changed
    ? createPatch(name, before, after, undefined, undefined, { context: 1 }).replace(/^Index: .*\n=+\n/, '')
    : '';
  session.print({ file: given, changed, diff, leftOut }, () => plain(diff.replaceAll('\r', '')).trimEnd());
  const state = !changed ? 'is up to date' : check || dryRun ? 'is out of date. Run "memory agents-md"' : 'was updated';
  note(
    oneLine(
      `${name} ${state}.${leftOut > 0 ? ` Raise --budget for ${counted(leftOut, 'more memory', 'more memories')}.` : ''}`,
    ),
  );
  if (changed && check) session.exitCode = EXIT_CODES.failed;
}

/** The block holds no date or count, so it changes only when a memory does. */
async function composeBlock(
  client: Client,
  project: string,
  budget: number,
): Promise<{ block: string; leftOut: number }> {
  const [commands, rules] = [
    await standingMemories(client, project, 'command'),
    await standingMemories(client, project, 'convention'),
  ];
  const lines: Record<Kind, string[]> = { command: [], convention: [] };
  const render = (): string => {
    const kinds = (Object.keys(TITLES) as Kind[]).filter((kind) => lines[kind].length > 0);
    return [
      `${BLOCK_START}\n${NOTICE}`,
      ...kinds.map((kind) => `## ${TITLES[kind]}\n\n${lines[kind].join('\n')}`),
      BLOCK_END,
    ].join('\n\n');
  };
  if (render().length > budget) throw usageError(`--budget must be at least ${render().length}.`);
  // Commands and rules alternate, so that neither kind takes the whole budget.
  const candidates = [commands, rules]
    .flatMap((list) => list.map((memory, rank) => ({ memory, rank })))
    .sort((a, b) => a.rank - b.rank);
  let leftOut = 0;
  for (const { memory } of candidates) {
    const own = lines[commands.includes(memory) ? 'command' : 'convention'];
    const mayFit = render().length + textOf(memory).length <= budget;
    if (mayFit) own.push(await lineOf(client, project, memory));
    if (mayFit && render().length <= budget) continue;
    if (mayFit) own.pop();
    leftOut++;
  }
  return { block: render(), leftOut };
}

/**
 * Returns what people wrote down, and the commands derived from manifests. Documents are left out, since the repository
 * has them.
 */
async function standingMemories(client: Client, project: string, kind: Kind): Promise<Memory[]> {
  const filters = [
    { type: kind, ingested: false },
    { tags: [kind], type: 'note' },
    ...(kind === 'command' ? [{ type: kind, tags: [FACT_TAG] }] : []),
  ];
  const found = new Map<string, Memory>();
  for (const filter of filters)
    for await (const page of pages((cursor) =>
      client.listMemories({ project, ...filter, stale: false, cursor, limit: 200 }),
    ))
      for (const memory of page.memories)
        if (memory.importance >= 3 && !sessionOf(memory) && isInForce(memory)) found.set(memory.id, memory);
  return [...found.values()].sort(
    (a, b) =>
      b.importance - a.importance || a.createdAt.localeCompare(b.createdAt) || a.text.localeCompare(b.text, 'en'),
  );
}

/** The text is put on one line, and `<!--` is escaped so that it cannot end the block or hide what follows. */
const textOf = ({ text }: Memory): string =>
  collapseWhitespace(text.replace(/:\n- /g, ': ').replace(/\n- /g, '; ')).replaceAll('<!--', '<\\!--');

async function lineOf(client: Client, project: string, memory: Memory): Promise<string> {
  const path = !memory.tags.includes(FACT_TAG) && memory.sources[0]?.path;
  // Later notes on the same subject are listed with a rule, since the team may have changed it.
  const { later } = await client.sameSubject({ project, id: memory.id });
  const notes = later
    .filter((other) => !other.private && !other.staleReason)
    .map((other) => `\n  - ${LATER}: ${textOf(other)}`);
  return `- ${textOf(memory)}${path ? ` (${textOf({ ...memory, text: path })})` : ''}${notes.join('')}`;
}

function withBlock(text: string, block: string, name: string): string {
  const own = block.replaceAll('\n', text.includes('\r\n') ? '\r\n' : '\n');
  const [, mark = '', body = ''] = /^(\ufeff?)([^]*)$/.exec(text)!;
  const count = (marker: string): number => body.split(/\r?\n/).filter((line) => line.startsWith(marker)).length;
  const expected = Number(OWN_BLOCK.test(body));
  if (count(BLOCK_START) !== expected || count(BLOCK_END) !== expected)
    throw usageError(
      `${name} must have one ${BLOCK_START} and one ${BLOCK_END} after it, or neither. Fix that, and run this again.`,
    );
  if (expected) return mark + body.replace(OWN_BLOCK, () => own);
  const end = own.includes('\r') ? '\r\n' : '\n';
  return `${text}${body && end.repeat(body.endsWith('\n') ? 1 : 2)}${own}${end}`;
}
