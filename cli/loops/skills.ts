import { existsSync } from 'node:fs';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { rootOf } from '#checkout/git';
import type { Memory } from '#contracts';
import { pages } from '#contracts/client';
import { ProblemError } from '#contracts/errors';
import { LIMITS } from '#contracts/limits';
import { SKILL, skillFile } from '#contracts/skill';
import { EXIT_CODES } from '../exit-codes.ts';
import { note, warn } from '../render/notes.ts';
import { table } from '../render/terminal.ts';
import type { Session } from '../session.ts';

const NONE = 'There are no approved skills. "memory loops run skill_mining" proposes some.';

/** Names are assigned oldest first, so that a later skill with the same title does not take an earlier one's name. */
async function skillsOf(session: Session): Promise<{ id: string; summary: string; name: string; content: string }[]> {
  const { client, project } = await session.open();
  const all: Memory[] = [];
  for await (const { memories } of pages((cursor) =>
    client.listMemories({ project, type: SKILL, cursor, limit: LIMITS.page }),
  ))
    all.push(...memories);
  const taken = new Set<string>();
  return all.reverse().map((memory) => {
    const file = skillFile(memory, taken);
    taken.add(file.name);
    return { id: memory.id, summary: memory.summary, ...file };
  });
}

export async function list(session: Session): Promise<void> {
  const skills = (await skillsOf(session)).map(({ id, name, summary }) => ({ id, name, summary }));
  session.print({ skills }, () =>
    table(
      ['id', 'name', 'summary'],
      skills.map(({ id, name, summary }) => [id, name, summary]),
    ),
  );
  if (skills.length === 0) note(NONE);
}

export async function exportSkills(
  session: Session,
  wanted: string[],
  { dir, force }: { dir?: string; force?: boolean },
): Promise<void> {
  const all = await skillsOf(session);
  const chosen = wanted.map((given) => {
    const skill = all.find(({ id, name }) => [id, name].includes(given.toLowerCase()));
    if (!skill) throw new ProblemError('not_found', `There is no approved skill ${given}. "memory skills" lists them.`);
    return skill;
  });
  const folder = resolve(dir ?? join((await rootOf('.')) ?? '.', '.claude/skills'));
  const skills = [];
  for (const { id, name, content } of wanted.length > 0 ? chosen : all) {
    const path = join(folder, name, 'SKILL.md');
    const present = existsSync(path)
      ? new TextDecoder().decode(await readFile(path)).replaceAll('\r\n', '\n')
      : undefined;
    const state = present === content ? 'unchanged' : present === undefined || force ? 'written' : 'kept';
    if (state === 'written') await mkdir(dirname(path), { recursive: true }).then(() => writeFile(path, content));
    skills.push({ id, name, path, state });
  }
  const rows = skills.map(({ state, path }) => [state, path]);
  session.print({ skills }, () => table(['state', 'file'], rows));
  if (all.length === 0) note(NONE);
  if (skills.every(({ state }) => state !== 'kept')) return;
  warn('A file that differs was kept, since somebody may have edited it. Add --force to write over it.');
  session.exitCode = EXIT_CODES.failed;
}
